"""What only patient rows can show: Kaplan-Meier curves, and a trend in the hazard ratio."""

import math

import numpy as np
import scipy

from histborrow.numerics.arrays import Array
from histborrow.survival.counts import interval_of
from histborrow.survival.data import Curve, Trend

FEWEST_AT_RISK = 5  # beyond this a curve would show single patients, and estimate little
STEPS_A_TICK = 20
_MOST_TICKS = 7


def round_time(time: float, unit: str | None, *, up: bool) -> float:
    """The next time, up or down, that a reader would call round."""
    decade = 10.0 ** math.floor(math.log10(time))
    marks = [float(f"{mark * decade:.1e}") for mark in (1, 2, 5, 10)]
    if unit == "months" and 1 <= time <= 120:
        marks = [1.0, 2.0, 3.0, 6.0, 12.0, 24.0, 60.0, 120.0]
    return min(m for m in marks if m >= time) if up else max(m for m in marks if m <= time * 1.0001)


def time_grid(horizon: float, unit: str | None) -> Array:
    """Even steps to a round time. A curve on it has the same size whatever its patients."""
    tick = round_time(horizon / _MOST_TICKS, unit, up=True)
    return np.arange(STEPS_A_TICK * math.ceil(horizon / tick - 1e-9) + 1) * tick / STEPS_A_TICK


def _risk_sets(time: Array, *flags: Array) -> tuple[Array, Array, list[Array]]:
    """The distinct times, the patients at risk at each, and each flag's total there."""
    times, index, leaving = np.unique(time, return_inverse=True, return_counts=True)
    return times, leaving[::-1].cumsum()[::-1], [np.bincount(index, flag) for flag in flags]


def kaplan_meier(time: Array, event: Array, grid: Array) -> Curve:
    """The estimate at each time of the grid, so that no patient's own time is given away."""
    times, at_risk, (events,) = _risk_sets(time, event)
    survival = np.append(1.0, np.cumprod(1 - events / at_risk))
    passed = np.searchsorted(interval_of(times, grid), np.arange(len(grid)), side="right")
    remaining = np.append(at_risk, 0)[np.searchsorted(times, grid * (1 - 1e-12))]
    shown = remaining >= FEWEST_AT_RISK
    ticks = remaining[shown][::STEPS_A_TICK]  # at every step they would show when patients left
    return Curve(survival=survival[passed][shown].tolist(), at_risk=ticks.tolist())


def hazard_ratio_trend(time: Array, event: Array, treated: Array) -> Trend | None:
    """The score test for treatment × Kaplan-Meier time in a Cox model with Breslow's ties."""
    _, at_risk, (events, in_arm, leaving) = _risk_sets(time, event, event * treated, treated)
    risk = leaving[::-1].cumsum()[::-1]
    elapsed = 1 - np.append(1.0, np.cumprod(1 - events / at_risk)[:-1])
    used = (events > 0) & (risk > 0) & (risk < at_risk)
    events, in_arm, elapsed = events[used], in_arm[used], elapsed[used]
    if used.sum() < 2 or not 0 < in_arm.sum() < events.sum():
        return None
    odds, beta = np.log(risk[used] / (at_risk - risk)[used]), 0.0
    for _ in range(100):
        share = scipy.special.expit(odds + beta)
        residuals, variances = in_arm - events * share, events * share * (1 - share)
        step = residuals.sum() / variances.sum()
        if abs(step) < 1e-10:
            break
        beta += math.copysign(math.log1p(abs(step)), step)
    centred = elapsed - variances @ elapsed / variances.sum()
    z = float(centred @ residuals / np.sqrt(variances @ centred**2))
    return Trend(z=z, p=float(2 * scipy.special.ndtr(-abs(z))))
