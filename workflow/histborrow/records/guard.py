"""What the records allow a run to do, and what the run must add to them."""

from histborrow.files import Json
from histborrow.plan.common import BasePlan
from histborrow.records.frozen import changes, file_changes, frozen_part, paths_of, shown
from histborrow.records.ledger import AMENDMENT, CURRENT, FREEZE, LOCK, LOOK, Ledger, RecordError

Hashes = dict[str, str]


def _frozen_plan(ledger: Ledger) -> Json:
    """The plan in force, with a `data.current` that was supplied since."""
    version, latest = ledger.version, ledger.last(FREEZE, AMENDMENT, CURRENT)
    assert version and latest
    plan: Json = version["plan"]
    if latest is version:
        return plan
    return plan | {"data": plan["data"] | {"current": latest["current"]}}


def first_current(plan: BasePlan, ledger: Ledger) -> Json | None:
    """The record of a `data.current` that is new, and so far needs no amendment."""
    versions = ledger.of(FREEZE, AMENDMENT)
    known = ledger.of(CURRENT) or any("current" in v["plan"]["data"] for v in versions)
    if not versions or known or plan.data.current is None or versions[0]["seen"]:
        return None
    return {"current": frozen_part(plan)["data"]["current"]}


def departures(plan: BasePlan, hashes: Hashes, ledger: Ledger) -> list[Json]:
    """Where the plan and the history differ from what is frozen."""
    assert ledger.version
    now = frozen_part(plan)
    if first_current(plan, ledger):
        del now["data"]["current"]
    history = {path: hashes[path] for path in paths_of(plan, "historical")}
    return [*changes(_frozen_plan(ledger), now), *file_changes(ledger.version["history"], history)]


def refuse_departures(plan: BasePlan, plan_file: str, hashes: Hashes, ledger: Ledger) -> None:
    """A frozen plan changes by amendment only."""
    if ledger.version and (found := departures(plan, hashes, ledger)):
        raise RecordError(
            f"{plan_file}: the plan or its historical data have changed since they were frozen:\n"
            f"{shown(found)}\n"
            "Undo the change, or record it with: histborrow amend STUDY --reason TEXT"
        )


def since_lock(current: Hashes, ledger: Ledger) -> list[Json]:
    """Where the trial's files differ from the locked ones. They may be moved or renamed."""
    lock = ledger.last(LOCK)
    if lock is None or list(lock["data"].values()) == list(current.values()):
        return []
    return list(file_changes(lock["data"], current)) or list(
        changes(list(lock["data"]), list(current), "the order of the files")
    )


def refuse_unlocked_change(current: Hashes, ledger: Ledger) -> None:
    """Locked data change by another lock only."""
    if found := since_lock(current, ledger):
        raise RecordError(
            f"The trial's data have changed since they were locked:\n{shown(found)}\n"
            "Restore them, or lock them again with: histborrow lock STUDY --reason TEXT"
        )


def recorded(look: Json | None, ledger: Ledger) -> Json | None:
    """The record of this look. The same plan on the same data shows nothing new a second time."""

    def identity(record: Json) -> list[object]:
        return [record["stage"], record["scrambled"], record["version"], *record["data"].values()]

    return next((r for r in ledger.of(LOOK) if look and identity(r) == identity(look)), None)
