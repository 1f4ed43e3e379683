"""One run of one plan: its files, and digests of everything that each of them depends on.

Snakemake judges by modification times and by notes in `.snakemake/`, and both can mislead. Here an
intermediate file is named by the digest of its inputs, so a stale one is simply never asked for.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

import histborrow
from histborrow.errors import DataError, PlanError
from histborrow.files import MOST_DATA_BYTES, Json, checked, read_bytes, sha256
from histborrow.plan.common import BasePlan
from histborrow.plan.fields import NUMBERS_ONLY
from histborrow.plan.load import MOST_BYTES, parse_plan
from histborrow.versions import DRAWING, computing_versions, versions

DEFAULT_PLAN = Path("config/config.yaml")
REPORTS, WORK = Path("reports"), Path(".work")
_LIBRARY = Path(histborrow.__file__).parent


def digest(*parts: object) -> str:
    """A short name for these values."""
    return sha256(json.dumps(parts).encode())[:20]


def code_digest(files: Iterable[Path]) -> str:
    """The digest of source files, wherever they are installed."""
    sources = [path for path in sorted(files) if path.suffix in (".py", ".html", ".css", ".smk")]
    return digest([(path.name, sha256(path.read_bytes())) for path in sources])


def shown_path(path: Path) -> str:
    """A path as the report may show it: relative to the study, never the machine's own."""
    path = path.absolute()
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name


def _numbers(model: BaseModel) -> str:
    return model.model_dump_json(context=NUMBERS_ONLY)


@dataclass(frozen=True)
class Run:
    """Paths are relative to the study folder, which is the working directory."""

    plan: BasePlan
    plan_file: str
    plan_sha256: str
    data_sha256: dict[str, str]
    workflow: Path  # the folder of the rules and scripts

    @classmethod
    def open(cls, plan_path: Path, workflow: Path) -> "Run":
        """Validate the plan and hash its data."""
        content, name = read_bytes(plan_path, MOST_BYTES, PlanError), shown_path(plan_path)
        plan, hashes = parse_plan(content, name), {}
        for _, source in plan.sources:
            with checked(Path(source.path), MOST_DATA_BYTES, DataError) as file:
                hashes[source.path] = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(plan, name, sha256(content), hashes, workflow)

    @property
    def reports(self) -> Path:
        """Where the outputs go."""
        return REPORTS / self.plan.study.id

    @property
    def work(self) -> Path:
        """Where intermediates and logs go. It can be deleted at any time."""
        return WORK / self.plan.study.id

    @cached_property
    def _computing(self) -> str:
        library = [p for p in _LIBRARY.rglob("*.py") if not p.is_relative_to(_LIBRARY / "report")]
        rules = [*self.workflow.glob("rules/*"), *self.workflow.glob("scripts/*")]
        return digest(code_digest(library), code_digest(rules), computing_versions())

    @cached_property
    def ingestion(self) -> str:
        """How to read the data, as JSON."""
        return _numbers(self.plan.ingestion)

    @cached_property
    def harmonized(self) -> Path:
        """The harmonized data."""
        return self.work / f"data-{digest(self._computing, self.ingestion, self.data_sha256)}.json"

    @cached_property
    def analyses(self) -> dict[str, tuple[str, str]]:
        """By the name of its fit, each scenario's key and its analysis as JSON."""
        found = {}
        for key in self.plan.all_scenarios:
            analysis, readable = (
                _numbers(self.plan.analysis(key)),
                re.sub(r"[^A-Za-z0-9]+", "_", key),
            )
            found[f"{readable[:40]}-{digest(self.harmonized.name, key, analysis)}"] = key, analysis
        return found

    @property
    def fits(self) -> list[Path]:
        """Each scenario's results, in the plan's order."""
        return [self.work / f"fit-{name}.json" for name in self.analyses]

    @cached_property
    def provenance(self) -> Json:
        """What results.json says of its origin. Its `digest` covers all that it depends on."""
        return {
            "digest": digest(self.harmonized.name, self.plan_file, self.plan_sha256),
            "plan_file": self.plan_file,
            "plan_sha256": self.plan_sha256,
            "data_sha256": self.data_sha256,
            "software": computing_versions(),
        }

    @cached_property
    def rendered(self) -> Path:
        """Exists once tables, figures and PDF have been made from the current results and code."""
        drawing = code_digest((_LIBRARY / "report").rglob("*")), versions(DRAWING)
        return self.work / f"rendered-{digest(self.provenance['digest'], drawing)}"
