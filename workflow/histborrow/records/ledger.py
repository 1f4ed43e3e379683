"""A study's records: numbered files, each of which holds the hash of the one before."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from histborrow.errors import HistborrowError
from histborrow.files import Json, read_json, sha256, whole, write_durably

FORMAT = 1
RECORDS = Path("records")
FREEZE, AMENDMENT, CURRENT = "freeze", "amendment", "current"
LOCK, LOOK, ARCHIVE = "lock", "look", "archive"
RESTORE = "Restore the study's records from version control or a backup."


class RecordError(HistborrowError):
    """The records forbid this, or are damaged."""


def seal(record: Json) -> str:
    """The hash of a record's content, so that a checkout's line endings do not matter."""
    content = {key: value for key, value in record.items() if key != "sha256"}
    return sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode())


@dataclass
class Ledger:
    """The records in order. Only the holder of the study's `Claim` may add to them."""

    folder: Path
    records: list[Json]

    @classmethod
    def open(cls, study_id: str) -> "Ledger":
        """A study's records, unless their chain is broken."""
        ledger = cls(RECORDS / study_id, [])
        for path in sorted(ledger.folder.glob("[0-9]*.json")):
            ledger.records.append(ledger._next(path))
        return ledger

    def _next(self, path: Path) -> Json:
        try:
            record = read_json(path)
            version, intact = record["format"], record["sha256"] == seal(record)
        except (ValueError, KeyError, TypeError, RecursionError):
            intact = False
        if not intact:
            raise RecordError(f"{path}: this record has been altered or damaged. {RESTORE}")
        if version != FORMAT:
            raise RecordError(f"{path}: its format is {version}, not {FORMAT}. Upgrade histborrow.")
        if record["study"] != self.folder.name:
            raise RecordError(
                f"{path}: this is a record of the study '{record['study']}'. Put it back in that "
                "study's folder, and keep study.id as it was frozen."
            )
        if record["previous"] != self._link:
            raise RecordError(
                f"{path}: the record before this one is missing or has been replaced. {RESTORE}"
            )
        return record

    @property
    def _link(self) -> str | None:
        return self.records[-1]["sha256"] if self.records else None

    def add(self, kind: str, content: Json) -> Json:
        """Write the next record."""
        number, now = len(self.records) + 1, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        record = {"format": FORMAT, "study": self.folder.name, "number": number, "kind": kind}
        record |= {"time": now, **content, "previous": self._link}
        record["sha256"] = seal(record)
        with whole(self.folder / f"{number:04}-{kind}.json") as partial:
            write_durably(partial, f"{json.dumps(record, indent=2)}\n".encode())
        self.records.append(record)
        return record

    def of(self, *kinds: str) -> list[Json]:
        """The records of these kinds."""
        return [record for record in self.records if record["kind"] in kinds]

    def last(self, *kinds: str) -> Json | None:
        """The latest of them."""
        return next(reversed(self.of(*kinds)), None)

    @property
    def version(self) -> Json | None:
        """The record of the plan in force, if it is frozen."""
        return self.last(FREEZE, AMENDMENT)

    @property
    def has_final_lock(self) -> bool:
        """Whether the data have ever been locked for the final analysis."""
        return any(lock["stage"] == "final" for lock in self.of(LOCK))

    def is_locked_for(self, stage: str) -> bool:
        """The lock of an interim's data does not serve for the final analysis."""
        lock = self.last(LOCK)
        return lock is not None and lock["stage"] in (stage, "final")
