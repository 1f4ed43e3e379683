"""The parts of results.json that every family has."""

from histborrow.files import Json
from histborrow.plan.common import BasePlan

FORMAT = 1


def document(plan: BasePlan, provenance: Json, data: Json, scenarios: dict[str, Json]) -> Json:
    """results.json."""
    return {
        "format": FORMAT,
        "study": plan.study.id,
        "stage": plan.stage,
        "primary": plan.primary,
        "provenance": provenance,
        "plan": published(plan),
        "data": data,
        "scenarios": scenarios,
    }


def published(plan: BasePlan) -> Json:
    """The plan as it was written, but for any subjects that a filter lists."""
    whole = plan.model_dump(mode="json", exclude_unset=True)
    for role in whole["data"]:
        sources = getattr(plan.data, role) or []
        for source, written in zip(sources, whole["data"][role] or [], strict=True):
            for column in source.identifying_filters:
                written["where"][column] = [f"({len(source.where[column])} identifiers withheld)"]
    return whole
