"""Fitting the commensurate and MAP models, and turning their draws into priors and posteriors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from histborrow.files import Json
from histborrow.joint import conjugate, sensitivity
from histborrow.joint.belief import Belief, Dose
from histborrow.joint.cells import MARGINS
from histborrow.joint.components import Points
from histborrow.joint.data import DoseData
from histborrow.joint.hierarchy import Hierarchy, State, Variant, modelled_doses
from histborrow.joint.methods import Hierarchical
from histborrow.joint.plan import Analysis
from histborrow.joint.rule import Judgement, Rule
from histborrow.numerics.arrays import Array
from histborrow.plan.priors import TauDistribution
from histborrow.sampling.draws import Draws, mean_and_error, summarize
from histborrow.sampling.rule import CHAINS, ERRORS
from histborrow.sampling.sampler import Target, sample

TAUS = (0.05, 0.25, 0.5, 0.8, 1.2, 2.0)
VAGUE_WEIGHTS = (0.0, 0.05, 0.2, 0.5, 0.8, 1.0)
MOST_LEFT_OUT = 10  # studies; each costs a variant as large as the model
_SIDE_DRAWS = 4000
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


class SampledFit:
    """One run for the posterior, and one for the prior and the sensitivity analyses together."""

    def __init__(self, analysis: Analysis, data: DoseData) -> None:
        assert isinstance(analysis.scenario, Hierarchical)
        self._analysis, self._data, self._scenario = analysis, data, analysis.scenario

    def _run(
        self, data: DoseData, variants: Sequence[Variant], stream: int, draws: int | None = None
    ) -> tuple[Draws, list[Chains]]:
        """Stream 0, with the plan's draws, is the one that a verdict rests on."""
        analysis, settings = self._analysis, self._analysis.sampling
        assert settings
        model = Hierarchy(analysis, data, variants)

        def chains(positions: Array, index: int = 0) -> Chains:
            return Chains(analysis, data, model, positions, index)

        found = sample(
            Target(model.log_density, model.start, lambda at: chains(at).monitored()),
            settings.model_copy(update={"draws": draws or settings.draws}),
            stream,
            lambda d: not stream and variants[0].observed and chains(d.positions).undecided(),
        )
        return found, [chains(found.positions, index) for index in range(len(variants))]

    @cached_property
    def _main(self) -> tuple[Draws, list[Chains]]:
        return self._run(self._data, [Variant(observed=self._analysis.stage != "design")], 0)

    @cached_property
    def _side(self) -> dict[Variant, Chains]:
        if self._analysis.stage == "design":
            return {Variant(observed=False): self.chains}
        studies = list(sensitivity.without_each(self._data))
        variants = [
            Variant(observed=False),
            *(Variant(tau=tau) for tau in TAUS),
            *(Variant(vague_weight=v) for v in VAGUE_WEIGHTS if self._scenario.robust),
            *(Variant(without=study) for study in studies if len(studies) <= MOST_LEFT_OUT),
        ]
        return dict(zip(variants, self._run(self._data, variants, 1, _SIDE_DRAWS)[1], strict=True))

    @property
    def chains(self) -> Chains:
        """Of the posterior, or at the design stage of the prior."""
        return self._main[1][0]

    @cached_property
    def _prior(self) -> Belief:
        assert self._analysis.sampling
        generator = np.random.default_rng(self._analysis.sampling.seed)
        return self._side[Variant(observed=False)].prior(generator)

    def prior(self) -> Belief:
        return self._prior

    def priors_near(self, counts: Array) -> Iterator[Belief]:
        yield self._prior.thinned(counts, _SIDE_DRAWS)
        # Few of the prior's draws lie so far out, so the sampler is sent there.
        data = self._data.observing(counts)
        for stream, draws in enumerate((_SIDE_DRAWS, 5 * _SIDE_DRAWS), 2):
            yield self._run(data, [Variant()], stream, draws)[1][0].unobserved()

    def posterior(self) -> Belief:
        return self.chains.posterior

    def hyperparameters(self) -> Json:
        if not isinstance(self._scenario.tau, TauDistribution):
            return {}
        runs = {"prior_tau": self._side[Variant(observed=False)], "tau": self.chains}
        return {key: summarize(run.state.tau, self._analysis.level) for key, run in runs.items()}

    def sampling(self) -> Json:
        found: Json = {"sampler": self._main[0].diagnostics()}
        if self._analysis.stage != "design":
            found["undecided"] = self.chains.undecided()
            found["monte_carlo_error"] = {
                label: dict(zip(("p_toxic", "p_futile", "utility"), errors, strict=True))
                for label, errors in zip(
                    self._data.labels, self.chains.errors.T.tolist(), strict=True
                )
            }
        return found

    def curves(self) -> dict[str, Json]:
        """Results are interpolated between the values that were sampled."""
        rule, data, curves = Rule(self._analysis), self._data, {}
        for parameter in ("vague_weight", "tau"):
            fits = {
                getattr(v, parameter): c
                for v, c in self._side.items()
                if getattr(v, parameter) is not None
            }
            if fits:
                means = [chains.posterior.expected(rule.quantities) for chains in fits.values()]
                curves[parameter] = sensitivity.interpolated(
                    rule, np.array([*fits]), np.array(means), data
                )
        return curves

    def left_out(self) -> dict[str, Judgement]:
        return {v.without: chains.judgement() for v, chains in self._side.items() if v.without}
