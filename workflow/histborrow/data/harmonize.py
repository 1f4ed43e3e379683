"""One summary for each study and arm of a one-parameter endpoint."""

from collections.abc import Mapping

from histborrow.data.gather import MOST_PATIENTS, Gathered, gather, refuse_totals
from histborrow.data.groups import Group, StudyData
from histborrow.endpoints.base import Endpoint
from histborrow.plan.schema import Ingestion


def harmonize(spec: Ingestion, contents: Mapping[str, bytes]) -> StudyData:
    """The study's data, from the content of each path."""
    rows = gather(spec, spec.endpoint.layouts, spec.arms, contents)
    history = [_group(study, spec.endpoint) for study in rows.historical]
    refuse_totals(rows.historical, [group.n for group in history])
    arms = {arm: _group(gathered, spec.endpoint) for arm, gathered in rows.current.items()}
    return StudyData(historical=history, files=rows.files, **arms)


def _group(gathered: Gathered, endpoint: Endpoint) -> Group:
    frame = gathered.frame.select_dtypes("number")
    if gathered.per_patient:
        group = endpoint.summarize(gathered.label, {str(k): v.to_numpy() for k, v in frame.items()})
        if "year" in frame and frame["year"].notna().any():
            group = group.model_copy(update={"year": float(frame["year"].mean())})
    else:
        group = Group.model_validate({"label": gathered.label, **frame.iloc[0].dropna()})
    too_many = [f"n is over the limit of {MOST_PATIENTS:,}."] * (group.n > MOST_PATIENTS)
    for problem in [*too_many, *endpoint.problems(group)]:
        raise gathered.refusal(problem)
    return group
