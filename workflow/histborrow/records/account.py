"""The `record` of results.json: all that the report says of freezes, amendments, locks, looks."""

from collections.abc import Callable

from histborrow.files import Json
from histborrow.records.ledger import AMENDMENT, ARCHIVE, FREEZE, LOCK, Ledger
from histborrow.results import headline, trial_groups

PRESPECIFIED, BEFORE_LOCK, POST_HOC = "prespecified", "before_lock", "post_hoc"
_BULKY = ("format", "study", "previous", "plan", "history", "scenarios", "current")


def is_draft(stage: str, ledger: Ledger) -> bool:
    """A draft's plan is not frozen or, past the design stage, its data are not locked."""
    return not ledger.version or (stage != "design" and not ledger.is_locked_for(stage))


def account(results: Json, ledger: Ledger, dry_run: str | None) -> Json:
    """Archives are left out, since a report is archived after it is made."""
    stage = results["stage"]
    record: Json = {"draft": bool(dry_run) or is_draft(stage, ledger), "dry_run": dry_run}
    versions = ledger.of(FREEZE, AMENDMENT)
    if not versions:
        return record | {"frozen": None}
    events = [
        {key: value for key, value in event.items() if key not in _BULKY}
        for event in ledger.records
        if event["kind"] != ARCHIVE
    ]
    return record | {
        "frozen": versions[0]["time"],
        "scenarios": {name: _origin(versions, name) for name in results["scenarios"]},
        "primary": _timing(versions, _last_change(versions, lambda v: v["plan"]["primary"])),
        "events": events,
        "earlier_lock": None if dry_run or stage == "design" else _earlier_lock(ledger),
    }


def _last_change(versions: list[Json], part: Callable[[Json], object]) -> int:
    """The number of the amendment that last changed a part; 0 if none did."""
    parts = list(map(part, versions))
    return max((i for i in range(1, len(parts)) if parts[i] != parts[i - 1]), default=0)


def _origin(versions: list[Json], name: str) -> Json:
    """Reading other rows or columns of the trial's data changes every scenario."""
    remapped = [
        number
        for number, version in enumerate(versions[1:], 1)
        if any(change["key"].startswith("data.current") for change in version["changes"])
    ]
    number = max([_last_change(versions, lambda v: v["scenarios"].get(name)), *remapped])
    added = number > 0 and name not in versions[number - 1]["scenarios"]
    return _timing(versions, number) | {"added": added}


def _timing(versions: list[Json], number: int) -> Json:
    version = versions[number]
    if versions[0]["seen"] or version.get("post_hoc"):
        timing = POST_HOC
    else:
        timing = BEFORE_LOCK if number else PRESPECIFIED
    return {"timing": timing, "amendment": number or None, "seen": version["seen"]}


def _earlier_lock(ledger: Ledger) -> Json | None:
    """The last analysis that was completed under a lock before the present one."""
    locks = [lock["number"] for lock in ledger.of(LOCK)]
    runs = [run for run in ledger.of(ARCHIVE) if run["stage"] != "design"]
    runs = [run for run in runs if locks and locks[0] < run["number"] < locks[-1]]
    if not runs:
        return None
    from histborrow.records.archive import archived_results

    earlier, number = archived_results(ledger, runs[-1]), runs[-1]["number"]
    return {
        "lock": sum(lock < number for lock in locks),
        "stage": earlier["stage"],
        "amended": any(amendment["number"] > number for amendment in ledger.of(AMENDMENT)),
        "effect": (earlier["plan"].get("decision") or {}).get("effect"),
        "groups": trial_groups(earlier["data"]),
        "primary": headline(earlier),
    }
