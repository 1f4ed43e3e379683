"""The survival models again, in JAGS and as product rules. Groups are (events, exposure)."""

import numpy as np
from scipy import optimize, special, stats

from tests.survival_studies import gauss, log_marginal

_TRIAL = """
  beta ~ dnorm(0, 1 / 4)
  for (k in 1:K) {
    control[k] ~ dpois(lambda[k] * exp(drift) * exposure[1, k])
    treated[k] ~ dpois(lambda[k] * exp(drift + beta) * exposure[2, k])
  }
  below <- step(-beta)
  survival <- exp(-exp(drift) * inprod(lambda, within))
"""
_LEARNED = """
  weight ~ dunif(0, 1)
  drift <- 0
  for (k in 1:K) { lambda[k] ~ dgamma(0.1 + weight * sum(D[, k]), 0.1 + weight * sum(E[, k])) }
"""
_POOLED = "  for (k in 1:K) { lambda[k] ~ dgamma(0.1 + sum(D[, k]), 0.1 + sum(E[, k])) }\n"
_MAP = """
  for (k in 1:K) { lambda[k] ~ dgamma(0.1, 0.1) }
  for (j in 1:length(D[, 1])) {
    z[j] ~ dnorm(0, 1)
    for (k in 1:K) { D[j, k] ~ dpois(lambda[k] * exp(tau * z[j]) * E[j, k]) }
  }
"""
_DRIFTS = {
    "standardized": "  own ~ dnorm(0, 1)\n  drift <- tau * own\n",
    "centred": "  drift ~ dnorm(0, 1 / tau^2)\n",
    "robust": "  vague ~ dbern(0.2)\n  drift ~ dnorm(0, 1 / ifelse(vague, 1, tau^2))\n",
}


def jags_model(scenario, studies, arms, within=(0.5, 0.5, 0), form="standardized"):
    """The text and the data. The hazards have conjugate samplers. `within` makes the landmark."""
    (events, exposure), trial = np.moveaxis(studies, 1, 0), np.moveaxis(arms, 1, 0)
    data = {"K": events.shape[1], "D": events, "E": exposure, "within": within}
    data |= {"control": trial[0, 0], "treated": trial[0, 1], "exposure": trial[1]}
    prior = _LEARNED
    if "tau" in scenario:
        prior = f"  tau ~ dnorm(0, {scenario['tau']['half_normal'] ** -2}) T(0, )\n"
        prior += _MAP if scenario["method"] == "map" else _POOLED
        prior += _DRIFTS["robust" if "robust" in scenario else form]
    return f"model {{\n{prior}{_TRIAL}}}\n", data


def reference_probability(scenario, studies, arms, margin):
    """P(log hazard ratio < margin), under Gamma(0.1, 0.1) hazards and a N(0, 2²) effect."""
    pooled, terms = np.sum(studies, axis=0), []
    if "tau" not in scenario:
        for weight, log_mass in _weights(scenario["weight"]):
            terms.append(log_mass + _masses(0.1 + weight * pooled, [], [], arms, margin))
    else:
        own = studies if scenario["method"] == "map" else []
        gammas, vague = 0.1 + pooled * (not own), 0.2 * ("robust" in scenario)
        for tau, log_mass in _taus(scenario["tau"]):
            for share, sd in [(1 - vague, tau)] + [(vague, 1.0)] * bool(vague):
                found = _masses(gammas, own, [*[tau] * len(own), sd], arms, margin)
                terms.append(log_mass + np.log(share) + found)
    return special.softmax(special.logsumexp(terms, axis=0))[0]


def _weights(weight):
    if not isinstance(weight, dict):
        return [(weight, 0.0)]
    logits, (a, b) = np.arange(-40, 40, 0.4), weight["beta"]
    log_masses = a * special.log_expit(logits) + b * special.log_expit(-logits)
    return zip(special.expit(logits), log_masses, strict=True)


def _taus(tau):
    if not isinstance(tau, dict):
        return [(tau, 0.0)]
    u = np.arange(0.11, np.arcsinh(12 * tau["half_normal"] / 0.005), 0.22)
    taus = 0.005 * np.sinh(u)
    return zip(taus, np.log(np.cosh(u)) - 0.5 * (taus / tau["half_normal"]) ** 2, strict=True)


def _masses(gammas, studies, sds, arms, margin):
    """The logs of the joint density's integrals below the margin, and above it."""
    size = len(sds)

    def log_joint(x):
        """The standardized drifts, then the log hazard ratio, along the last axis."""
        drifts, beta = [x[..., i] * sd for i, sd in enumerate(sds)] or [0 * x[..., 0]], x[..., -1]
        fit = log_marginal(*gammas, [*studies, *arms], [*drifts, drifts[-1] + beta])
        return fit + stats.norm.logpdf(x[..., :-1]).sum(axis=-1) - beta**2 / 8

    mode = optimize.minimize(lambda x: -log_joint(x), np.zeros(size + 1), jac="3-point").x
    steps = 1e-3 * np.eye(size + 1)
    corners = [
        s * t * log_joint(mode + s * steps[:, None] + t * steps) for s in (1, -1) for t in (1, -1)
    ]
    covariance = np.linalg.inv(-sum(corners) / 4e-6)
    sd = np.sqrt(covariance[-1, -1])
    slope = covariance[:-1, -1] / sd**2
    root = np.linalg.cholesky(covariance[:-1, :-1] - np.outer(slope, slope) * sd**2)
    t = np.arange(-3, 3.01, [0.1, 0.1, 0.15, 0.25][size]) * 0.75  # tails are stretched by a sinh
    grid = np.reshape(np.meshgrid(*[t] * size), (size, -1)).T if size else np.zeros((1, 0))
    offsets = 2.5 * np.sinh(grid) @ root.T
    log_volume = (
        np.log(2.5 * (t[1] - t[0]) * np.cosh(grid)).sum(axis=1) + np.linalg.slogdet(root)[1]
    )
    cut, found = np.clip(np.arcsinh((margin - mode[-1]) / (2 * sd)), -2.79, 2.79), []
    for lower, upper in ((-2.8, cut), (cut, 2.8)):
        u, widths = gauss(lower, upper, 1 + int(1.5 * (upper - lower)))
        terms = []
        for shift, width in zip(2 * sd * np.sinh(u), 2 * sd * np.cosh(u) * widths, strict=True):
            x = mode + np.column_stack([offsets + slope * shift, np.full(len(grid), shift)])
            terms.append(np.log(width) + np.logaddexp.reduce(log_joint(x) + log_volume))
        found.append(np.logaddexp.reduce(terms))
    return np.array(found)
