"""Whether the trial's results have been computed, under this plan or another in the folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from histborrow.files import Json, data_sha256, read_json, write_json
from histborrow.pipeline.places import REPORTS, RESULTS, SUPERSEDED
from histborrow.plan.common import BasePlan
from histborrow.records.frozen import paths_of
from histborrow.records.ledger import LOOK, RECORDS, Ledger

UNFROZEN = "unfrozen.json"  # outlives reports/, which is often cleaned


def _notes(path: Path) -> list[Json]:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return list(read_json(path)["runs"])
    return []


def _note(results: Json) -> Json:
    files = [file for file in results["data"]["files"] if file["role"] == "current"]
    return {
        "stage": results["stage"],
        "invented": results["plan"]["study"].get("invented") in ("current", "all"),
        "data": {file["path"]: file["sha256"] for file in files},
    }


def note_unfrozen_run(results: Json) -> None:
    """So that a later freeze knows of it."""
    path = RECORDS / results["study"] / UNFROZEN
    if (note := _note(results)) not in (notes := _notes(path)):
        write_json(path, {"format": 1, "runs": [*notes, note]})


def _own_runs(study_id: str) -> Iterator[Json]:
    yield from _notes(RECORDS / study_id / UNFROZEN)
    for path in [REPORTS / study_id / RESULTS, *(SUPERSEDED / study_id).glob(f"*/*{RESULTS}")]:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            yield _note(read_json(path))


def results_seen(plan: BasePlan) -> str | None:
    """The furthest stage at which outcomes have been shown by arm, if any.

    A run on invented data does not count once the real data take their place. A run of another
    plan counts if it read the same file: two doses share one control arm.
    """
    paths = [source.path for source in plan.data.current or []]
    opened = [p for p in paths_of(plan, "current") if plan.stage != "design" and Path(p).is_file()]
    hashes = set(data_sha256(opened).values())
    invented = plan.study.invented in ("current", "all")
    runs = [run for run in _own_runs(plan.study.id) if invented or not run["invented"]]
    for folder in RECORDS.glob("[!.]*/"):
        looks = [look for look in Ledger.open(folder.name).of(LOOK) if not look["scrambled"]]
        runs += [r for r in looks if folder.name == plan.study.id or set(paths) & set(r["data"])]
        runs += [r for r in looks + _notes(folder / UNFROZEN) if hashes & set(r["data"].values())]
    stages = {run["stage"] for run in runs}
    return next((stage for stage in ("final", "interim") if stage in stages), None)
