"""The regression of a binary, continuous or count outcome, averaged over the trial's patients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from histborrow.endpoints.count import Count
from histborrow.numerics.arrays import Array
from histborrow.plan.covariates import Regression
from histborrow.plan.priors import Prior
from histborrow.plan.schema import Analysis
from histborrow.regression import likelihoods
from histborrow.regression.fit import EFFECT, Fit, Judge, log_gamma, over_patients, sample_model
from histborrow.regression.model import Borrowing, Model, Rows
from histborrow.regression.patients import TREATMENT, Patients
from histborrow.sampling.draws import Draws
from histborrow.sampling.rule import Sampling

CONTROL_LEVEL, TREATMENT_LEVEL = "Control, link scale", "Treatment, link scale"
_EXTREME = 300.0


@dataclass(frozen=True, eq=False)
class ArmsRegression:
    """One scenario's models."""

    analysis: Analysis
    patients: Patients

    @cached_property
    def adjust(self) -> Regression:
        """The scenario's."""
        assert isinstance(self.analysis.scenario.adjust, Regression)
        return self.analysis.scenario.adjust

    @cached_property
    def model(self) -> Model:
        """As the plan states it."""
        borrowing = Borrowing.of(self.analysis.scenario, self.patients.studies)
        priors = self.analysis.baseline, self.analysis.priors.treatment
        return Model(Rows.of(self.patients), self._likelihood, borrowing, self.adjust, *priors)

    @cached_property
    def trial(self) -> Rows:
        """The patients of both arms: the population that the effect is averaged over."""
        return self.model.everyone.only(self.model.everyone.group < 0)

    @cached_property
    def judge(self) -> Judge | None:
        """The plan's rules."""
        decision = self.analysis.decision
        return Judge(decision, self.analysis.endpoint.better == "higher") if decision else None

    def _likelihood(self, rows: Rows, weights: Array) -> likelihoods.Likelihood:
        endpoint = self.analysis.endpoint
        if not isinstance(endpoint, Count):
            kind = likelihoods.Bernoulli if endpoint.type == "binary" else likelihoods.Normal
            return kind(rows.outcomes["outcome"], weights, rows.group)
        counts = rows.outcomes["events"], weights, rows.group, rows.outcomes["exposure"]
        if self.adjust.dispersion:
            return likelihoods.NegativeBinomial(*counts, self.adjust.dispersion.half_normal)
        return likelihoods.Poisson(*counts)

    def marginal(self, level: Array, beta: Array) -> Array:
        """The link of the mean outcome, were all the trial's patients at this level."""
        link = self.analysis.endpoint.link
        if link.name == "identity":
            return level  # the covariates are centred

        def mean(eta: Array) -> Array:
            if link.name == "log":
                return np.asarray(np.log(np.exp(np.clip(eta, -_EXTREME, _EXTREME)).mean(axis=1)))
            odds = np.exp(np.clip(eta, -_EXTREME, _EXTREME))
            failure = 1 / (1 + odds)
            return np.asarray(np.log((odds * failure).sum(axis=1) / failure.sum(axis=1)))

        return over_patients(mean, level, beta, self.trial.x)

    def quantities(self, model: Model, parameters: Array) -> dict[str, Array]:
        """Each arm's marginal θ, and the effect between them."""
        beta = parameters[..., model.places["coefficients"]]
        control = self.marginal(model.control_level(parameters), beta)
        if self.analysis.effect is None or not (model.rows.group == TREATMENT).any():
            return {CONTROL_LEVEL: control}
        treated = self.marginal(parameters[..., model.places["treatment"].start], beta)
        effect = self.analysis.effect.between(treated, control)
        return {EFFECT: effect, CONTROL_LEVEL: control, TREATMENT_LEVEL: treated}

    def effect(self, draws: Draws) -> Array:
        """On its own scale."""
        assert self.analysis.effect
        return self.analysis.effect.natural(draws.quantities[EFFECT])

    def fit(self, model: Model, settings: Sampling, stream: int, *, judged: bool = True) -> Fit:
        """If `judged`, it is sampled further where the verdict is in doubt."""
        effect = self.analysis.effect
        doubt = self.judge.doubt(effect.natural) if self.judge and effect and judged else None
        return sample_model(
            model, lambda found: self.quantities(model, found), settings, stream, doubt
        )


def prior_levels(prior: Prior, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draws of θ from a conjugate prior."""
    if prior.normal:
        return rng.normal(*prior.normal, size=shape)
    if prior.beta:
        first, second = (log_gamma(np.full(shape, a), rng) for a in prior.beta)
        return np.asarray(first - second)
    assert prior.gamma
    return np.asarray(log_gamma(np.full(shape, prior.gamma[0]), rng) - np.log(prior.gamma[1]))
