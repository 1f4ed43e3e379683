"""The link scale on which everything is computed, and the scales on which it is reported."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from histborrow.distributions.shape import FLAT, Tail
from histborrow.numerics.arrays import Array, exp, log, softplus


@dataclass(frozen=True)
class Transform:
    """A monotone function of θ: any `value`, or a positive one given by its logarithm."""

    growth: tuple[Tail, Tail]  # how fast it grows to the left and to the right
    log_value: Callable[[Array], Array] | None = None
    value: Callable[[Array], Array] = np.asarray

    def __call__(self, theta: Array) -> Array:
        """Its value."""
        return self.value(theta) if self.log_value is None else exp(self.log_value(theta))

    def logarithm(self) -> "Transform":
        """The log of a positive one."""
        assert self.log_value is not None
        return Transform(LINEAR.growth, value=self.log_value)

    def departure(self, theta: Array, origin: Array) -> tuple[Array, Array]:
        """Sign and log size of its change from `origin` to θ, free of overflow and cancellation."""
        if self.log_value is None:
            change = self.value(theta) - self.value(origin)
            return np.sign(change), log(np.abs(change))
        here, there = self.log_value(theta), self.log_value(origin)
        gap = here - there
        return np.sign(gap), np.maximum(here, there) + log(-np.expm1(-np.abs(gap)))


LINEAR = Transform((Tail(0, 1), Tail(0, 1)))
EXPONENTIAL = Transform((FLAT, Tail(1)), lambda theta: theta)
RECIPROCAL_EXPONENTIAL = Transform((Tail(1), FLAT), lambda theta: -theta)
PROBABILITY = Transform((FLAT, FLAT), lambda theta: -softplus(-theta))
RECIPROCAL_PROBABILITY = Transform((Tail(1), FLAT), lambda theta: softplus(-theta))


@dataclass(frozen=True)
class Link:
    """A canonical link. Its slope is also one observation's information, up to a constant."""

    name: str
    natural: Transform
    of: Callable[[Array], Array]  # from the natural scale; ±inf outside the parameter's range
    log_slope: Callable[[Array], Array]  # log d natural / dθ
    vanishing: tuple[bool, bool]  # whether the slope falls as exp(-|θ|) to the left, the right
    bounds: tuple[float, float]


IDENTITY = Link("identity", LINEAR, np.asarray, np.zeros_like, (False, False), (-np.inf, np.inf))
LOG = Link("log", EXPONENTIAL, log, np.asarray, (True, False), (0.0, np.inf))
LOGIT = Link(
    "logit",
    PROBABILITY,
    lambda p: log(p) - log(1 - p),
    lambda theta: -softplus(theta) - softplus(-theta),
    (True, True),
    (0.0, 1.0),
)
# For an estimated log ratio, whose information is constant and whose axes are logarithmic.
LOG_RATIO = Link("identity", EXPONENTIAL, log, np.zeros_like, (False, False), (0.0, np.inf))
