"""What results.json holds for a scenario that adjusts by regression."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from histborrow.analysis.sensitivity import tau_values
from histborrow.analysis.trial import Trial
from histborrow.design.operating import operating_characteristics
from histborrow.distributions.links import Link
from histborrow.files import Json
from histborrow.numerics.arrays import Array, exp
from histborrow.plan.priors import TauDistribution
from histborrow.regression import sensitivity
from histborrow.regression.arms import CONTROL_LEVEL, TREATMENT_LEVEL, ArmsRegression, prior_levels
from histborrow.regression.densities import as_curve, density
from histborrow.regression.fit import EFFECT, TAU, Fit, without_moments
from histborrow.regression.model import Model
from histborrow.regression.patients import CONTROL, TREATMENT, Patients
from histborrow.regression.replicates import Belief, Replicates
from histborrow.sampling.draws import Draws, summarize
from histborrow.sampling.rule import CHAINS, Sampling

_MAIN, _ALONE, _PRIOR, _SIMULATION = range(4)  # streams of random numbers


def fit_regression(trial: Trial, rows: Json) -> Json:
    """`trial` is the scenario unadjusted, from which only operating characteristics come."""
    assert trial.analysis.sampling
    patients = Patients.model_validate(rows)
    fits = Adjusted(trial, ArmsRegression(trial.analysis, patients), trial.analysis.sampling)
    result = fits.posterior(fits.main.draws) | {"sampler": fits.main.draws.diagnostics()}
    result |= {"method": trial.scenario.method, "studies": trial.history.labels}
    for section in (_before, _adjustment, _sizes, _predictions, _sensitivity, _curves):
        result |= section(fits)
    if fits.alone:
        result["without_borrowing"] = fits.posterior(fits.alone.draws)
    return result | operating_characteristics(trial)


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The scenario's fits, each sampled when first needed."""

    trial: Trial
    regression: ArmsRegression
    settings: Sampling

    @cached_property
    def rng(self) -> np.random.Generator:
        """For what can be drawn directly."""
        return np.random.default_rng([self.settings.seed, _SIMULATION])

    @cached_property
    def main(self) -> Fit:
        """The scenario itself."""
        return self.regression.fit(self.regression.model, self.settings, _MAIN)

    @cached_property
    def alone(self) -> Fit | None:
        """The same regression without borrowing, if the trial has controls."""
        if self.trial.data.control is None:
            return None
        if not len(self.regression.model.studies):
            return self.main
        return self.regression.fit(self.regression.model.borrowing_nothing(), self.settings, _ALONE)

    @cached_property
    def history(self) -> Fit | None:
        """Before any of the trial's outcomes, if the history has any weight."""
        model = replace(self.regression.model, with_trial=False)
        if not len(model.studies):
            return None
        return self.regression.fit(model, self.settings, _PRIOR, judged=False)

    @cached_property
    def prior(self) -> Belief:
        """For the trial's controls."""
        if self.history:
            return self.belief(self.history, CONTROL)
        adjust, shape = self.regression.adjust, (CHAINS, self.settings.draws // CHAINS)
        beta = self.rng.normal(
            *adjust.coefficients.normal, (*shape, self.regression.trial.x.shape[1])
        )
        k = adjust.dispersion.half_normal if adjust.dispersion else 0.0
        level = prior_levels(self.trial.analysis.baseline, shape, self.rng)
        return Belief(level, beta, k * np.abs(self.rng.normal(size=shape)))

    @cached_property
    def prior_control(self) -> Array:
        """The marginal θ under that prior."""
        return self.regression.marginal(self.prior.level, self.prior.beta)

    @cached_property
    def prior_effect(self) -> Array:
        """The working effect that the priors induce."""
        assert self.trial.effect and self.trial.analysis.priors.treatment
        level = prior_levels(self.trial.analysis.priors.treatment, self.prior.level.shape, self.rng)
        treated = self.regression.marginal(level, self.prior.beta)
        return self.trial.effect.between(treated, self.prior_control)

    def belief(self, fit: Fit, arm: int) -> Belief:
        """A fit's draws for one arm."""
        treated = arm == TREATMENT
        level = fit.of("treatment")[..., 0] if treated else fit.model.control_level(fit.parameters)
        return Belief(level, fit.of("coefficients"), np.exp(fit.of("own")[..., :1]).sum(axis=-1))

    def summary(self, theta: Array, *, observed: bool) -> Json:
        """Of an arm. Without its own data, a tail may be too heavy for a mean or an SD."""
        link, tau = self.trial.link, self.regression.model.borrowing.tau
        heavy = isinstance(tau, TauDistribution) and not tau.half_normal
        light = observed or link.name == "logit" or (link.name == "identity" and not heavy)
        return (summarize if light else without_moments)(
            link.natural(theta), self.trial.analysis.level
        )

    def effect_summary(self, working: Array, *, observed: bool) -> Json:
        """A ratio's moments are never claimed."""
        assert self.trial.effect
        light = not self.trial.effect.is_ratio and (observed or self.trial.link.name == "logit")
        values = self.trial.effect.natural(working)
        return (summarize if light else without_moments)(values, self.trial.analysis.level)

    def posterior(self, draws: Draws) -> Json:
        """The arms, the effect and the verdict."""
        found, observed = draws.quantities, self.trial.data.control is not None
        result = {"control": self.summary(found[CONTROL_LEVEL], observed=observed)}
        if self.trial.effect:
            result["treatment"] = self.summary(found[TREATMENT_LEVEL], observed=True)
            result["effect"] = self.effect_summary(found[EFFECT], observed=observed)
        judge = self.regression.judge
        return result | (judge.verdict(self.regression.effect(draws)) if judge else {})


def _before(fits: Adjusted) -> Json:
    result: Json = {"prior": fits.summary(fits.prior_control, observed=False)}
    if fits.history and TAU in fits.history.draws.quantities:
        for key, fit in (("tau_prior", fits.history), ("tau", fits.main)):
            result[key] = without_moments(fit.draws.quantities[TAU], fits.trial.analysis.level)
    if effect := fits.trial.effect:
        result["prior_effect"] = fits.effect_summary(fits.prior_effect, observed=False)
        if judge := fits.regression.judge:
            found = judge.verdict(effect.natural(fits.prior_effect))
            result["prior_probabilities"] = found["probabilities"]
    return result


def _adjustment(fits: Adjusted) -> Json:
    """The conditional effect, the coefficients, and the plan's further questions."""
    main, trial, level = fits.main, fits.trial, fits.trial.analysis.level
    ratios = trial.link.name != "identity"
    reported = fits.regression.patients.coefficients
    result: Json = {
        "coefficients": main.coefficients(reported, level, ratios=ratios),
        "queries": [],
    }
    values = {"control": trial.link.natural(main.draws.quantities[CONTROL_LEVEL])}
    if trial.effect:
        difference = fits.belief(main, TREATMENT).level - fits.belief(main, CONTROL).level
        result["conditional_effect"] = without_moments(
            exp(difference) if ratios else difference, level
        )
        values["treatment"] = trial.link.natural(main.draws.quantities[TREATMENT_LEVEL])
        values["effect"] = fits.regression.effect(main.draws)
    if fits.regression.adjust.dispersion:
        result["dispersion"] = summarize(np.asarray(fits.belief(main, CONTROL).dispersion), level)
    for query in trial.analysis.queries:
        below = float((values[query.of] <= query.value).mean())
        result["queries"].append(below if query.above is None else 1 - below)
    return result


def _sizes(fits: Adjusted) -> Json:
    """The measures that need the prior's curvature cannot be had from draws."""
    trial, endpoint = fits.trial, fits.trial.endpoint
    prior, unit = (
        fits.summary(fits.prior_control, observed=False),
        endpoint.unit_variance(trial.data.historical),
    )
    ess = dict.fromkeys(["moment", "elir", "morita", "borrowed"]) | {
        "unit": endpoint.ess_unit,
        "borrowed_unit": endpoint.patients_unit,
        "nominal": trial.scenario.nominal_size(trial.history),
    }
    if unit and prior["sd"]:
        ess["moment"] = unit * endpoint.conjugate_size(prior["mean"], prior["sd"] ** 2)
    if fits.alone and trial.data.control:
        alone, with_history = (
            trial.link.natural(fit.draws.quantities[CONTROL_LEVEL]).var()
            for fit in (fits.alone, fits.main)
        )
        ess["borrowed"] = float(trial.data.control.n * (alone / with_history - 1))
    return {"ess": ess}


def _predictions(fits: Adjusted) -> Json:
    """Conflict, the checks of each arm, and a future control group, all given the covariates."""
    trial, level, everyone = fits.trial, fits.trial.analysis.level, fits.regression.trial
    result: Json = {"predictive": {}, "conflict": {"p": None}}
    arms = {
        "control": (CONTROL, trial.data.control),
        "treatment": (TREATMENT, trial.data.treatment),
    }
    for name, (code, group) in arms.items():
        if group is None:
            continue
        rows, belief = everyone.only(everyone.group == code), fits.belief(fits.main, code)
        residuals = rows.outcomes.get("outcome", 0.0) - rows.x @ belief.beta.mean(axis=(0, 1))
        arm = Replicates(
            trial.analysis.endpoint.type, rows, float(residuals.std(ddof=group.n > 1)), fits.rng
        )
        size, again = {"n": group.n, "exposure": group.exposure}, arm.again(belief)
        result["predictive"][name] = (
            size | arm.interval(again, level) | {"p": arm.tail_probability(again)}
        )
        if "prior" in result["predictive"]:
            continue
        predicted, n = arm.again(fits.prior), (trial.analysis.prediction or group).n
        future = arm.future(fits.belief(fits.main, CONTROL), everyone, n)
        future_size = {"n": n, "exposure": trial.endpoint.resized(group, n).exposure}
        result["predictive"]["prior"] = size | arm.interval(predicted, level)
        result["predictive"]["future_control"] = future_size | arm.interval(future, level)
        if code == CONTROL:
            result["conflict"] = {"p": arm.tail_probability(predicted)}
            result["outcomes"] = arm.histogram(predicted) | dict.fromkeys(
                ["borrowed", "borrowed_maximum", "borrowed_maximum_at", "borrowed_expected"]
            )
    return result


def _sensitivity(fits: Adjusted) -> Json:
    regression, trial = fits.regression, fits.trial

    def refit(model: Model, settings: Sampling, stream: int, judged: bool) -> Json:
        found = fits.posterior(regression.fit(model, settings, stream, judged=judged).draws)
        estimate = found["effect" if trial.effect else "control"]
        verdict = {key: value for key, value in found.items() if not isinstance(value, dict)}
        return {key: estimate[key] for key in ("median", "lower", "upper")} | verdict

    criteria = regression.judge.decision.success if regression.judge else []
    model, studies = regression.model, regression.patients.studies
    along = {}
    if trial.scenario.tuning:
        along = sensitivity.curves(
            model, refit, fits.settings, criteria, float(tau_values(trial)[-1])
        )
    tips = along["weight"]["tipping_points"] if "weight" in along else None
    return {
        "tipping_parameter": None if tips is None else "weight",
        "tipping_points": tips,
        "sensitivity": along,
        "leave_one_out": sensitivity.leave_one_out(model, refit, fits.settings, studies),
    }


def _curves(fits: Adjusted) -> Json:
    def of_arm(theta: Array, link: Link = fits.trial.link) -> Json:
        points, heights = density(theta)
        return as_curve(link.natural(points), heights * exp(-link.log_slope(points)))

    found = fits.main.draws.quantities
    drawn = {"prior": of_arm(fits.prior_control), "control": of_arm(found[CONTROL_LEVEL])}
    if effect := fits.trial.effect:
        drawn["treatment"] = of_arm(found[TREATMENT_LEVEL])
        effects = {"effect": found[EFFECT], "prior_effect": fits.prior_effect}
        if fits.alone:
            effects["effect_without_borrowing"] = fits.alone.draws.quantities[EFFECT]
        for name, values in effects.items():
            points, heights = density(values)
            drawn[name] = as_curve(effect.natural(points), heights)
    return {"curves": drawn}
