"""results.json as the report reads it: named scenarios, the study's scales, and its vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from histborrow import wording
from histborrow.files import Json
from histborrow.methods.base import Scenario
from histborrow.plan.decision import Criterion
from histborrow.plan.schema import REFERENCE, Plan
from histborrow.report.cells import Cell, Num, Table
from histborrow.report.naming import capitalized, scenario_names
from histborrow.report.scales import WHOLE, Scale, chance

CONVENTIONAL_CONFLICT = 0.05


@dataclass(frozen=True, eq=False)
class Fitted:
    """One scenario: what the plan says of it, and its results."""

    key: str
    name: str
    spec: Scenario
    results: Json

    def __getitem__(self, key: str) -> Any:
        return self.results[key]

    def get(self, key: str) -> Any:
        """A result that not every scenario has."""
        return self.results.get(key)


class View:
    """One study."""

    def __init__(self, results: Json) -> None:
        self.results, self.data = results, results["data"]
        self.plan = Plan.model_validate(results["plan"])
        self.endpoint, self.effect = self.plan.endpoint, self.plan.effect
        specs = self.plan.all_scenarios
        self.scenarios = [
            Fitted(key, name, specs[key], results["scenarios"][key])
            for key, name in scenario_names(specs).items()
        ]
        self.primary = next(s for s in self.scenarios if s.key == self.plan.primary)
        self.reference = next((s for s in self.scenarios if s.key == REFERENCE), None)
        self.control, self.treatment = self.data["control"], self.data["treatment"]
        self.single_arm = self.plan.arms.control is None
        self.level = f"{wording.stated(100 * self.plan.level)}%"
        decision = self.plan.decision
        self.criteria: Sequence[Criterion] = decision.success if decision else []
        self.no_go: Sequence[Criterion] = decision.no_go if decision else []
        conflict = self.plan.conflict
        self.conflict_threshold = conflict.threshold if conflict else CONVENTIONAL_CONFLICT

    def first_with(self, has: Callable[[Fitted], object]) -> Fitted | None:
        """The primary scenario if it qualifies, else the first that does."""
        return next((s for s in [self.primary, *self.scenarios] if has(s)), None)

    @cached_property
    def focus(self) -> Fitted:
        """The scenario whose borrowing is drawn: the primary one, unless it borrows nothing."""
        return self.first_with(lambda s: s["method"] != "none") or self.primary

    @cached_property
    def parameter(self) -> Scale:
        """The scale of an arm's probability, mean or rate."""
        widths = [
            group["upper"] - group["lower"] for group in (self.control, self.treatment) if group
        ] or [group["upper"] - group["lower"] for group in self.data["historical"]]
        prior = self.primary.get("control") or self.primary["prior"]
        if prior["upper"] is not None and prior["lower"] is not None:
            widths.append(prior["upper"] - prior["lower"])
        spread = min(width for width in widths if width > 0) / 4
        if self.endpoint.type == "binary":
            return Scale(min(max(1, wording.decimals_for(300 * spread)), 5), 100, "%", "%")
        unit = self.endpoint.unit or ""
        return Scale(wording.decimals_for(spread), 1, unit, f" {unit}".rstrip())

    @cached_property
    def estimand(self) -> Scale:
        """The scale of the effect; of the control's parameter if there is no treatment arm."""
        scale = self.parameter
        if self.effect and self.effect.is_ratio:
            return Scale(None, logarithmic=True)
        if self.effect and scale.unit == "%":
            return Scale(scale.decimals, 100, "percentage points", " percentage points")
        return scale

    @property
    def target(self) -> str:
        """The key of the result that the study estimates."""
        return "effect" if self.effect else "control"

    @property
    def target_noun(self) -> str:
        """Its name."""
        return self.effect.noun if self.effect else f"control {self.endpoint.parameter}"

    @property
    def target_header(self) -> str:
        """Its name at the head of a column of estimates."""
        return f"{self.estimand.headed(capitalized(self.target_noun))} ({self.level} CrI)"

    @cached_property
    def outcome(self) -> Scale:
        """The scale of an arm's observed statistic."""
        return self.parameter if self.endpoint.type == "continuous" else WHOLE

    def observed(self, group: Json) -> float:
        """A group's observed statistic."""
        return float(group["mean"] if group["events"] is None else group["events"])

    def group_text(self, group: Json) -> str:
        """A group's data in a few words."""
        value = self.parameter.text(group["value"])
        if group["events"] is None:
            return f"a mean of {value} in {wording.counted(group['n'], 'patient')}"
        return (
            f"{WHOLE.number(group['events'])} of {wording.counted(group['n'], 'patient')} ({value})"
        )

    def event(self, criterion: Criterion, *, no_go: bool = False) -> str:
        """The event whose probability a criterion is about."""
        upper = (self.endpoint.better == "higher") != no_go
        margin = self.estimand.stated(criterion.margin, unit=False)
        return f"effect\N{NO-BREAK SPACE}{'>' if upper else '<'}\N{NO-BREAK SPACE}{margin}"

    def claim(self, criterion: Criterion, *, no_go: bool = False) -> str:
        """The same in words."""
        side = "above" if (self.endpoint.better == "higher") != no_go else "below"
        return f"the {self.target_noun} is {side} {self.estimand.stated(criterion.margin)}"

    @property
    def chance_headers(self) -> list[str]:
        """One header for each success criterion."""
        return [f"P({self.event(criterion)})" for criterion in self.criteria]

    def chances(self, result: Json | Fitted, *, no_go: bool = False) -> list[Num]:
        """The probability of each criterion."""
        criteria = self.no_go if no_go else self.criteria
        values = result.get("no_go_probabilities" if no_go else "probabilities") or []
        return [chance(p, c.probability) for p, c in zip(values, criteria, strict=True)]

    def verdict(self, result: Json | Fitted) -> str:
        """A verdict in a word or two."""
        words = {
            "success": "Go" if self.no_go else "Success",
            "not_met": "Not met",
            "no_go": "No-go",
        }
        return words.get(result["verdict"]) or capitalized(result["verdict"].replace("_", " "))

    @property
    def result_header(self) -> list[str]:
        """The headers over `result_cells`."""
        return [self.target_header, *self.chance_headers, *["Verdict"] * bool(self.criteria)]

    def result_cells(self, estimate: Json, result: Json | Fitted) -> list[Cell]:
        """The estimate, the probabilities and the verdict."""
        verdict = [self.verdict(result)] if self.criteria else []
        return [self.estimand.estimate(estimate), *self.chances(result), *verdict]

    def by_scenario(
        self,
        caption: str,
        header: Sequence[str],
        cells: Callable[[Fitted], Sequence[Cell] | None],
    ) -> Table | None:
        """A table with a row for each scenario that has cells, and the primary one marked."""
        found = [(s, row) for s in self.scenarios if (row := cells(s)) is not None]
        rows = [[s.name, *row] for s, row in found]
        marked = [i for i, (s, _) in enumerate(found) if s is self.primary]
        return Table(caption, ["Scenario", *header], rows, marked=marked) if rows else None
