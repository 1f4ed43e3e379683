"""Priors on tau, the standard deviation between studies on the link scale."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from histborrow.distributions.shape import LIGHT, Tail
from histborrow.numerics.arrays import Array


class TauPrior(ABC):
    """A density on tau ≥ 0 that is a smooth function of tau²."""

    @abstractmethod
    def log_density(self, tau: Array) -> Array:
        """The normalized log density."""

    @property
    @abstractmethod
    def typical(self) -> float:
        """The scale of its bulk."""

    @property
    def finest(self) -> float:
        """The smallest scale on which the density changes."""
        return self.typical

    @property
    def power(self) -> float:
        """The density falls as tau to minus this power."""
        return math.inf

    def predictive_tail(self, studies: int) -> Tail:
        """The tail of N(0, tau²) mixed over tau. Each informative study adds a factor 1/tau."""
        return Tail(0.0, self.power + studies)

    def log_scale_tails(self, studies: int) -> tuple[Tail, Tail]:
        """The left and the right tail of log tau."""
        return Tail(1.0), Tail(self.power + studies - 1)


@dataclass(frozen=True)
class HalfNormal(TauPrior):
    """|N(0, scale²)|."""

    scale: float

    def log_density(self, tau: Array) -> Array:
        return np.asarray(-0.5 * (tau / self.scale) ** 2 - np.log(self.scale * np.sqrt(np.pi / 2)))

    @property
    def typical(self) -> float:
        return self.scale

    def predictive_tail(self, studies: int) -> Tail:
        # Laplace's method, at tau² = scale × |θ|.
        return Tail(1 / self.scale, (studies + 1) / 2)


@dataclass(frozen=True)
class HalfCauchy(TauPrior):
    """|Cauchy(0, scale)|."""

    scale: float

    def log_density(self, tau: Array) -> Array:
        return np.asarray(
            -2 * np.log(np.hypot(1, tau / self.scale)) - np.log(self.scale * np.pi / 2)
        )

    @property
    def typical(self) -> float:
        return self.scale

    @property
    def power(self) -> float:
        return 2.0


@dataclass(frozen=True)
class GammaPrecision(TauPrior):
    """1/tau² is Gamma(shape, rate)."""

    shape: float
    rate: float

    def log_density(self, tau: Array) -> Array:
        constant = np.log(2) + self.shape * np.log(self.rate) - math.lgamma(self.shape)
        return np.asarray(constant - self.power * np.log(tau) - self.rate / tau / tau)

    @property
    def typical(self) -> float:
        return math.sqrt(self.rate / (self.shape + 0.5))

    @property
    def finest(self) -> float:
        return self.typical / 6  # it rises from nothing abruptly

    @property
    def power(self) -> float:
        return 2 * self.shape + 1

    def log_scale_tails(self, studies: int) -> tuple[Tail, Tail]:
        return LIGHT, super().log_scale_tails(studies)[1]
