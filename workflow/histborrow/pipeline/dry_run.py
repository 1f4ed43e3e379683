"""A rehearsal of the whole report before unblinding, on invented or scrambled outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from histborrow.errors import PlanError
from histborrow.files import data_sha256
from histborrow.plan.common import BasePlan
from histborrow.plan.load import validate_plan
from histborrow.records.ledger import LOCK, LOOK, Ledger

INVENTED, SCRAMBLED = "invented", "scrambled"


@dataclass(frozen=True)
class DryRun:
    """With no files of invented outcomes, the trial's own patients are given arms at random."""

    invented: Sequence[str] = ()

    @property
    def kind(self) -> str:
        """Its name in results.json."""
        return INVENTED if self.invented else SCRAMBLED

    def plan(self, written: BasePlan, plan_file: str) -> BasePlan:
        """The plan with those files, and at the final stage if it is still at the design stage."""
        document = written.model_dump(mode="json", exclude_unset=True)
        if written.stage == "design":
            document["stage"] = "final"
        if self.invented:
            sources = document["data"].get("current") or [{} for _ in self.invented]
            if len(sources) != len(self.invented):
                raise PlanError(
                    f"{plan_file}: data.current: It has {len(sources)} sources. Give as many files "
                    "of invented outcomes, in the same order."
                )
            pairs = zip(sources, self.invented, strict=True)
            document["data"]["current"] = [source | {"path": path} for source, path in pairs]
        return validate_plan(document, plan_file)

    def refuse_real_data(self, written: BasePlan, ledger: Ledger) -> None:
        """Calling the trial's data invented would be a look that no record shows."""
        if not self.invented:
            return
        own = [source.path for source in written.data.current or [] if Path(source.path).is_file()]
        real = [record["data"] for record in ledger.of(LOCK, LOOK)] + [data_sha256(own)]
        for path, sha in data_sha256(self.invented).items():
            if any(sha in hashes.values() for hashes in real):
                raise PlanError(
                    f"{path}: these are the trial's own data, not invented ones. Give a separate "
                    "file, which data.current does not name, or scramble the arms instead."
                )
