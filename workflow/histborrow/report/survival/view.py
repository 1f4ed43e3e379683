"""A survival study's results, read on either of two scales.

Survival at a landmark time stands for an arm. Studies and truths are compared by relative hazard,
which does not depend on how long patients were followed.
"""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from histborrow import wording
from histborrow.distributions.links import LOGIT, Link
from histborrow.files import Json
from histborrow.report.scales import Scale
from histborrow.report.view import View
from histborrow.survival.endpoint import Survival
from histborrow.survival.plan import Plan

PERCENT = Scale(1, 100, "%", "%")


class RelativeView(View):
    """The parameter is a relative hazard."""

    model = Plan
    plan: Plan
    endpoint: Survival  # type: ignore[assignment]

    @cached_property
    def parameter(self) -> Scale:
        return Scale(2)

    @cached_property
    def time(self) -> Scale:
        """The scale of a length of time."""
        unit = self.endpoint.time_unit or ""
        decimals = wording.decimals_for(self.data["times"][-1] / 20)
        return Scale(decimals, 1, unit, f" {unit}".rstrip())

    @property
    def exposure_unit(self) -> str:
        """That of time at risk."""
        unit = self.endpoint.time_unit
        return f"patient-{unit}" if unit else "units of time at risk"

    @property
    def curve_noun(self) -> str:
        """What a survival curve shows. Nobody survives a recovery."""
        return "share without the event" if self.endpoint.event_is == "beneficial" else "survival"

    @property
    def intervals(self) -> list[str]:
        """Their names."""
        cuts = [wording.stated(cut) for cut in self.endpoint.cutpoints]
        closed = [f"{a} to {b}" for a, b in zip(["0", *cuts], cuts, strict=False)]
        return [*closed, f"Over {cuts[-1]}"] if cuts else ["All"]

    def exposure(self, group: Json) -> str:
        return f"{wording.significant(group['exposure'], 4)} {self.exposure_unit}"

    def group_text(self, group: Json) -> str:
        return (
            f"{wording.counted(group['events'], 'event')} in "
            f"{wording.counted(group['n'], 'patient')} over {self.exposure(group)}"
        )


class _AtLandmark(Survival):
    noun: str

    link: ClassVar[Link] = LOGIT

    @property
    def parameter(self) -> str:
        return self.noun


class SurvivalView(RelativeView):
    """The parameter is survival at the first landmark time."""

    def __init__(self, results: Json) -> None:
        super().__init__(results)
        self.relative = RelativeView(results)
        self.landmark = self.endpoint.time_text(self.data["landmarks"][0])
        noun = f"{self.curve_noun} at {self.landmark}"
        self.endpoint = _AtLandmark(**self.endpoint.model_dump(), noun=noun)
        self.terms = replace(self.terms, parameter=f"control {noun}")

    @cached_property
    def parameter(self) -> Scale:
        return PERCENT
