"""results.json as a whole."""

from histborrow.analysis.description import describe
from histborrow.data.groups import StudyData
from histborrow.files import Json
from histborrow.plan.checks import evidence_problems
from histborrow.plan.refusal import refusal
from histborrow.plan.schema import Plan

FORMAT = 1


def collect(plan: Plan, data: StudyData, scenarios: dict[str, Json], provenance: Json) -> Json:
    """The scenarios' results, with the plan, the data's description and their origin."""
    if problems := list(evidence_problems(plan, data.studies)):
        raise refusal(provenance["plan_file"], problems)
    return {
        "format": FORMAT,
        "study": plan.study.id,
        "stage": plan.stage,
        "primary": plan.primary,
        "provenance": provenance,
        "plan": published(plan),
        "data": describe(data, plan.endpoint, plan.level),
        "scenarios": scenarios,
    }


def published(plan: Plan) -> Json:
    """The plan as it was written, but for any subjects that a filter lists."""
    document = plan.model_dump(mode="json", exclude_unset=True)
    for role in document["data"]:
        sources = getattr(plan.data, role) or []
        for source, written in zip(sources, document["data"][role] or [], strict=True):
            for column in source.identifying_filters:
                written["where"][column] = [f"({len(source.where[column])} identifiers withheld)"]
    return document
