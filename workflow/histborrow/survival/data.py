"""Harmonized survival data: totals by interval, and curves on a coarse grid."""

from collections.abc import Sequence

import numpy as np

from histborrow.data.groups import Group, Record, StudyData
from histborrow.numerics.arrays import Array
from histborrow.survival.counts import Counts

_PSEUDO_EVENTS = 1e-3


class Intervals(Record):
    """Events and exposure in each interval. They are not whole where patients have weights."""

    events: list[float]
    exposure: list[float]


class Curve(Record):
    """Survival at the first times of the grid: as many as had enough patients at risk."""

    survival: list[float]
    at_risk: list[int] | None  # at each tick; None where the curve comes from totals


class Cohort(Group):
    """A historical study's controls, or one arm of the trial."""

    intervals: list[Intervals]  # under each of the data's sets of cutpoints
    curve: Curve = Curve(survival=[], at_risk=None)  # a weighted study has none
    ongoing: tuple[list[float], list[int]] | None = None  # times so far, binned, and patients
    ongoing_stated: bool = False  # or else, at an interim, every censored patient is taken to be


class Trend(Record):
    """The score test for a hazard ratio that changes with time."""

    z: float
    p: float


class SurvivalData(StudyData):
    """Everything that the analysis knows of the data."""

    historical: list[Cohort]  # type: ignore[assignment]
    control: Cohort | None = None
    treatment: Cohort | None = None
    cutpoints: list[list[float]]  # the plan's, then those that it is compared with
    unsupported: list[list[float]]  # others, which rows that summarize intervals do not allow
    times: list[float]  # the grid of every curve
    tick: int  # numbers at risk are shown at every so many of them
    history: Curve  # of all studies together
    trend: Trend | None = None

    @property
    def events(self) -> int:
        """In the trial."""
        return sum(round(arm.events or 0) for arm in (self.control, self.treatment) if arm)

    def counts(self, groups: Sequence[Cohort | None], cuts: int = 0) -> Counts:
        """Under one set of cutpoints. An arm that the trial lacks has seen nothing."""
        found = Counts.none(len(groups), len(self.cutpoints[cuts]) + 1)
        for line, group in enumerate(groups):
            if group:
                found.events[line] = group.intervals[cuts].events
                found.exposure[line] = group.intervals[cuts].exposure
        return found


def pooled_hazards(groups: Counts) -> Array:
    """The groups' hazards together. An interval that they never reached gets their overall one."""
    events, exposure = groups.events.sum(axis=0), groups.exposure.sum(axis=0)
    overall = max(events.sum(), 0.5) / exposure.sum()
    pseudo = _PSEUDO_EVENTS if events.any() else 1e9
    return np.asarray((events + pseudo) / (exposure + pseudo / overall))
