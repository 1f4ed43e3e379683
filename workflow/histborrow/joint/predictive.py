"""Where an observed table lies among those that a distribution of the cells predicts."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from histborrow.distributions.summary import interval_levels
from histborrow.files import Json
from histborrow.joint.belief import Belief
from histborrow.joint.cells import MARGINS
from histborrow.joint.components import Components, Points
from histborrow.joint.split import Split
from histborrow.numerics.arrays import Array

MOST_ENUMERATED = 200  # patients, who can fill 1.4 million tables
SIMULATED = 40_000
_MOST_TERMS = 3_000_000  # draws times the square of the patients
_TIE = 1e-9


class Prediction:
    """The `tables` of n patients at one dose, and their `chances`: all, or a simulated sample."""

    def __init__(self, belief: Belief, index: int, n: int, seed: int) -> None:
        generator = np.random.default_rng([seed, index])
        alone = Belief(belief.weights, [belief.doses[index]])
        self.n, self._sampled, parts = n, alone.at(0).sampled, alone.at(0).parts
        if n > MOST_ENUMERATED:
            self.tables: Array = generator.multinomial(n, alone.draw(generator, SIMULATED)[:, 0])
            self.chances: Array = np.full(SIMULATED, 1 / SIMULATED)
            return
        if self._sampled:
            count = min(max(_MOST_TERMS // n**2, 2000), SIMULATED)
            cells = np.maximum(alone.draw(generator, count), 1e-300)
            parts = [(np.full(count, 1 / count), Points(np.log(cells)))]
        self.tables, self.chances = _all_tables(n, parts)

    def limits(self, level: float) -> Json:
        """Of the number of patients with each outcome, and the mean of each cell."""
        found: Json = {"n": self.n, "expected": (self.chances @ self.tables).tolist()}
        for outcome, margin in MARGINS.items():
            counts, levels = self.tables @ margin, interval_levels(level)
            ends = np.quantile(counts, levels, weights=self.chances, method="inverted_cdf")
            found[outcome] = dict(zip(("median", "lower", "upper"), ends.tolist(), strict=True))
        return found

    def check(self, table: Array) -> Json:
        """Box's tail probability: that of all tables that are no more probable than this one."""
        if self.n > MOST_ENUMERATED:
            return {"p": _further_out(self.tables, table), "simulated": True}
        own = self.chances[(self.tables == table).all(axis=1)][0]
        p = float(self.chances[self.chances <= own * (1 + _TIE)].sum())
        return {"p": min(p, 1.0), "simulated": self._sampled}


def _further_out(tables: Array, table: Array) -> float:
    """The share of simulated tables that are as far from their mean, by Mahalanobis distance."""
    departures = np.vstack([table, tables]) - tables.mean(axis=0)
    metric = np.linalg.pinv(np.cov(np.vstack([table, tables]).T), rcond=1e-12, hermitian=True)
    distances = np.einsum("ti,ij,tj->t", departures, metric, departures)
    return float((distances >= distances[0] * (1 - _TIE)).mean())


def _all_tables(n: int, parts: Sequence[tuple[Array, Components]]) -> tuple[Array, Array]:
    """Every table of n patients, in order, and its probability."""
    total: Array = np.zeros(())
    for weights, part in parts:
        tables, chances = map(np.concatenate, zip(*_by_margin(n, weights, part), strict=True))
        order = np.argsort(tables @ (n + 1.0) ** np.arange(4))
        total = total + chances[order]
    return tables[order], total


def _by_margin(n: int, weights: Array, part: Components) -> Iterator[tuple[Array, Array]]:
    """Given one margin, the two halves of a table are independent in every component.

    So the tables that share that margin take one product of matrices.
    """
    pairs = part.pairs if isinstance(part, Split) else np.arange(4).reshape(2, 2)
    for k in range(n + 1):
        halves, factors, corner = [], [], 0.0
        for pair, size in zip(pairs, (n - k, k), strict=True):
            half = np.zeros((size + 1, 4))
            half[:, pair] = np.column_stack([np.arange(size, -1, -1), np.arange(size + 1)])
            logs = part.log_evidence(half) - scipy.special.gammaln(half + 1).sum(axis=1)[:, None]
            top = logs.max(axis=0)
            halves.append(half)
            factors.append(np.exp(logs - top))
            corner = corner + top - part.log_evidence(half[0])
        scale = (
            part.log_evidence(halves[0][0] + halves[1][0]) + corner + scipy.special.gammaln(n + 1)
        )
        chances = (factors[0] * (weights * np.exp(scale))) @ factors[1].T
        yield (halves[0][:, None] + halves[1]).reshape(-1, 4), chances.ravel()
