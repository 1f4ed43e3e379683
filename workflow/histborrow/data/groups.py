"""Harmonized data: summaries only, so that no patient's row travels further."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A part of the harmonized data."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Group(Record):
    """A historical study's controls, or one arm of the trial. The endpoint decides the fields."""

    label: str
    n: int = 0
    events: int | None = None
    mean: float | None = None
    sd: float | None = None
    year: float | None = None
    skewness: float | None = None
    outliers: int | None = None


class FileAccount(Record):
    """What became of every row of one source."""

    role: str
    path: str
    sha256: str
    layout: str
    read: int
    filtered: int
    analysed: int
    groups: list[str]


class StudyData(Record):
    """Everything that the analysis knows of the data."""

    historical: list[Group]
    control: Group | None = None
    treatment: Group | None = None
    files: list[FileAccount] = []

    @property
    def studies(self) -> list[str]:
        """The names of the historical studies."""
        return [group.label for group in self.historical]
