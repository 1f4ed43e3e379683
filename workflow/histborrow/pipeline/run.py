"""One run of one plan: its files, and digests of everything that each of them depends on.

Snakemake judges by modification times and by notes in `.snakemake/`, and both can mislead. Here an
intermediate file is named by the digest of its inputs, so a stale one is simply never asked for.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from histborrow.errors import PlanError
from histborrow.files import Json, data_sha256, digest, read_bytes, sha256
from histborrow.pipeline.dry_run import INVENTED, SCRAMBLED, DryRun
from histborrow.pipeline.places import DRY_RUN, HOME, LIBRARY, REPORTS, WORK, shown_path
from histborrow.plan.common import BasePlan
from histborrow.plan.fields import NUMBERS_ONLY
from histborrow.plan.load import MOST_BYTES, parse_plan
from histborrow.records import guard
from histborrow.records.frozen import paths_of
from histborrow.records.ledger import ARCHIVE, CURRENT, LOOK, Ledger
from histborrow.versions import DRAWING, computing_versions, versions


def code_digest(files: Iterable[Path]) -> str:
    """The digest of source files, wherever they are installed."""
    kinds = (".py", ".smk", ".html", ".css", ".svg")
    sources = [path for path in sorted(files) if path.suffix in kinds]
    return digest([(path.name, sha256(path.read_bytes())) for path in sources])


def _numbers(model: BaseModel) -> str:
    return model.model_dump_json(context=NUMBERS_ONLY)


@dataclass(frozen=True)
class Run:
    """Paths are relative to the study folder, which is the working directory."""

    plan: BasePlan
    written: BasePlan  # the same, but for what a dry run changes
    plan_path: Path
    plan_sha256: str
    workflow: Path  # the folder of the rules and scripts
    rehearsal: DryRun | None

    @classmethod
    def open(
        cls, plan_path: Path, workflow: Path = HOME / "workflow", rehearsal: DryRun | None = None
    ) -> "Run":
        """Validate the plan. Its data and records are read when first needed."""
        content, name = read_bytes(plan_path, MOST_BYTES, PlanError), shown_path(plan_path)
        written = parse_plan(content, name)
        plan = rehearsal.plan(written, name) if rehearsal else written
        return cls(plan, written, plan_path, sha256(content), workflow, rehearsal)

    def admit(self) -> None:
        """Refuse what the records forbid."""
        guard.refuse_departures(self.written, self.plan_file, self.data_sha256, self.ledger)
        if self.look:
            guard.refuse_unlocked_change(self.look["data"], self.ledger)
        if self.rehearsal:
            self.rehearsal.refuse_real_data(self.written, self.ledger)

    @cached_property
    def plan_file(self) -> str:
        """The plan's name in messages and in the report."""
        return shown_path(self.plan_path)

    @cached_property
    def data_sha256(self) -> dict[str, str]:
        """The hash of every file that this stage opens."""
        return data_sha256(self.plan.paths)

    @cached_property
    def ledger(self) -> Ledger:
        """The records as the run finds them."""
        return Ledger.open(self.plan.study.id)

    @property
    def dry_run(self) -> str | None:
        """The kind of dry run, if it is one."""
        return self.rehearsal.kind if self.rehearsal else None

    @property
    def reports(self) -> Path:
        """Where the outputs go."""
        return REPORTS / (DRY_RUN if self.rehearsal else "") / self.plan.study.id

    @property
    def work(self) -> Path:
        """Where intermediates and logs go. It can be deleted at any time."""
        return WORK / self.reports.relative_to(REPORTS)

    @cached_property
    def _computing(self) -> str:
        apart = (LIBRARY / "report", LIBRARY / "home")
        library = [p for p in LIBRARY.rglob("*.py") if not any(map(p.is_relative_to, apart))]
        rules = [*self.workflow.glob("rules/*"), *self.workflow.glob("scripts/*")]
        return digest(code_digest(library), code_digest(rules), self._software)

    @cached_property
    def _software(self) -> dict[str, str]:
        return computing_versions()

    @cached_property
    def ingestion(self) -> str:
        """How to read the data, as JSON."""
        scramble = self.dry_run == SCRAMBLED
        return _numbers(self.plan.ingestion.model_copy(update={"scramble": scramble}))

    @cached_property
    def harmonized(self) -> Path:
        """The harmonized data."""
        return self.work / f"data-{digest(self._computing, self.ingestion, self.data_sha256)}.json"

    @cached_property
    def analyses(self) -> dict[str, tuple[str, str]]:
        """By the name of its fit, each scenario's key and its analysis as JSON."""
        found = {}
        for key in self.plan.all_scenarios:
            analysis = _numbers(self.plan.analysis(key))
            readable = re.sub(r"[^A-Za-z0-9]+", "_", key)
            found[f"{readable[:40]}-{digest(self.harmonized.name, key, analysis)}"] = key, analysis
        return found

    @property
    def fits(self) -> list[Path]:
        """Each scenario's results, in the plan's order."""
        return [self.work / f"fit-{name}.json" for name in self.analyses]

    @cached_property
    def look(self) -> Json | None:
        """What the records must say of this run, if it opens a frozen study's real outcomes."""
        version = self.ledger.version
        if not version or self.plan.stage == "design" or self.dry_run == INVENTED:
            return None
        return {
            "stage": self.plan.stage,
            "scrambled": self.dry_run == SCRAMBLED,
            "version": version["number"],
            "data": {path: self.data_sha256[path] for path in paths_of(self.plan, "current")},
        }

    @cached_property
    def unrecorded(self) -> dict[str, Json]:
        """The records that it has yet to add before anything is fitted, by their kind."""
        supplied = self.dry_run != INVENTED and guard.first_current(self.written, self.ledger)
        look = not guard.recorded(self.look, self.ledger) and self.look
        return {
            kind: content for kind, content in {CURRENT: supplied, LOOK: look}.items() if content
        }

    @property
    def recorded(self) -> Path:
        """Exists once it has added them."""
        return self.work / "recorded"

    @cached_property
    def provenance(self) -> Json:
        """What results.json says of its origin. Its `digest` covers all that it depends on.

        The records that the run itself adds are left out, or no run would ever be up to date.
        """
        own = guard.recorded(self.look, self.ledger)
        records = [r for r in self.ledger.records if r["kind"] not in (ARCHIVE, CURRENT)]
        chain = [record["sha256"] for record in records if record is not own]
        return {
            "digest": digest(self.harmonized.name, self.plan_file, self.plan_sha256, chain),
            "plan_file": self.plan_file,
            "plan_sha256": self.plan_sha256,
            "data_sha256": self.data_sha256,
            "software": self._software,
        }

    @cached_property
    def rendered(self) -> Path:
        """The hashes of the outputs, once all are made from the current results and code."""
        drawing = code_digest((LIBRARY / "report").rglob("*")), versions(DRAWING)
        return self.work / f"rendered-{digest(self.provenance['digest'], drawing)}"

    @property
    def is_archived(self) -> bool:
        """Every report of a frozen plan is, but for a dry run and a draft of the final one."""
        unlocked = self.plan.stage == "final" and not self.ledger.is_locked_for("final")
        return bool(self.ledger.version) and not self.rehearsal and not unlocked

    @property
    def archived(self) -> Path:
        """Exists once the report is in the archive."""
        return self.work / "archived"
