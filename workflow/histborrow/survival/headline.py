"""The hazard ratio and the verdict, with their numerical error."""

from dataclasses import replace

import numpy as np

from histborrow.analysis.accuracy import ALLOWED
from histborrow.distributions.summary import finite, interval_levels
from histborrow.errors import NumericalError
from histborrow.files import Json
from histborrow.numerics.precision import refined
from histborrow.survival.counts import CONTROL
from histborrow.survival.posterior import HazardRatios
from histborrow.survival.study import Study

_FINEST_LEVEL = 2
_MAP_ALLOWED = 1e-3  # a MAP prior over many intervals is integrated by quasi-Monte Carlo points
_MOST_CELLS = 10**7  # from which a further refinement would take over half a gigabyte
_UNDECIDED_WITHIN = 3.0  # errors
_LIMITS = ("median", "lower", "upper")


def settled_effect(study: Study) -> Json:
    """Computed at tighter tolerances until it no longer moves. The last change is its error."""
    fine = _effect(study)
    for level in range(1, _FINEST_LEVEL + 1):
        with refined(level):
            again = replace(study)
            coarse, fine = fine, _effect(again)
        errors = _changes(coarse, fine)
        if all(size <= ALLOWED[kind] for kind, size in errors.items()):
            break
        if sum(part.marginal.cells for part in again.posterior.parts) > _MOST_CELLS:
            break
    error = errors["probability"]
    if error > (_MAP_ALLOWED if study.analysis.scenario.method == "map" else 1e-6):
        raise NumericalError(f"a probability still moved by {error:.1g} at the finest tolerance")
    if "verdict" in fine and study.rules and error > ALLOWED["probability"]:
        rules = [(study.rules.success, "probabilities"), (study.rules.no_go, "no_go_probabilities")]
        gaps = [abs(rule.surplus(np.array([fine[key]]))[0]) for rule, key in rules if rule]
        if min(gaps[: 1 if fine["success"] else 2]) < _UNDECIDED_WITHIN * error:
            fine |= {"verdict": "undecided", "success": False}
    return fine | {"numerical_error": errors | {"refinements": level}}


def _effect(study: Study) -> Json:
    analysis, posterior, result = study.analysis, study.posterior, dict[str, object]()
    if robust := analysis.scenario.robust:
        mixed = len(posterior.parts) > 1
        result["vague_weight"] = posterior.batch.weights[0, -1] if mixed else robust.vague_weight
    if analysis.effect is None:
        return result
    below = [
        float(posterior.ratio.below(query.value)[0]) if query.of == "effect" else 0.0
        for query in analysis.queries
    ]
    result |= {"effect": posterior.summary(analysis.level), "queries": below}
    return result | (study.rules.judge(posterior.ratio)[0] if study.rules else {})


def _changes(coarse: Json, fine: Json) -> dict[str, float]:
    """The most that a probability moved; and a quantile, relative to the log interval."""
    keys = [key for key in fine if key.endswith(("probabilities", "queries", "vague_weight"))]
    moved = [np.abs(np.subtract(coarse[key], fine[key])).max(initial=0) for key in keys]
    relative = 0.0
    ends = [
        [result["effect"][key] for key in _LIMITS] for result in (coarse, fine) if "effect" in fine
    ]
    if ends and all(map(all, ends)):
        before, after = np.log(ends)
        relative = float(np.abs(before - after).max() / np.ptp(after))
    return {"probability": float(max(moved, default=0.0)), "summary": relative}


def results_of(study: Study, ratios: HazardRatios) -> list[Json]:
    """The hazard ratio, its interval and the verdict, under each of a batch of posteriors."""
    quantiles = ratios.effect.natural(ratios.batch.quantiles(interval_levels(study.analysis.level)))
    verdicts = study.rules.judge(ratios) if study.rules else [{}] * len(ratios)
    return [
        dict(zip(_LIMITS, map(finite, line), strict=True)) | verdict
        for line, verdict in zip(quantiles, verdicts, strict=True)
    ]


def result_of(study: Study) -> Json:
    """The same for one study; without a treatment arm, survival at the landmark."""
    if study.analysis.effect:
        return results_of(study, study.posterior.ratio)[0]
    points = study.posterior_points(2**12)
    survival = study.survival(points.hazards[:, CONTROL])
    return dict(zip(_LIMITS, points.quantiles(survival, study.analysis.level), strict=True))
