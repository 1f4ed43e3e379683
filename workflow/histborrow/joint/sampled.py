"""Fitting the commensurate and MAP models, and turning their draws into priors and posteriors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from histborrow.files import Json
from histborrow.joint import conjugate, sensitivity
from histborrow.joint.belief import Belief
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
_NODES, _WITHIN_NODE, _LARGEST_PRIOR = 2000, 16, 3


class Chains:
    """Draws of one variant."""

    def __init__(
        self, analysis: Analysis, data: DoseData, model: Hierarchy, positions: Array, index: int
    ) -> None:
        self._analysis, self._data, self._model = analysis, data, model
        self._variant, self._which = model.variants[index], slice(index, index + 1)
        lines = positions[..., index * model.size : (index + 1) * model.size]
        self.state: State = model.state(lines.reshape(-1, model.size), self._which)

    @cached_property
    def posterior(self) -> Belief:
        """Each draw is a node. A dose that the model leaves out is exact."""
        model, counts, scenario = self._model, self._data.counts, self._model.scenario
        if self._variant.vague_weight is not None:
            scenario = sensitivity.with_vague_weight(scenario, self._variant.vague_weight)
        log_cells = model.link(self.state.coefficients[:, :, -1:])[0]
        points = {i: Points(log_cells[:, k]) for k, i in enumerate(model.modelled.tolist())}
        # Without its only study, a dose has no history, and so borrows nothing.
        rest = sensitivity.without_each(self._data).get(self._variant.without or "", self._data)
        points = {i: points[i] for i in modelled_doses(model.scenario, rest)}
        baseline = conjugate.dirichlet(self._analysis.priors.cells)
        doses = [
            conjugate.robustified(points.get(index, baseline), scenario.robust).given(table)[1]
            for index, table in enumerate(counts)
        ]
        return Belief(np.full(len(log_cells), 1 / len(log_cells)), doses)

    def prior(self, nodes: int, generator: np.random.Generator) -> Belief:
        """From a variant that has not seen the trial: new deviations about draws of the centre."""
        model, state = self._model, self.state
        # Under curves one deviation serves all doses, so each has to be a node of its own.
        nodes, within = (4 * nodes, 1) if model.scenario.dose_response else (nodes, _WITHIN_NODE)
        index = np.linspace(0, len(state.tau), nodes, endpoint=False).astype(int)
        centres = state.coefficients[index, :, :1]
        factors = (state.tau[:, None, None] * state.factor)[index, None]
        standard = generator.standard_normal((nodes, centres.shape[1], within, centres.shape[-1]))
        log_cells = model.link(centres + standard @ factors.swapaxes(-1, -2))[0]
        points = {i: Points(log_cells[:, k]) for k, i in enumerate(model.modelled.tolist())}
        baseline = conjugate.dirichlet(self._analysis.priors.cells)
        doses = [
            conjugate.robustified(points.get(index, baseline), model.scenario.robust)
            for index in range(len(self._data.doses))
        ]
        return Belief(np.full(nodes, 1 / nodes), doses)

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


class SampledFit:
    """One run for the posterior, and one for the prior and the sensitivity analyses together."""

    def __init__(self, analysis: Analysis, data: DoseData) -> None:
        assert isinstance(analysis.scenario, Hierarchical)
        self._analysis, self._data, self._scenario = analysis, data, analysis.scenario

    def _run(self, variants: Sequence[Variant], *, main: bool) -> tuple[Draws, list[Chains]]:
        analysis, data, settings = self._analysis, self._data, self._analysis.sampling
        assert settings
        model = Hierarchy(analysis, data, variants)

        def chains(positions: Array, index: int = 0) -> Chains:
            return Chains(analysis, data, model, positions, index)

        draws = sample(
            Target(model.log_density, model.start, lambda at: chains(at).monitored()),
            settings if main else settings.model_copy(update={"draws": _SIDE_DRAWS}),
            stream=int(not main),
            undecided=lambda d: variants[0].observed and chains(d.positions).undecided(),
        )
        return draws, [chains(draws.positions, index) for index in range(len(variants))]

    @cached_property
    def _main(self) -> tuple[Draws, list[Chains]]:
        return self._run([Variant(observed=self._analysis.stage != "design")], main=True)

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
        return dict(zip(variants, self._run(variants, main=False)[1], strict=True))

    @property
    def chains(self) -> Chains:
        """Of the posterior, or at the design stage of the prior."""
        return self._main[1][0]

    def prior(self, size: int = 0) -> Belief | None:
        if size > _LARGEST_PRIOR:
            return None
        assert self._analysis.sampling
        generator = np.random.default_rng([self._analysis.sampling.seed, size])
        return self._side[Variant(observed=False)].prior(_NODES * 4**size, generator)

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
