"""A scenario's headline numbers, each computed at two tolerances to estimate its error."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from histborrow.analysis import ess
from histborrow.analysis.comparison import Comparison, TwoArms, effect_moments
from histborrow.analysis.predictive import Predictive
from histborrow.analysis.trial import Trial
from histborrow.distributions.base import ONLY, Distribution
from histborrow.distributions.summary import (
    Summary,
    as_summary,
    finite,
    interval_levels,
    moments,
    summarize,
    within,
)
from histborrow.errors import NumericalError
from histborrow.files import Json
from histborrow.numerics.arrays import vector
from histborrow.numerics.precision import refined
from histborrow.plan.decision import Query

# The most that refining may move a probability; a summary, relative to its interval; and an
# effective sample size, relative to itself.
ALLOWED = {"probability": 2e-7, "summary": 1e-5, "ess": 1e-3}
_FINEST_LEVEL = 3


def settled(compute: Callable[[int], Json]) -> Json:
    """The results of `compute(level)`, once a tighter tolerance no longer changes them."""
    coarse = compute(0)
    for level in range(1, _FINEST_LEVEL + 1):
        with refined(level):
            fine = compute(level)
        errors = dict.fromkeys(ALLOWED, 0.0)
        for kind, change in _changes(coarse, fine):
            errors[kind] = max(errors[kind], change)
        if all(errors[kind] <= allowed for kind, allowed in ALLOWED.items()):
            return fine | {"numerical_error": errors | {"refinements": level}}
        coarse = fine
    worst = max(errors, key=lambda kind: errors[kind] / ALLOWED[kind])
    raise NumericalError(f"a {worst} still moved by {errors[worst]:.1g} at the finest tolerance")


def _changes(coarse: object, fine: object, kind: str = "probability") -> Iterator[tuple[str, float]]:
    if isinstance(coarse, dict) and isinstance(fine, dict):
        if "median" in fine:
            yield "summary", _summary_change(coarse, fine)
            return
        for key, value in fine.items():
            yield from _changes(coarse.get(key), value, "ess" if key == "ess" else kind)
    elif isinstance(coarse, list) and isinstance(fine, list):
        for pair in zip(coarse, fine, strict=True):
            yield from _changes(*pair, kind)
    elif isinstance(coarse, float) and isinstance(fine, float):
        yield kind, abs(coarse - fine) / (max(abs(fine), 10.0) if kind == "ess" else 1.0)


def _summary_change(coarse: Summary, fine: Summary) -> float:
    pairs = [(coarse[key], value) for key, value in fine.items()]
    width = (fine["upper"] or 0.0) - (fine["lower"] or 0.0)
    scale = max(width, fine.get("sd") or 0.0, 1e-9 * abs(fine["median"] or 0.0), 1e-300)
    return max(
        (abs(a - b) / max(scale, abs(b - (fine["median"] or 0.0))) for a, b in pairs if a and b),
        default=0.0,
    )


def headline(trial: Trial) -> Json:
    """Summaries, probabilities, the verdict, effective sample sizes and conflict."""
    natural, level = trial.link.natural, trial.analysis.level
    prior = summarize(trial.prior, natural, level)
    result: Json = {"prior": prior, "ess": _sizes(trial, prior)}
    result |= posterior(trial, trial.control)
    if trial.treatment_data is not None:
        result["treatment"] = summarize(trial.treatment, natural, level)
    result["conflict"] = {"p": None}
    if trial.control_data is not None:
        predictive = Predictive(trial.informative.batch, trial.control_data)
        result["conflict"] = {"p": predictive.tail_probability()}
    if trial.scenario.robust:
        result["vague_weight"] = trial.vague_weight
    result["queries"] = [_answer(trial, query) for query in trial.analysis.queries]
    return result


def posterior(trial: Trial, control: Distribution) -> Json:
    """The control, the effect and the verdict under one posterior for the control."""
    level = trial.analysis.level
    result: Json = {"control": summarize(control, trial.link.natural, level)}
    if trial.effect is None:
        return result
    comparison = trial.compare(control.batch)
    result["effect"] = _effect_summary(comparison, control, trial.treatment, level)
    return result | (trial.rules.judge(comparison)[0] if trial.rules else {})


def before_the_trial(trial: Trial) -> Json:
    """What the two arms' priors alone say of the effect and of the claim."""
    if trial.effect is None:
        return {}
    comparison = TwoArms.against(trial.effect, trial.prior.batch, trial.treatment_prior.batch)
    level = trial.analysis.level
    result: Json = {
        "prior_effect": _effect_summary(comparison, trial.prior, trial.treatment_prior, level)
    }
    if trial.rules:
        result["prior_probabilities"] = trial.rules.success.probabilities(comparison)[0].tolist()
    return result


def _effect_summary(
    comparison: Comparison, control: Distribution, treatment: Distribution, level: float
) -> Summary:
    effect = comparison.effect
    quantiles = within(comparison.quantiles(interval_levels(level))[0], control.horizon)
    return as_summary(*effect_moments(effect, control, treatment), effect.natural(quantiles))


def _sizes(trial: Trial, prior: Summary) -> Json:
    endpoint, link = trial.endpoint, trial.link
    unit = endpoint.unit_variance(trial.data.historical) or math.inf
    mean, sd = prior["mean"], prior["sd"]
    return {
        "unit": endpoint.ess_unit,
        "nominal": trial.scenario.nominal_size(trial.history),
        "moment": None if mean is None or not sd else finite(unit * endpoint.conjugate_size(mean, sd**2)),
        "elir": finite(unit * ess.elir(trial.prior, link)),
        "morita": finite(unit * ess.morita(trial.prior, link)),
        "borrowed": _borrowed(trial),
    }


def _borrowed(trial: Trial) -> float | None:
    if trial.data.control is None:
        return None
    alone, with_history = (
        moments(control, trial.link.natural)[1]
        for control in (trial.updated(trial.history.baseline), trial.control)
    )
    return finite(trial.endpoint.amount(trial.data.control) * (alone / with_history - 1))


def _answer(trial: Trial, query: Query) -> float:
    if query.of == "effect":
        below = trial.compare(trial.control.batch).below(query.value)
    else:
        arm = trial.control if query.of == "control" else trial.treatment
        below = arm.batch.cdf(ONLY, trial.link.of(vector(query.value))[None])[0]
    return float(np.clip(below[0] if query.above is None else 1 - below[0], 0, 1))
