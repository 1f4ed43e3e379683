"""The baseline table: history against trial, with standardized differences."""

import numpy as np

from histborrow.covariates.terms import Terms, moments, observed_terms, pooled_spread, standardized
from histborrow.data.gather import StudyRows
from histborrow.files import Json
from histborrow.numerics.arrays import Array
from histborrow.plan.covariates import Covariates

FEWEST_SHOWN = 3  # the mean and SD of fewer patients would give away their values


def baseline(covariates: Covariates, rows: StudyRows) -> Json:
    """Of the patients analysed. Studies and arms that are given as summaries have no part."""
    studies = [study for study in rows.historical if study.per_patient]
    arms = {arm: group for arm, group in rows.current.items() if group.per_patient}
    terms = observed_terms(covariates, [*studies, *arms.values()])
    trial = terms.group >= len(studies)

    def against_trial(chosen: Array) -> Json:
        difference = moments(terms, chosen)[0] - moments(terms, trial)[0]
        shown = min(chosen.sum(), trial.sum()) >= FEWEST_SHOWN
        scores = standardized(
            np.where(shown, difference, np.nan), pooled_spread(terms, chosen, trial)
        )
        return _described(terms, chosen) | {"difference": scores}

    return {
        "terms": terms.names,
        "history": against_trial(~trial) if studies else None,
        "trial": _described(terms, trial) if arms else None,
        "studies": [
            {"label": study.label} | against_trial(terms.group == i)
            for i, study in enumerate(studies)
        ],
        "arms": [
            {"label": arm.label} | _described(terms, terms.group == i)
            for i, arm in enumerate(arms.values(), len(studies))
        ],
        "without_rows": [
            g.label for g in [*rows.historical, *rows.current.values()] if not g.per_patient
        ],
    }


def _described(terms: Terms, chosen: Array) -> Json:
    mean, variance = moments(terms, chosen)
    known = (~np.isnan(terms.values[chosen])).sum(axis=0)

    def shown(values: Array) -> list[float | None]:
        return [float(v) if n >= FEWEST_SHOWN else None for v, n in zip(values, known, strict=True)]

    return {
        "n": int(chosen.sum()),
        "missing": (chosen.sum() - known).tolist(),
        "mean": shown(mean),
        "sd": shown(np.sqrt(variance)),
        "total": shown(mean * known),
    }
