"""Whether a plan's sources fit its endpoint."""

from collections.abc import Sequence

from histborrow.data.layout import Layout
from histborrow.errors import suggestion
from histborrow.plan.common import BasePlan, Problems


def source_problems(
    plan: BasePlan, layouts: Sequence[Layout], *, has_arms: bool, timed: bool
) -> Problems:
    """`timed` says whether the endpoint has a time unit, to which a source's can be converted."""
    if plan.data.current is None and plan.stage != "design":
        yield "data.current", f"This key is required at the {plan.stage} stage."
    measured = [name for layout in layouts for name in layout.columns] + ["arm"] * has_arms
    for role, source in plan.sources:
        known = [*measured, "subject", "year", *(["study"] * (role == "historical"))]
        for name in source.columns:
            if name not in known:
                yield (
                    f"data.{role}.columns.{name}",
                    f"Write our name first, then the file's. {suggestion(name, known)}",
                )
        if role == "current" and source.study:
            yield "data.current.study", "Only historical sources have a study name. Remove it."
        if source.time_unit and not timed:
            yield (
                f"data.{role}.time_unit",
                "There is no endpoint.time_unit to convert to. Only count and survival endpoints "
                "take one: add it there, or remove this key.",
            )
