"""A regression refitted along its weight or tau, and without each study, for any endpoint."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from histborrow.files import Json
from histborrow.numerics.arrays import Array
from histborrow.plan.decision import Criterion
from histborrow.regression.model import Model
from histborrow.sampling.rule import Sampling

MOST_DRAWS = 4000  # for each refit
_POINTS = 6
_CURVES, _LEFT_OUT = 10, 100  # the first of their streams

# The estimate, its interval and any verdict: from a model, its settings, its stream, and whether
# a verdict in doubt is to be sampled further.
Refit = Callable[[Model, Sampling, int, bool], Json]


def _fewer(settings: Sampling) -> Sampling:
    return settings.model_copy(update={"draws": min(settings.draws, MOST_DRAWS)})


def curves(
    model: Model, refit: Refit, settings: Sampling, criteria: Sequence[Criterion], widest_tau: float
) -> dict[str, Json]:
    """Results along a single weight or a fixed tau, with tipping points interpolated."""
    borrowing, even = model.borrowing, np.linspace(0, 1, _POINTS)
    if borrowing.method == "none" or np.ptp(borrowing.weights):
        return {}
    # The result moves almost evenly with the history's share of the patients.
    studies = model.everyone.group >= 0
    ratio = 2 * studies.sum() / (~studies).sum()

    def value_at(steps: Array) -> Array:
        if borrowing.tau is None:
            return np.asarray(steps / (1 + ratio * (1 - steps)))
        return np.asarray(widest_tau * (steps**2 + 1e-4))

    name, values, points = "weight" if borrowing.tau is None else "tau", value_at(even), []
    for stream, value in enumerate(values.tolist(), _CURVES):
        change = (
            {"weights": np.full(len(borrowing.weights), value)}
            if name == "weight"
            else {"tau": value}
        )
        found = refit(
            replace(model, borrowing=replace(borrowing, **change)), _fewer(settings), stream, False
        )
        points.append(
            {k: v for k, v in found.items() if k in ("median", "lower", "upper", "probabilities")}
        )
    curve: Json = {"values": values, "points": points, "tipping_points": None, "sampled": True}
    if criteria:
        thresholds = [criterion.probability for criterion in criteria]
        surplus = (np.array([point["probabilities"] for point in points]) - thresholds).min(axis=1)
        surplus = np.where(surplus == 0, -1e-12, surplus)
        for point, excess in zip(points, surplus, strict=True):
            point["success"] = bool(excess > 0)
        roots = scipy.interpolate.PchipInterpolator(even, surplus).roots(extrapolate=False)
        curve["tipping_points"] = value_at(roots).tolist()
    return {name: curve}


def leave_one_out(
    model: Model, refit: Refit, settings: Sampling, studies: Sequence[str]
) -> dict[str, Json] | None:
    """The result without each historical study in turn."""
    if len(studies) < 2:
        return None
    weights, found = model.borrowing.weights, {}
    for position, label in enumerate(studies):
        fewer = replace(model.borrowing, weights=weights * (np.arange(len(studies)) != position))
        found[label] = refit(
            replace(model, borrowing=fewer), _fewer(settings), _LEFT_OUT + position, True
        )
    return found
