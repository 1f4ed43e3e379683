"""All that ingestion does with covariates, for any family."""

from collections.abc import Callable, Sequence

import numpy as np

from histborrow.covariates.baseline import baseline
from histborrow.covariates.propensity import weigh
from histborrow.covariates.terms import Terms, complete_terms
from histborrow.data.gather import Gathered, StudyRows
from histborrow.errors import DataError
from histborrow.files import Json
from histborrow.labels import among
from histborrow.numerics.arrays import Array
from histborrow.plan.covariates import Need, Weighting
from histborrow.plan.sources import Reading
from histborrow.regression.patients import Numbers, patients_of
from histborrow.wording import fixed, percent, stated

FEWEST_EFFECTIVE = 5

# A study's summary under weights, which are in the order of its `frame`. It must first put them
# through `to_effective_size`, within each set of patients that has a likelihood of its own.
# If there are several such sets, it gives their total size as `counted`.
Summarize = Callable[[Gathered, Array], Json]


def prepare(
    spec: Reading, rows: StudyRows, summarize: Summarize, numbers: Numbers | None = None
) -> tuple[Json, Json]:
    """What results.json shows as `data.population`, and the rows that regressions need.

    Those rows must never be shown. They and the weighted studies are found by
    `adjust.key(scenario)`.
    """
    roles = [*(("historical", study) for study in rows.historical), *rows.current.items()]
    missing = [
        {"role": role, "label": group.label, "missing": group.missing, "analysed": group.size}
        for role, group in roles
        if group.per_patient
    ]
    if not spec.covariates:
        return {"missing": missing, "baseline": None, "weighting": {}}, {}
    groups = [*rows.historical, *rows.current.values()]
    if not any(group.per_patient for group in groups):
        raise groups[0].refusal("`covariates` need patient rows, and no source has any.")
    weighting, patients = {}, {}
    for key, need in spec.adjustments.items():
        studies, arms = _studies(need, rows), list(rows.current.values())
        covariates = {name: spec.covariates[name] for name in need.covariates}
        terms = complete_terms(covariates, [*studies, *arms])
        if need.weighting:
            weighting[key] = _weighted(need.weighting, terms, studies, summarize)
        else:
            assert numbers
            patients[key] = patients_of(terms, studies, rows.current, numbers).model_dump()
    shown = {
        "missing": missing,
        "baseline": baseline(spec.covariates, rows),
        "weighting": weighting,
    }
    return shown, patients


def _studies(need: Need, rows: StudyRows) -> list[Gathered]:
    studies = [s for s in rows.historical if need.studies is None or among(s.label, need.studies)]
    for group in [*rows.current.values(), *studies]:
        if not group.per_patient:
            raise group.refusal(
                "a scenario adjusts for covariates, which takes patient rows, but this is a "
                "summary. Give its patients' rows or, for a study, leave it out with the "
                "scenario's `studies`."
            )
    return studies


def _weighted(
    limits: Weighting, terms: Terms, studies: Sequence[Gathered], summarize: Summarize
) -> Json:
    found = []
    for position, study in enumerate(studies):
        weights, shown = weigh(terms, terms.group == position, terms.group >= len(studies))
        if cause := _poor_overlap(limits, terms, shown):
            raise DataError(
                f"{study.pieces[0][0].sheet.path}: '{study.label}' overlaps too little with the "
                f"trial to be weighted: {cause}. Leave it out with the scenario's `studies`, or "
                "do not borrow from it by weighting."
            )
        summary = summarize(study, weights)
        shown["counted"] = summary.pop("counted", shown["counted"])
        found.append({"label": study.label, **shown, "summary": summary})
    return {"terms": terms.names, "studies": found}


def _poor_overlap(limits: Weighting, terms: Terms, shown: Json) -> str | None:
    if shown["outside"] > limits.most_outside:
        return (
            f"{percent(shown['outside'])} of the trial's patients have no counterpart in it, and "
            f"`adjust.most_outside` allows {percent(limits.most_outside, 0)}"
        )
    if shown["effective_size"] < FEWEST_EFFECTIVE:
        size = fixed(shown["effective_size"], 1)
        return f"its weights have an effective size of {size}, and need one of {FEWEST_EFFECTIVE}"
    sizes = [np.inf if value is None else abs(value) for value in shown["after"]]
    if max(sizes) > limits.largest_difference:
        name = terms.names[int(np.argmax(sizes))]["covariate"]
        return (
            f"after weighting, {name} still has a standardized difference of {max(sizes):.2f}, and "
            f"`adjust.largest_difference` allows {stated(limits.largest_difference)}"
        )
    return None
