"""The data on their own, as results.json gives them."""

import numpy as np
import scipy

from histborrow.analysis.description import describe
from histborrow.data.groups import Group, StudyData
from histborrow.files import Json
from histborrow.numerics.arrays import Array, vector
from histborrow.numerics.roots import solve_increasing
from histborrow.survival.counts import Counts
from histborrow.survival.data import Cohort, SurvivalData, pooled_hazards
from histborrow.survival.plan import Plan
from histborrow.survival.study import landmarks


def described(plan: Plan, data: SurvivalData) -> Json:
    """A group's `value` is its events over those expected at the pooled history's hazards."""
    hazards = pooled_hazards(data.counts(data.historical))

    def standardized(cohort: Cohort) -> Group:
        plain = cohort.model_dump(include=set(Group.model_fields))
        return Group(**plain | {"exposure": float(hazards @ cohort.intervals[0].exposure)})

    def completed(found: Json, cohort: Cohort) -> Json:
        return found | {
            "expected": found["exposure"],
            "exposure": cohort.exposure,
            "intervals": cohort.intervals[0].model_dump(),
            "curve": cohort.curve.model_dump(),
            "ongoing": cohort.ongoing and sum(cohort.ongoing[1]),
            "ongoing_stated": cohort.ongoing_stated,
        }

    arms = {arm: group for arm in ("control", "treatment") if (group := getattr(data, arm))}
    shared = {key: getattr(data, key) for key in StudyData.model_fields}
    shared |= {arm: standardized(group) for arm, group in arms.items()}
    shared["historical"] = list(map(standardized, data.historical))
    result = describe(StudyData(**shared), plan.endpoint, plan.level)
    return result | {
        **{arm: completed(result[arm], group) for arm, group in arms.items()},
        "historical": list(map(completed, result["historical"], data.historical)),
        **data.model_dump(include={"times", "tick", "history", "unsupported"}),
        "pooled": _totals(data.counts(data.historical)),
        "landmarks": landmarks(plan.endpoint, data),
        "proportionality": _proportionality(data, plan.level),
    }


def _totals(groups: Counts) -> Json:
    return {"events": groups.events.sum(axis=0), "exposure": groups.exposure.sum(axis=0)}


def _proportionality(data: SurvivalData, level: float) -> Json | None:
    """The hazard ratio in each interval. A single arm is set against the pooled history."""
    if data.treatment is None:
        return None
    treated = data.counts([data.treatment])[0]
    control = Counts(**_totals(data.counts([data.control] if data.control else data.historical)))
    both = (treated.exposure > 0) & (control.exposure > 0) & (treated.events + control.events > 0)
    events, total = treated.events[both], (treated.events + control.events)[both]
    offset = np.log(treated.exposure[both] / control.exposure[both])
    # Given an interval's events, those on treatment are binomial, with odds that show the ratio.
    tail, others = (1 - level) / 2, total - events
    lower = np.where(
        events > 0, scipy.special.betaincinv(np.maximum(events, 1), others + 1, tail), 0
    )
    upper = scipy.special.betaincinv(events + 1, np.maximum(others, 1), 1 - tail)
    shares = np.column_stack([events / total, lower, np.where(others > 0, upper, 1)])
    ratios = np.exp(scipy.special.logit(shares) - offset[:, None])
    intervals: list[Json | None] = [None] * len(both)
    for k, line in zip(np.flatnonzero(both), ratios, strict=True):
        limits = [float(value) if np.isfinite(value) else None for value in line]
        intervals[k] = dict(zip(("value", "lower", "upper"), limits, strict=True))
    return {
        "intervals": intervals,
        "test": _common_ratio_test(events, total, offset),
        "trend": data.trend and data.trend.model_dump(),
    }


def _common_ratio_test(events: Array, total: Array, offset: Array) -> Json | None:
    """The likelihood ratio test of one hazard ratio against one for each interval."""
    if len(total) < 2 or not 0 < events.sum() < total.sum():
        return None

    def fitted(beta: Array) -> Array:
        return np.asarray(total * scipy.special.expit(offset + beta[:, None]))

    beta = solve_increasing(lambda _, b: fitted(b).sum(axis=1) - events.sum(), vector(0), vector(1))
    means = fitted(beta)[0]
    terms = scipy.special.kl_div([events, total - events], [means, total - means])
    statistic, df = 2 * float(terms.sum()), len(total) - 1
    return {"statistic": statistic, "df": df, "p": float(scipy.special.chdtrc(df, statistic))}
