"""Where the data are."""

import re
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from histborrow.labels import column_key
from histborrow.plan.fields import Label, Model, OneOrMore, Text

_IDENTIFIER = re.compile(r"(u?subj(ect)?|pat(ient)?|pt|participant|person)?_?(id|no|number)?|mrn")

TimeUnit: TypeAlias = Literal["days", "weeks", "months", "years"]
DAYS: dict[TimeUnit, float] = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}


class Source(Model):
    """One file, and which of its rows and columns to take."""

    path: Text
    where: dict[Label, Annotated[list[Label], Field(min_length=1), OneOrMore]] = {}
    columns: dict[Label, Label] = {}
    study: Label | None = None
    decimal: Annotated[str, Field(pattern=r"^[.,]$")] | None = None
    time_unit: TimeUnit | None = None

    @property
    def identifying_filters(self) -> list[str]:
        """The columns under `where` that hold subjects' identifiers, by mapping or by name."""
        subject = column_key(self.columns.get("subject", "subject"))
        keys = {name: column_key(name) for name in self.where}
        return [name for name, key in keys.items() if key == subject or _IDENTIFIER.fullmatch(key)]


def _from_path(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


Sources: TypeAlias = Annotated[
    list[Annotated[Source, BeforeValidator(_from_path)]],
    Field(min_length=1, max_length=500),
    OneOrMore,
]


class Data(Model):
    """The plan's `data`."""

    historical: Sources
    current: Sources | None = None


class Arms(Model):
    """The arms' labels in the data; null for an arm that the trial does not have."""

    control: Label | None
    treatment: Label | None


class Reading(Model):
    """Which rows are read and how, whatever the endpoint. A family's ingestion extends it."""

    sources: list[tuple[str, Source]]  # each with its role
    scramble: bool = False
