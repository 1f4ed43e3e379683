"""The size and correlation of the studies' deviations, on the sampler's unconstrained scales."""

import numpy as np

from histborrow.joint.priors import Correlation, Lkj
from histborrow.numerics.arrays import Array
from histborrow.plan.priors import TauDistribution


def log_tau_prior(prior: TauDistribution, log_ratio: Array) -> tuple[Array, Array]:
    """The log density of log(tau / its prior's typical value), and its slope."""
    square = np.exp(2 * log_ratio)
    if prior.half_normal:
        return log_ratio - square / 2, 1 - square
    if prior.half_cauchy:
        return log_ratio - np.log1p(square), 1 - 2 * square / (1 + square)
    assert prior.gamma_precision
    shape, rate = prior.gamma_precision
    precision = rate / prior.distribution().typical ** 2 / square
    return -2 * shape * log_ratio - precision, 2 * (precision - shape)


class Correlations:
    """The Cholesky factor of R, from the arctanh of three partial correlations.

    Under an LKJ prior these are independent betas (Lewandowski, Kurowicka and Joe, 2009). Slopes
    deviate independently of the logits and of each other.
    """

    def __init__(self, stated: Correlation, coefficients: int) -> None:
        self._identity = np.eye(coefficients)
        self.size = 3 * isinstance(stated, Lkj)
        if isinstance(stated, Lkj):
            self._powers = 2 * stated.lkj + np.array([1.0, 1.0, 0.0])
        else:
            self._fixed = self._factor(np.arctanh([stated, stated, stated / (1 + stated)]))

    def factor(self, position: Array) -> Array:
        """One for each line."""
        return self._factor(position) if self.size else self._fixed

    def _factor(self, position: Array) -> Array:
        partial, rest = np.tanh(position), 1 / np.cosh(position)
        factor = np.empty(position.shape[:-1] + self._identity.shape)
        factor[...] = self._identity
        factor[..., 1:3, 0] = partial[..., :2]
        factor[..., 1, 1] = rest[..., 0]
        factor[..., 2, 1] = rest[..., 1] * partial[..., 2]
        factor[..., 2, 2] = rest[..., 1] * rest[..., 2]
        return factor

    def log_prior(self, position: Array, factor: Array, by_factor: Array) -> tuple[float, Array]:
        """The log prior, and the whole gradient, given the likelihood's by the factor."""
        partial, rest = np.tanh(position), 1 / np.cosh(position)
        scaled = by_factor * factor
        gradient = np.empty_like(position)
        gradient[:, :2] = by_factor[:, 1:3, 0] * rest[:, :2] ** 2
        gradient[:, :2] -= partial[:, :2] * (scaled[:, 1:3, 1] + scaled[:, 1:3, 2])
        gradient[:, 2] = by_factor[:, 2, 1] * factor[:, 2, 2] * rest[:, 2]
        gradient[:, 2] -= scaled[:, 2, 2] * partial[:, 2]
        return float((np.log(rest) @ self._powers).sum()), gradient - self._powers * partial
