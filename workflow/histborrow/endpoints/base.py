"""What an endpoint supplies: columns to read, a likelihood, a link and its effect measures."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from histborrow.data.groups import Group
from histborrow.data.layout import Layout
from histborrow.distributions.likelihood import Likelihood
from histborrow.distributions.links import Link
from histborrow.endpoints.effects import Effect
from histborrow.numerics.arrays import Array
from histborrow.plan.design import Design
from histborrow.plan.fields import Model, Name, Prose, Title

Columns: TypeAlias = Mapping[str, Array]


def field(groups: Sequence[Group], name: str) -> Array:
    """One field of every group."""
    return np.array([getattr(group, name) for group in groups], dtype=float)


class Endpoint(Model):
    """The plan's `endpoint`."""

    name: Title
    better: Literal["higher", "lower"] | None = None
    unit: Name = None
    definition: Prose = None

    link: ClassVar[Link]
    family: ClassVar[str]  # of its conjugate priors
    effects: ClassVar[Mapping[str, Effect]]
    parameter: ClassVar[str]  # what the report calls the natural parameter,
    link_parameter: ClassVar[str]  # θ,
    outcome_noun: ClassVar[str]  # and an arm's sufficient statistic
    limits_method: ClassVar[str]  # of the confidence limits in `estimates`
    ess_unit: ClassVar[str] = "patients"

    @property
    @abstractmethod
    def layouts(self) -> Sequence[Layout]:
        """The columns that its files may have."""

    @property
    @abstractmethod
    def model_text(self) -> str:
        """The sampling model in a sentence."""

    @abstractmethod
    def summarize(self, label: str, patients: Columns) -> Group:
        """One group from its patients' rows."""

    @abstractmethod
    def likelihood(self, groups: Sequence[Group]) -> Likelihood:
        """The groups' likelihoods for θ."""

    @abstractmethod
    def estimates(self, groups: Sequence[Group], level: float) -> tuple[Array, Array, Array]:
        """Each group's own estimate and confidence limits, on the natural scale."""

    @abstractmethod
    def conjugate_size(self, mean: float, variance: float) -> float:
        """The size of the conjugate prior with these moments, for unit variance."""

    def problems(self, group: Group) -> Iterator[str]:
        """Why a group cannot be analysed."""
        yield from ()

    def unit_variance(self, history: Sequence[Group]) -> float | None:
        """What turns information on the link scale into `ess_unit`."""
        return 1.0

    def amount(self, group: Group) -> float:
        """A group's size in `ess_unit`."""
        return group.n

    def resized(self, group: Group, n: int) -> Group:
        """A group like this one with n patients; only its size and spread are meant to be used."""
        return group.model_copy(update={"n": n, "events": None if group.events is None else 0})

    @property
    def estimates_sd(self) -> bool:
        """Whether each group's SD is estimated from its own patients."""
        return False

    @property
    def fewest_patients(self) -> int:
        """In a group that can be analysed."""
        return 2 if self.estimates_sd else 1

    @property
    def design_keys(self) -> Sequence[str]:
        """What `design` must say, beside the sizes, to describe a planned group."""
        return ["sd"] if self.estimates_sd else []

    def is_simulated(self, design: Design) -> bool:
        """Whether the design's operating characteristics are out of reach of exact sums."""
        return self.estimates_sd and bool(design.looks)

    @abstractmethod
    def planned(self, n: int, design: Design) -> Group:
        """A planned group of n patients. Its outcome is a placeholder."""

    def sampling(self, group: Group) -> Likelihood:
        """The true distribution of a planned group's outcome."""
        return self.likelihood([group])
