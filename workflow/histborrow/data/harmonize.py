"""One summary for each study and arm of a one-parameter endpoint."""

from collections.abc import Mapping, Sequence

import pandas as pd

from histborrow.covariates.prepare import prepare
from histborrow.covariates.propensity import to_effective_size
from histborrow.data.gather import MOST_PATIENTS, Gathered, gather, refuse_totals
from histborrow.data.groups import Group, StudyData
from histborrow.endpoints.base import Columns, Endpoint
from histborrow.errors import DataError
from histborrow.files import Json
from histborrow.numerics.arrays import Array
from histborrow.plan.schema import Ingestion
from histborrow.plan.sources import DAYS


def harmonize(spec: Ingestion, contents: Mapping[str, bytes]) -> StudyData:
    """The study's data, from the content of each path."""
    endpoint = spec.endpoint
    rows = gather(spec, endpoint.layouts, spec.arms if endpoint.has_arms else None, contents)
    studies = len(rows.historical) + 1
    history = [_study([study], endpoint, studies)[0] for study in rows.historical]
    refuse_totals(rows.historical, [group.n or -1 for group in history])
    names = [name.replace("trial", "control") for name in rows.current]
    arms = dict(zip(names, _study(list(rows.current.values()), endpoint, studies), strict=True))
    by_label = {group.label: group for group in history}

    def outcomes(gathered: Gathered) -> Columns:
        frame = _numbers(gathered, endpoint)
        return {name: frame[name].to_numpy() for name in gathered.pieces[0][0].layout.outcomes}

    def weighted(study: Gathered, weights: Array) -> Json:
        columns, n = outcomes(study), round(to_effective_size(weights).sum())
        scaled = to_effective_size(weights, columns.get("exposure"))
        group = endpoint.weighted(by_label[study.label], columns, scaled).model_copy(
            update={"n": n}
        )
        for problem in endpoint.problems(group, studies):
            raise study.refusal(f"once it is weighted, {problem}")
        return group.model_dump()

    population, patients = prepare(spec, rows, weighted, outcomes)
    return StudyData(
        historical=history, files=rows.files, population=population, patients=patients, **arms
    )


def _study(arms: Sequence[Gathered], endpoint: Endpoint, studies: int) -> list[Group]:
    """The groups of one study."""
    frames = {arm.label: _numbers(arm, endpoint) for arm in arms}
    patients = {
        arm.label: {str(name): column.to_numpy() for name, column in frames[arm.label].items()}
        for arm in arms
        if arm.per_patient
    }
    summarized = dict(zip(patients, endpoint.summarize_study(patients), strict=True))
    groups = [_group(arm, frames[arm.label], summarized.get(arm.label), endpoint) for arm in arms]
    for arm, group in zip(arms, groups, strict=True):
        too_many = [f"n is over the limit of {MOST_PATIENTS:,}."] * (group.n > MOST_PATIENTS)
        for problem in [*too_many, *endpoint.problems(group, studies)]:
            raise arm.refusal(problem)
    return groups


def _numbers(gathered: Gathered, endpoint: Endpoint) -> pd.DataFrame:
    """A group's numeric columns, with any exposure in the endpoint's unit of time."""
    frames = []
    for rows, frame in gathered.pieces:
        theirs, ours = rows.source.time_unit, getattr(endpoint, "time_unit", None)
        converted = (
            {"exposure": frame["exposure"] * DAYS[theirs] / DAYS[ours]} if theirs and ours else {}
        )
        frames.append(frame.select_dtypes("number").assign(**converted))
    return pd.concat(frames)


def _group(
    gathered: Gathered, frame: pd.DataFrame, found: Group | None, endpoint: Endpoint
) -> Group:
    if found is not None:
        dated = "year" in frame and frame["year"].notna().any()
        year = float(frame["year"].mean()) if dated else None
        return found.model_copy(update={"year": year, "missing": gathered.missing})
    try:
        cells = {str(name): float(value) for name, value in frame.iloc[0].dropna().items()}
        return endpoint.read_summary(gathered.label, cells)
    except DataError as problem:
        raise gathered.refusal(str(problem)) from None
