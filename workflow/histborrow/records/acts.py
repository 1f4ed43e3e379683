"""Freezing, amending and locking. Each returns what to tell the user."""

from histborrow.families import family_of
from histborrow.files import Json, data_sha256
from histborrow.pipeline.jobs import harmonized
from histborrow.plan.common import BasePlan
from histborrow.plan.refusal import refusal
from histborrow.records import guard
from histborrow.records.frozen import fingerprints, frozen_part, paths_of, shown
from histborrow.records.ledger import AMENDMENT, CURRENT, FREEZE, LOCK, Ledger, RecordError
from histborrow.records.seen import results_seen

_LONGEST_REASON = 2000


def freeze(plan: BasePlan, plan_file: str, ledger: Ledger) -> str:
    """Fix the plan and the historical data."""
    if ledger.version:
        raise RecordError(
            f"{plan_file}: this plan was frozen at {ledger.records[0]['time']}. To record a "
            "change, use: histborrow amend STUDY --reason TEXT"
        )
    record = ledger.add(FREEZE, _version(plan, plan_file))
    late = "Trial results had already been computed, so it will not be called prespecified.\n"
    return f"{late * bool(record['seen'])}{_receipt('The plan is frozen', record, ledger)}"


def amend(plan: BasePlan, plan_file: str, ledger: Ledger, reason: str) -> str:
    """Record how the plan or the history has changed, and why."""
    _require_freeze(plan_file, ledger, "amend")
    reason, version = _checked(reason), _version(plan, plan_file)
    found = guard.departures(plan, version["history"], ledger)
    if not found:
        raise RecordError(
            f"{plan_file}: nothing that is frozen has changed, so there is nothing to amend. "
            "Edit the plan first."
        )
    if supplied := guard.first_current(plan, ledger):
        ledger.add(CURRENT, supplied)
    late = ledger.has_final_lock or version["seen"] == "final"
    record = ledger.add(AMENDMENT, {"reason": reason, "changes": found, "post_hoc": late} | version)
    name = f"Amendment {len(ledger.of(AMENDMENT))} is recorded{', as post hoc' * late}"
    return f"{shown(found)}\n{_receipt(name, record, ledger)}"


def lock(plan: BasePlan, plan_file: str, ledger: Ledger, reason: str | None) -> str:
    """Fix the trial's data, for an interim or for the final analysis."""
    _require_freeze(plan_file, ledger, "lock")
    if plan.stage == "design":
        raise RecordError(
            f"{plan_file}: stage: The design stage has no trial data to lock. Set it to `interim` "
            "or `final`, whichever these data are for."
        )
    hashes = data_sha256(plan.paths)
    guard.refuse_departures(plan, plan_file, hashes, ledger)
    current = {path: hashes[path] for path in paths_of(plan, "current")}
    if reason is None:
        guard.refuse_unlocked_change(current, ledger)
    found = guard.since_lock(current, ledger)
    if not found and ledger.is_locked_for(plan.stage):
        raise RecordError("These data are locked already. Next: histborrow run STUDY")
    reason = None if reason is None else _checked(reason)
    _refuse_unusable_data(plan, plan_file, hashes, against_plan=True)
    if supplied := guard.first_current(plan, ledger):
        ledger.add(CURRENT, supplied)
    content = {"stage": plan.stage, "data": current, "reason": reason, "changes": found}
    done = f"The data are locked for the {plan.stage} analysis"
    return _receipt(done, ledger.add(LOCK, content), ledger)


def _version(plan: BasePlan, plan_file: str) -> Json:
    """The history must be readable, since mending it afterwards would take an amendment."""
    history = data_sha256(paths_of(plan, "historical"))
    blind = plan.model_copy(update={"stage": "design"})
    _refuse_unusable_data(blind, plan_file, history, against_plan=plan.stage == "design")
    return {
        "seen": results_seen(plan),
        "plan": frozen_part(plan),
        "history": history,
        "scenarios": fingerprints(plan, history),
    }


def _refuse_unusable_data(
    plan: BasePlan, plan_file: str, hashes: dict[str, str], *, against_plan: bool
) -> None:
    ingestion = plan.ingestion.model_dump(mode="json")
    data = harmonized(ingestion, hashes)
    if against_plan and (problems := list(family_of(ingestion).data_problems(plan, data))):
        raise refusal(plan_file, problems)


def _require_freeze(plan_file: str, ledger: Ledger, act: str) -> None:
    if not ledger.version:
        raise RecordError(
            f"{plan_file}: this plan is not frozen, which it must be before you {act}. "
            "Use: histborrow freeze STUDY"
        )


def _checked(reason: str) -> str:
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= _LONGEST_REASON or not reason.isprintable():
        raise RecordError(
            f"--reason: say why in plain text of 1 to {_LONGEST_REASON:,} characters. The report "
            "prints it."
        )
    return reason


def _receipt(what: str, record: Json, ledger: Ledger) -> str:
    return (
        f"{what}: record {record['number']} in {ledger.folder}, at {record['time']}, hash "
        f"{record['sha256'][:12]}. Keep a copy elsewhere, such as in version control."
    )
