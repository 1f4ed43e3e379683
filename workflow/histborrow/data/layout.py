"""Which columns a file of an endpoint has, and what they may hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum


class Kind(Enum):
    """What a numeric column may hold, in the words of the message that refuses anything else."""

    SIZE = "a whole number of at least 1"
    COUNT = "a whole number of at least 0"
    INDICATOR = "0 or 1"
    NUMBER = "a number"
    POSITIVE = "a number above 0"
    NONNEGATIVE = "a number of at least 0"
    LABEL = "a label"


@dataclass(frozen=True)
class Layout:
    """One set of columns that a file may have."""

    required: Mapping[str, Kind]
    per_patient: bool = False
    optional: Mapping[str, Kind] = field(default_factory=dict)
    keys: Sequence[str] = ()  # the columns that tell apart a group's summary rows, as a dose does
    failure: Mapping[str, float] = field(default_factory=dict)  # what a patient who failed has
    shiftable: bool = False  # whether an amount can be added to a patient's outcome

    @property
    def outcomes(self) -> list[str]:
        """The columns of a patient's outcome. Only these may be missing."""
        measured = [name for name, kind in self.required.items() if kind is not Kind.LABEL]
        return [name for name in measured if self.per_patient and name not in self.keys]

    @property
    def columns(self) -> dict[str, Kind]:
        """All of them."""
        return {**self.optional, **self.required}
