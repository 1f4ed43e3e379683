"""Where the data are."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field

from histborrow.plan.fields import Label, Model, OneOrMore, Text


class Source(Model):
    """One file, and which of its rows and columns to take."""

    path: Text
    where: dict[Label, Annotated[list[Label], Field(min_length=1), OneOrMore]] = {}
    columns: dict[Label, Label] = {}
    study: Label | None = None
    decimal: Annotated[str, Field(pattern=r"^[.,]$")] | None = None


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
