"""Draws of a hierarchical model, as a prior or as a posterior."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from histborrow.joint import conjugate, sensitivity
from histborrow.joint.belief import Belief, Dose
from histborrow.joint.cells import MARGINS
from histborrow.joint.components import Points
from histborrow.joint.data import DoseData
from histborrow.joint.hierarchy import Hierarchy, State, modelled_doses
from histborrow.joint.plan import Analysis
from histborrow.joint.rule import Judgement, Rule
from histborrow.numerics.arrays import Array
from histborrow.sampling.draws import mean_and_error
from histborrow.sampling.rule import CHAINS, ERRORS

_PRIOR_POINTS = 48_000


class Chains:
    """Draws of one variant."""

    def __init__(
        self, analysis: Analysis, data: DoseData, model: Hierarchy, positions: Array, index: int
    ) -> None:
        self._analysis, self._data, self._model = analysis, data, model
        self._variant, self._which = model.variants[index], slice(index, index + 1)
        lines = positions[..., index * model.size : (index + 1) * model.size]
        self.state: State = model.state(lines.reshape(-1, model.size), self._which)
        self.correlation = tuple(model.correlation(lines).mean(axis=(0, 1)).tolist())

    def _doses(self, coefficients: Array, borrowing: Array) -> list[Dose]:
        """Each dose's prior. One that does not borrow has the baseline, exactly."""
        model, scenario = self._model, self._model.scenario
        if self._variant.vague_weight is not None:
            scenario = sensitivity.with_vague_weight(scenario, self._variant.vague_weight)
        log_cells = dict(
            zip(model.modelled, model.link(coefficients)[0].swapaxes(0, 1), strict=False)
        )
        baseline = conjugate.dirichlet(self._analysis.priors.cells)
        return [
            conjugate.robustified(
                Points(log_cells[i]) if i in borrowing else baseline, scenario.robust
            )
            for i in range(len(self._data.doses))
        ]

    @cached_property
    def posterior(self) -> Belief:
        """Each draw is a node."""
        rest = sensitivity.without_each(self._data).get(self._variant.without or "", self._data)
        borrowing, count = modelled_doses(self._model.scenario, rest), len(self.state.tau)
        doses = zip(
            self._doses(self.state.coefficients[:, :, -1:], borrowing),
            self._data.counts,
            strict=True,
        )
        return Belief(np.full(count, 1 / count), [dose.given(table)[1] for dose, table in doses])

    def prior(self, generator: np.random.Generator) -> Belief:
        """From a variant that has not seen the trial: new deviations about draws of the centre."""
        model, state, points = self._model, self.state, _PRIOR_POINTS
        if model.scenario.dose_response:
            # One deviation serves all doses, so each has to be a node of its own.
            index, weights = (
                np.arange(points)[:, None] % len(state.tau),
                np.full(points, 1 / points),
            )
        else:
            index, weights = _strata(state, points)
        centres = state.coefficients[:, :, 0][index].swapaxes(1, 2)
        factors = (state.tau[:, None, None] * state.factor)[index][:, None]
        standard = generator.standard_normal(centres.shape)
        coefficients = centres + np.vecdot(factors, standard[..., None, :])
        return Belief(weights, self._doses(coefficients, model.modelled))

    def unobserved(self) -> Belief:
        """The prior, on the posterior's draws: each is weighted by one over its likelihood."""
        doses = self._doses(self.state.coefficients[:, :, -1:], self._model.modelled)
        evidence = sum(d.given(table)[0] for d, table in zip(doses, self._data.counts, strict=True))
        return Belief(scipy.special.softmax(-np.asarray(evidence)), doses)

    def monitored(self) -> dict[str, Array]:
        """Tau, and the trial's margins under the informative part, by chain and draw."""
        cells = np.exp(self._model.link(self.state.coefficients[:, :, -1:])[0][:, :, 0])
        found = {"τ": self.state.tau} if np.ptp(self.state.tau) else {}
        for outcome in ("toxicity", "efficacy"):
            for k, index in enumerate(self._model.modelled):
                name = f"{outcome.capitalize()} at dose {self._data.labels[index]}"
                name += ", informative part" * bool(self._model.scenario.robust)
                found[name] = cells[:, k] @ MARGINS[outcome]
        return {name: values.reshape(CHAINS, -1) for name, values in found.items()}

    def judgement(self) -> Judgement:
        """Of the observed trial."""
        return Rule(self._analysis).judge(self.posterior, self._data.counts)

    @cached_property
    def _by_draw(self) -> Array:
        """The rule's quantities, by quantity, dose, chain and draw."""
        belief, rule = self.posterior, Rule(self._analysis)
        found = [
            np.broadcast_to(d.expected(rule.quantities), (3, len(belief.weights)))
            for d in belief.doses
        ]
        return np.stack(found, axis=1).reshape(3, len(found), CHAINS, -1)

    @cached_property
    def errors(self) -> Array:
        """The Monte Carlo errors of the rule's quantities, by quantity and dose."""
        return np.array([[mean_and_error(values)[1] for values in line] for line in self._by_draw])

    def undecided(self) -> bool:
        """Whether Monte Carlo error could change which doses are admissible or selected."""
        found, (toxic, futile, _) = self.judgement(), ERRORS * self.errors
        lenient, strict = (
            replace(found, p_toxic=found.p_toxic + s * toxic, p_futile=found.p_futile + s * futile)
            for s in (-1, 1)
        )
        if (lenient.admissible != strict.admissible).any():
            return True
        utility = self._by_draw[2]
        gaps = (
            mean_and_error(utility[found.selected] - utility[i])
            for i in np.flatnonzero(found.eligible)
        )
        return any(abs(gap) < ERRORS * error for gap, error in gaps)


def _strata(state: State, points: int) -> tuple[Array, Array]:
    """A line of draws for each narrow range of tau and octant of R, and each line's probability.

    Doses are independent given tau and R. Taking them so within a stratum lets each dose's draws
    be reweighted apart, where the product of all doses' weights would fall on a few.
    """
    ranks = state.tau.argsort().argsort()
    steps = np.floor(2.5 * scipy.special.ndtri((ranks + 0.5) / len(ranks))) * (
        np.ptp(state.tau) > 0
    )
    correlations = np.broadcast_to(state.factor[..., [1, 2, 2], [0, 0, 1]], (len(ranks), 3))
    keys = 8 * steps + (correlations > np.median(correlations, axis=0)) @ [1, 2, 4]
    members = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    turns = np.arange(points // len(members))
    lines = [draws[turns * len(draws) // len(turns)] for draws in members]
    return np.array(lines), np.array([len(draws) for draws in members]) / len(ranks)
