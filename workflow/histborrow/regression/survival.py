"""Piecewise exponential regression, with survival averaged over the trial's patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from histborrow.numerics.arrays import Array
from histborrow.plan.priors import Prior
from histborrow.regression.fit import EFFECT, Fit, Judge, in_blocks, log_gamma, sample_model
from histborrow.regression.likelihoods import PiecewiseExponential
from histborrow.regression.model import Borrowing, Model, Rows
from histborrow.regression.patients import TREATMENT, Patients
from histborrow.sampling.rule import Sampling

CONDITIONAL, CUMULATIVE = "Conditional log hazard ratio", "Control survival at the horizon"
_HAZARDS = 1_000_000  # their stream of random numbers


@dataclass(frozen=True, eq=False)
class SurvivalRegression:
    """`patients` has the outcomes `time` and `event`. `control` is each hazard's gamma prior.

    Averaged over patients, hazards are no longer proportional. The marginal hazard ratio is that
    of the two averaged curves' cumulative hazards at `horizon`.
    """

    scenario: Any
    patients: Patients
    cutpoints: Sequence[float]
    control: Prior
    effect: Prior | None
    horizon: float
    judge: Judge | None
    seed: int

    @cached_property
    def model(self) -> Model:
        """As the plan states it."""
        borrowing = Borrowing.of(self.scenario, self.patients.studies)
        rows, adjust = Rows.of(self.patients), self.scenario.adjust
        return Model(rows, self._likelihood, borrowing, adjust, self.control, self.effect)

    @cached_property
    def trial(self) -> Rows:
        """The patients of both arms."""
        return self.model.everyone.only(self.model.everyone.group < 0)

    def exposure(self, times: Array) -> Array:
        """How much of each time falls in each interval."""
        edges = np.array([0, *self.cutpoints, np.inf])
        return np.asarray(np.clip(times[:, None] - edges[:-1], 0, np.diff(edges)))

    def _likelihood(self, rows: Rows, weights: Array) -> PiecewiseExponential:
        assert self.control.gamma
        times = rows.outcomes["time"]
        last = np.searchsorted(self.cutpoints, times)  # intervals are closed on the right
        return PiecewiseExponential(
            rows.outcomes["event"],
            weights,
            rows.group,
            self.exposure(times),
            last,
            self.control.gamma,
        )

    def log_hazards(self, model: Model, parameters: Array) -> Array:
        """Of a control with the trial's mean covariates, drawn once for each of `parameters`."""
        likelihood = model.likelihood
        assert isinstance(likelihood, PiecewiseExponential)
        rates = in_blocks(
            lambda block: likelihood.rates(block @ model.design.T), parameters, len(model.design)
        )
        rng = np.random.default_rng([self.seed, _HAZARDS])
        standard = log_gamma(np.broadcast_to(likelihood.shapes, rates.shape), rng)
        return np.asarray(standard - np.log(rates) + model.control_level(parameters)[..., None])

    def cumulative_hazard(self, log_hazards: Array, beta: Array, times: Array) -> Array:
        """Minus the log of survival averaged over the trial's patients, at each of `times`."""
        baseline = np.exp(np.clip(log_hazards, -300, 300)) @ self.exposure(times).T

        def averaged(block: Array) -> Array:
            own = (
                block[:, : len(times), None]
                * np.exp(block[:, len(times) :] @ self.trial.x.T)[:, None]
            )
            least = own.min(axis=2, keepdims=True)  # so that neither end loses its digits
            return np.asarray(least[..., 0] - np.log1p(np.expm1(least - own).mean(axis=2)))

        return in_blocks(
            averaged, np.concatenate([baseline, beta], axis=-1), len(times) * len(self.trial.x)
        )

    def quantities(self, model: Model, parameters: Array) -> dict[str, Array]:
        """The marginal and the conditional log hazard ratio, and the controls' survival."""
        hazards, beta = (
            self.log_hazards(model, parameters),
            parameters[..., model.places["coefficients"]],
        )
        horizon = np.array([self.horizon])
        control = self.cumulative_hazard(hazards, beta, horizon)[..., 0]
        if not (model.rows.group == TREATMENT).any():
            return {CUMULATIVE: np.exp(-control)}
        ratio = parameters[..., model.places["treatment"]]
        treated = self.cumulative_hazard(hazards + ratio, beta, horizon)[..., 0]
        return {
            EFFECT: np.log(treated / control),
            CONDITIONAL: ratio[..., 0],
            CUMULATIVE: np.exp(-control),
        }

    def fit(self, model: Model, settings: Sampling, stream: int, *, judged: bool = True) -> Fit:
        """If `judged`, it is sampled further where the verdict is in doubt."""
        doubt = self.judge.doubt(np.exp) if self.judge and judged else None
        return sample_model(
            model, lambda found: self.quantities(model, found), settings, stream, doubt
        )
