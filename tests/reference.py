"""A slow, independent route to the same numbers: plain sums on one dense, even grid.

It shares no code with the product. It is good for moderate problems only, to about 1e-7.
"""

import numpy as np
from scipy import signal, special, stats
from scipy.integrate import cumulative_simpson
from scipy.interpolate import CubicSpline


class Grid:
    """Densities of θ, the logit or the mean, at evenly spaced points."""

    def __init__(self, reach, points=6001, binary=True):
        self.theta, self.step = np.linspace(-reach, reach, points, retstep=True)
        self.binary = binary
        self.natural = special.expit(self.theta) if binary else self.theta

    def normalized(self, density):
        return density / (density.sum() * self.step)

    def stated(self, prior):
        if "normal" in prior:
            return stats.norm.pdf(self.theta, *prior["normal"])
        a, b = prior["beta"]
        log_p, log_q = special.log_expit(self.theta), special.log_expit(-self.theta)
        return np.exp(a * log_p + b * log_q - special.betaln(a, b))

    def likelihood(self, group, sigma=None):
        if self.binary:
            return stats.binom.pmf(group[0], group[1], self.natural)
        mean, n, sd = group
        if sigma:
            return stats.norm.pdf(mean, self.theta, sigma / np.sqrt(n))
        return stats.t.pdf(mean, n - 1, self.theta, sd / np.sqrt(n))

    def blurred(self, f, tau):
        """f convolved with N(0, tau²). A kernel narrower than the grid acts through a spline."""
        if tau < 1.5 * self.step:
            z, w = np.polynomial.hermite_e.hermegauss(9)
            return CubicSpline(self.theta, f)(self.theta[:, None] + tau * z) @ (w / w.sum())
        kernel = stats.norm.pdf(self.theta, 0, tau) * self.step
        padded = np.pad(f, len(f) // 2, mode="edge")
        beyond = (f[0] + f[-1]) * (1 - kernel.sum()) / 2
        return np.maximum(signal.fftconvolve(padded, kernel, "valid") + beyond, 0)

    def taus(self, tau):
        """Nodes and prior weights."""
        if not isinstance(tau, dict):
            return np.array([tau]), np.ones(1)
        if "half_normal" in tau:
            prior = stats.halfnorm(scale=tau["half_normal"])
            x, w = np.polynomial.legendre.leggauss(120)
            top = 8 * tau["half_normal"]
            return top * (x + 1) / 2, w * top / 2 * prior.pdf(top * (x + 1) / 2)
        values = np.exp(np.arange(-16, 9, 0.1))
        if "half_cauchy" in tau:
            return values, 0.1 * values * stats.halfcauchy.pdf(values, scale=tau["half_cauchy"])
        shape, rate = tau["gamma_precision"]
        return values, 0.2 * values**-2 * stats.gamma.pdf(values**-2, shape, scale=1 / rate)

    def informative(self, scenario, baseline, history):
        """The prior before any vague part; heavy tails may have mass beyond the grid."""
        method, log_pooled = scenario["method"], np.log(np.maximum(history, 1e-300)).sum(axis=0)
        log_pooled -= log_pooled.max()

        def power(weight):
            return self.normalized(baseline * np.exp(weight * log_pooled))

        if method == "power":
            return power(scenario["weight"])
        if method == "normalized_power":
            u = np.arange(-30, 30, 0.2)
            w = special.expit(u)
            mass = 0.2 * w * (1 - w) * stats.beta.pdf(w, *scenario["weight"]["beta"])
            return sum(m * power(weight) for weight, m in zip(w, mass, strict=True))
        pairs = list(zip(*self.taus(scenario["tau"]), strict=True))
        if method == "commensurate":
            return sum(weight * self.blurred(power(1), tau) for tau, weight in pairs)
        total, evidence = 0, 0
        for tau, weight in pairs:
            joint = self.stated(scenario["mean"]) * np.prod(
                [self.blurred(f, tau) for f in history], 0
            )
            total = total + weight * self.blurred(joint, tau)
            evidence += weight * joint.sum() * self.step
        return total / evidence

    def prior(self, scenario, baseline, history):
        density = self.informative(scenario, baseline, history)
        if robust := scenario.get("robust"):
            weight = robust["vague_weight"]
            return (1 - weight) * density + weight * self.stated(robust["prior"])
        return density

    def mean_and_sd(self, density):
        mean = density @ self.natural * self.step
        return mean, np.sqrt(density @ (self.natural - mean) ** 2 * self.step)

    def cdf(self, density):
        """The distribution function of θ."""
        spline = CubicSpline(self.theta, cumulative_simpson(density, dx=self.step, initial=0))
        return lambda theta: spline(np.clip(theta, self.theta[0], self.theta[-1]))

    def above(self, control, treatment, effect, margin):
        """P(effect > margin)."""
        limit = self.natural + margin if effect == "difference" else self.natural * margin
        if effect == "odds_ratio":
            limit = self.theta + np.log(margin)
        elif self.binary:
            limit = special.logit(np.clip(limit, 0, 1))
        return control @ (1 - self.cdf(treatment)(limit)) * self.step
