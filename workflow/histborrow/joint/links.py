"""From a study's coefficients to its cell probabilities at each dose, and back for a gradient.

Coefficients are indexed by variant, block, study and coefficient. The first three are the logits
of the other cells against `neither`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from histborrow.joint.priors import DoseResponse
from histborrow.numerics.arrays import Array, vector

# From counts to the gradient of counts · log cells.
Gradient: TypeAlias = Callable[[Array], Array]
_WITH_NEITHER = np.eye(4)[1:]
_ONES = np.ones((4, 1))  # sums by products are quicker on such small arrays


class SeparateDoses:
    """Each dose is a block with its own three logits."""

    def __call__(self, coefficients: Array) -> tuple[Array, Gradient]:
        """The log cells by variant, dose, study and cell."""
        logits = coefficients @ _WITH_NEITHER
        logits -= logits.max(axis=-1, keepdims=True)
        odds = np.exp(logits)
        total = odds @ _ONES
        return logits - np.log(total), lambda y: (y - odds * (y @ _ONES / total))[..., 1:]


class Curves:
    """One block holds the logits at the reference dose, and then the slopes.

    The log odds of toxicity rise in a line. Those of efficacy, with toxicity and without, move
    along one curve, so the odds ratio is the same at every dose.
    """

    def __init__(self, model: DoseResponse, doses: Array) -> None:
        ratios = vector(doses) / model.reference
        self._x = (np.log(ratios) if model.scale == "log" else ratios - 1)[:, None, None]
        self._powers = self._x[:, 0] ** np.arange(1, len(model.slopes))

    def __call__(self, coefficients: Array) -> tuple[Array, Gradient]:
        """The log cells by variant, dose, study and cell."""
        # Each cell's log odds within its half of the table, and each half's log odds.
        halves = coefficients[..., :3] @ _WITH_NEITHER
        at_reference = np.logaddexp(halves[..., ::2], halves[..., 1::2])
        rise = np.exp(coefficients[..., 3:4]) * self._x
        toxicity = at_reference @ _SIGN + rise
        shift = (coefficients[..., 4:] * self._powers[:, None]).sum(axis=-1, keepdims=True)
        efficacy = halves @ _WITHIN + shift
        log_odds = np.concatenate([toxicity, efficacy], axis=-1)
        log_no = -np.logaddexp(0, log_odds)

        def gradient(y: Array) -> Array:
            scores = y @ _YES.T + (y @ _AMONG.T) * np.expm1(log_no)
            total = scores.sum(axis=1, keepdims=True)
            shares = np.exp(halves - at_reference.repeat(2, axis=-1))
            logits = total[..., :1] * shares * _SIGN.repeat(2) + total[..., 1:] @ _WITHIN.T
            by_efficacy = (scores[..., 1:2] + scores[..., 2:]) * self._powers[:, None]
            slopes = np.concatenate([scores[..., :1] * rise, by_efficacy], axis=-1)
            return np.concatenate([logits[..., 1:], slopes.sum(axis=1, keepdims=True)], axis=-1)

        return log_odds @ _YES + log_no @ _AMONG, gradient


_SIGN = np.array([[-1.0], [1.0]])
_WITHIN = np.array([[-1.0, 0], [1, 0], [0, -1], [0, 1]])
# A table is three binomials: toxicity, efficacy without it, and efficacy with it. These are the
# cells that each counts, and those that it counts among.
_YES = np.array([[0.0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 1]])
_AMONG = np.array([[1.0, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1]])
