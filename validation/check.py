"""One comparison with an independent method."""

from dataclasses import dataclass

import numpy as np
import scipy.stats

ERRORS = 4  # a sampled value agrees if it is within this many Monte Carlo errors,
LARGEST_ERROR = 0.002  # and the error of a probability may be no larger than this


@dataclass(frozen=True)
class Check:
    """`found` says what was measured, in words."""

    name: str
    passed: bool
    found: str


def within(name: str, error: float, tolerance: float) -> Check:
    """For the largest difference over any number of deterministic comparisons."""
    return Check(
        name, bool(error <= tolerance), f"largest error {error:.1e}, limit {tolerance:.0e}"
    )


def agrees(name: str, ours: float, theirs: float, error: float, *, probability: bool) -> Check:
    """`error` is the Monte Carlo error of the difference."""
    passed = abs(ours - theirs) <= ERRORS * error and (not probability or error <= LARGEST_ERROR)
    return Check(name, bool(passed), f"{ours:.5g} against {theirs:.5g}, error {error:.1g}")


def calibrated(name: str, levels) -> Check:
    """Simulation-based calibration: P(parameter < its true value | data) must be uniform."""
    p = scipy.stats.kstest(np.asarray(levels), "uniform").pvalue
    return Check(name, bool(p > 0.001), f"{len(levels):,} trials, Kolmogorov–Smirnov p = {p:.3f}")
