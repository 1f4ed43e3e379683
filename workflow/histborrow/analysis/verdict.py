"""The plan's rules, applied to posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from histborrow.analysis.comparison import Comparison
from histborrow.files import Json
from histborrow.numerics.arrays import Array
from histborrow.plan.decision import Criterion
from histborrow.plan.schema import Specification

# Small tables give exact ties (3/3 against 0/2 gives 0.95), and a tie does not exceed a threshold.
# A probability this close to its threshold is taken for one, so that rounding cannot decide.
TIE = 1e-8


@dataclass(frozen=True)
class Rule:
    """Criteria that must all hold, on the upper or the lower tail of the effect."""

    criteria: Sequence[Criterion]
    upper: bool

    def probabilities(self, comparison: Comparison) -> Array:
        """One line for each member, with one probability for each criterion."""
        below = np.column_stack([comparison.below(c.margin) for c in self.criteria])
        return 1 - below if self.upper else below

    def surplus(self, probabilities: Array) -> Array:
        """By how much the weakest criterion holds; the rule is met where this is positive."""
        thresholds = np.array([criterion.probability for criterion in self.criteria])
        return np.asarray((probabilities - thresholds).min(axis=1) - TIE)


@dataclass(frozen=True)
class Rules:
    """The success rule, and the no-go rule if there is one."""

    success: Rule
    no_go: Rule | None

    @classmethod
    def of(cls, spec: Specification) -> "Rules | None":
        """The plan's rules."""
        if spec.decision is None:
            return None
        upper = spec.endpoint.better == "higher"
        no_go = Rule(spec.decision.no_go, not upper) if spec.decision.no_go else None
        return cls(Rule(spec.decision.success, upper), no_go)

    def judge(self, comparison: Comparison) -> list[Json]:
        """The probabilities and the verdict of each member."""
        probabilities = self.success.probabilities(comparison)
        outcomes: list[Json] = [
            {"probabilities": line, "success": met, "verdict": "success" if met else "not_met"}
            for line, met in zip(
                probabilities.tolist(), (self.success.surplus(probabilities) > 0).tolist(), strict=True
            )
        ]
        if self.no_go:
            against = self.no_go.probabilities(comparison)
            for outcome, line, stop in zip(outcomes, against, self.no_go.surplus(against) > 0, strict=True):
                outcome |= {"no_go_probabilities": line.tolist(), "no_go": bool(stop)}
                if not outcome["success"]:
                    outcome["verdict"] = "no_go" if stop else "consider"
        return outcomes
