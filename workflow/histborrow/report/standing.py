"""What the records allow the report to claim, in words."""

from histborrow.files import Json
from histborrow.report.base_view import TIMINGS, BaseView
from histborrow.results import outcome_text

_REHEARSALS = {
    "invented": "The outcomes are invented. This report rehearses the analysis and its layout.",
    "scrambled": "The trial's patients were given {group}s at random, so any difference between "
    "the {group}s is chance. The outcomes pooled over the {group}s are real.",
}


def moment(time: str) -> str:
    """A record's time, the same in every locale."""
    return f"{time[:10]} {time[11:16]}\N{NO-BREAK SPACE}UTC"


class Standing:
    """A report's place among its study's records."""

    def __init__(self, view: BaseView) -> None:
        self.view, self.record = view, view.results["record"]
        self.dry_run: str | None = self.record["dry_run"]
        self.events: list[Json] = self.record.get("events", [])
        self.amendments, self.locks, self.looks = map(self._of, ("amendment", "lock", "look"))
        self.group = "dose" if view.results["plan"]["endpoint"]["type"] == "joint" else "arm"
        self.frozen_late = bool(self.events and self.events[0]["seen"])
        self.relocked = len(self.locks) > 1 and view.analysed and not self.dry_run

    def _of(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["kind"] == kind]

    @property
    def mark(self) -> str:
        """At the head of every page."""
        if self.dry_run:
            return f"DRY RUN · {self.dry_run.upper()} OUTCOMES · DRAFT"
        marks = ["UNBLINDED", "CONFIDENTIAL"] * (self.view.plan.stage == "interim")
        return " · ".join(marks + ["DRAFT"] * self.record["draft"])

    @property
    def rehearsal(self) -> str:
        """What a dry run's outcomes are."""
        return _REHEARSALS[self.dry_run or ""].format(group=self.group)

    @property
    def status(self) -> str:
        """On the cover."""
        draft = "Draft. " if self.record["draft"] else ""
        return draft + (self.summary if self.events else "The plan has not been frozen.")

    @property
    def summary(self) -> str:
        """The freeze, the amendments and the lock."""
        late = ", after trial results had been computed" * self.frozen_late
        count = len(self.amendments)
        amended = {0: "has not been amended", 1: "has been amended once"}.get(
            count, f"has been amended {count} times"
        )
        frozen = f"The plan was frozen on {moment(self.record['frozen'])}{late}, and {amended}."
        if not self.view.analysed or self.dry_run:
            return frozen
        if self.record["draft"]:
            return f"{frozen} The data have not been locked for this analysis."
        again = " again" * self.relocked
        return f"{frozen} The data were locked{again} on {moment(self.locks[-1]['time'])}."

    @property
    def limits(self) -> list[str]:
        """For the conclusion."""
        found = [f"This is a dry run. {self.rehearsal}"] if self.dry_run else []
        if not self.events or self.frozen_late:
            cause = "was frozen after trial results had been computed"
            return [
                *found,
                f"The plan {cause if self.events else 'has not been frozen'}, so nothing here "
                "shows that the scenarios were chosen before the outcomes were known.",
                *self._data_limits,
            ]
        return found + self._plan_limits + self._data_limits

    @property
    def _plan_limits(self) -> list[str]:
        origins = self.record["scenarios"]
        primary = [self.record["primary"], origins[self.view.primary.key]]
        last = max(primary, key=lambda origin: origin["amendment"] or 0)
        found = []
        if last["amendment"]:
            found.append(
                f"The primary analysis is not the one that was frozen: amendment "
                f"{last['amendment']} changed it {TIMINGS[last['timing']]}{seen_text(last)}."
            )
        if late := sum(origin["timing"] == "post_hoc" for origin in origins.values()):
            verb = "is" if late == 1 else "are"
            found.append(f"{late} of the {len(origins)} scenarios {verb} post hoc.")
        return found

    @property
    def _data_limits(self) -> list[str]:
        if not self.events or self.view.plan.stage != "final" or self.dry_run:
            return []
        if self.record["draft"]:
            return ["The data have not been locked, so the results may yet change."]
        lock = self.locks[-1]["number"]
        earlier = [look for look in self.looks if not look["scrambled"] and look["number"] < lock]
        found = [
            f"Unblinded results were computed {'once' if len(earlier) == 1 else 'more than once'} "
            "before the last lock of the data."
        ] * bool(earlier)
        relocked = self.relocked and self.locks[-2]["stage"] == "final"
        return found + [f"The data were changed after their lock. {self.since_lock}"] * relocked

    @property
    def since_lock(self) -> str:
        """Whether locking the data again changed the verdict."""
        earlier = self.record["earlier_lock"]
        if earlier is None:
            return "No analysis was completed under an earlier lock."
        before, now = outcome_text(earlier["primary"]), outcome_text(self.view.primary.results)
        analysis = f"the {earlier['stage']} analysis under lock {earlier['lock']}"
        amended = " The plan was amended in between." * earlier["amended"]
        if before is None or now is None:
            return f"The estimates are compared with those of {analysis}.{amended}"
        if before == now:
            return f"The verdict, “{now.lower()}”, is that of {analysis}.{amended}"
        return (
            f"The verdict has changed from “{before.lower()}” in {analysis} to "
            f"“{now.lower()}”.{amended}"
        )


def seen_text(origin: Json) -> str:
    """What was known when a version of the plan was recorded."""
    seen = origin["seen"]
    return f", after {seen} results had been computed" if seen else ""
