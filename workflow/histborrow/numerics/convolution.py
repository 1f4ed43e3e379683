"""The log of a function's convolution with a normal density, with relative accuracy in the tails.

This one integral gives a study's likelihood for the population mean, and the prediction of a new
study from that mean.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import hermite_e

from histborrow.numerics.arrays import (
    EPSILON,
    LOG_SQRT_2PI,
    Array,
    BatchFunction,
    in_blocks,
    outer,
)
from histborrow.numerics.precision import STANDARD, tolerance
from histborrow.numerics.quadrature import cover

# Odd and even in turn: two even rules would agree, wrongly, on a step near the centre.
_HERMITE_ORDERS = (7, 10, 19, 36)
_AGREEMENT = 10.0  # tolerances; the finer of two rules is better than their gap by far more
_NEWTON_STEPS = 8
_STENCIL = np.array([-1.0, 0.0, 1.0])
_ADAPTIVE_BATCH = 2000


@dataclass(frozen=True)
class Bump:
    """A batch of functions, each with the centre and scale of a rough normal approximation.

    `modes` lists where further peaks may lie, one line for each row. It is None when the
    functions are log-concave.
    """

    log_f: BatchFunction
    centre: Array
    scale: Array
    modes: Array | None = None


def log_convolution(bump: Bump, rows: Array, x: Array, sd: Array) -> Array:
    """log ∫ f(u) N(u | x, sd²) du for each (row, x, sd)."""
    integrand = _Integrand(bump, rows, x, sd)
    result, pending = np.empty(len(x)), np.arange(len(x))
    if bump.modes is None:
        # Gauss-Hermite rules of rising order, until two in a row agree.
        # The first pair sees only to 4.9 SDs, which is not enough for a refined tolerance.
        orders = _HERMITE_ORDERS[tolerance() < STANDARD :]
        result = _gauss_hermite(integrand, pending, orders[0])
        for order in orders[1:]:
            if len(pending):
                coarse, fine = result[pending], _gauss_hermite(integrand, pending, order)
                result[pending] = fine
                allowed = _AGREEMENT * tolerance() + 8 * EPSILON * np.abs(fine)
                pending = pending[np.abs(fine - coarse) > allowed]
    for start in range(0, len(pending), _ADAPTIVE_BATCH):
        batch = pending[start : start + _ADAPTIVE_BATCH]
        result[batch] = _adaptive(integrand, batch)
    return np.asarray(result - np.log(sd) - LOG_SQRT_2PI)


class _Integrand:
    """f times the kernel, as a function of the offset from the product's peak.

    Offsets keep their digits whether the kernel is far narrower than f or far wider.
    """

    def __init__(self, bump: Bump, rows: Array, x: Array, sd: Array) -> None:
        self.bump, self.rows, self.x, self.sd = bump, rows, x, sd
        centre, variance = bump.centre[rows], bump.scale[rows] ** 2
        share = sd**2 / (sd**2 + variance)
        self.peak = centre * share + x * (variance / (sd**2 + variance))
        self.width = np.sqrt(variance * share)
        self._climb()

    def __call__(self, which: Array, offset: Array) -> Array:
        peak = self.peak[which]
        kernel = (peak - self.x[which])[:, None] + offset
        kernel *= kernel
        kernel *= -0.5 / self.sd[which, None] ** 2
        kernel += self.bump.log_f(self.rows[which], peak[:, None] + offset)
        return np.asarray(kernel)

    def _climb(self) -> None:
        """Newton's method. The peak need only be close: the rules check themselves."""
        active = np.arange(len(self.x))
        for attempt in range(_NEWTON_STEPS):
            width = self.width[active]
            below, at, above = in_blocks(self, active, outer(width, _STENCIL)).T
            bend = np.clip(2 * at - below - above, (width / self.sd[active]) ** 2, 1e4)
            bend = np.maximum(bend, 1e-2)
            longest = 4.0 ** (attempt + 1)
            step = np.clip((above - below) / (2 * bend), -longest, longest)
            self.peak[active] += step * width
            self.width[active] = width / np.sqrt(bend)
            active = active[(step**2 * bend > 0.25) | (np.abs(np.log(bend)) > 0.5)]
            if not len(active):
                break


@cache
def _hermite_rule(order: int) -> tuple[Array, Array]:
    nodes, weights = hermite_e.hermegauss(order)
    return nodes, weights * np.exp(nodes**2 / 2)


def _gauss_hermite(integrand: _Integrand, which: Array, order: int) -> Array:
    nodes, weights = _hermite_rule(order)

    def log_total(part: Array, offset: Array) -> Array:
        values = integrand(part, offset)
        level = values[:, order // 2, None]
        return np.asarray(level[:, 0] + np.log(np.exp(np.minimum(values - level, 600)) @ weights))

    width = integrand.width[which]
    return np.asarray(in_blocks(log_total, which, outer(width, nodes)) + np.log(width))


def _adaptive(integrand: _Integrand, which: Array) -> Array:
    """For skewed, flat-sided or many-peaked integrands."""
    bump, rows = integrand.bump, integrand.rows[which]
    breaks = integrand.width[which, None] * np.array([-7.0, 0.0, 7.0])
    if bump.modes is not None:
        marks = np.column_stack([integrand.x[which], bump.centre[rows], bump.modes[rows]])
        breaks = np.column_stack([breaks, marks - integrand.peak[which, None]])
    found = cover(lambda part, offset: integrand(which[part], offset), breaks, unbounded=True)
    return found.log_integral
