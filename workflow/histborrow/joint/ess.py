"""Effective sample sizes at one dose, in patients."""

import numpy as np

from histborrow.analysis.ess import elir, morita
from histborrow.distributions import base, learned_weight
from histborrow.distributions.conjugate import Beta
from histborrow.distributions.links import LOGIT
from histborrow.distributions.sampling_models import Binomial
from histborrow.distributions.summary import finite
from histborrow.files import Json
from histborrow.joint import conjugate
from histborrow.joint.belief import Belief
from histborrow.joint.cells import MARGINS, TOXICITY
from histborrow.joint.components import Components, Dirichlets
from histborrow.joint.data import DoseData
from histborrow.joint.methods import NormalizedPower, Power
from histborrow.joint.mixture import Mixture
from histborrow.joint.plan import Analysis
from histborrow.joint.predictive import Prediction
from histborrow.joint.split import Split
from histborrow.numerics.arrays import Array, vector

_SUBSETS = {"cells": np.eye(4)} | {name: margin[None] for name, margin in MARGINS.items()}
_MOST_OUTCOMES = 41


def sizes(
    analysis: Analysis, data: DoseData, index: int, prior: Belief, posterior: Belief | None
) -> Json:
    """For the four cells together, and under each outcome's name for its margin."""
    counts = data.counts[index]
    alone = Mixture([(np.ones(1), conjugate.dirichlet(analysis.priors.cells).after(counts))])
    found: Json = {}
    for name, subsets in _SUBSETS.items():
        means, variances = np.transpose([prior.at(index).moments(subset) for subset in subsets])
        found[name] = {
            "nominal": _nominal(analysis, data, index)[name],
            "moment": float(means @ (1 - means) / variances.sum() - 1),
            "borrowed": None,
        }
        if posterior and counts.any():
            with_, without = (
                sum(m.moments(s)[1] for s in subsets) for m in (posterior.at(index), alone)
            )
            found[name]["borrowed"] = finite(counts.sum() * (without / with_ - 1))
    for name, margin in MARGINS.items():
        density = _margin_prior(analysis, data, index, prior.doses[index].informative, margin)
        found[name] |= {
            "elir": density and finite(elir(density, LOGIT)),
            "morita": density and finite(morita(density, LOGIT)),
            "has_density": density is not None,
        }
    return {**found.pop("cells"), **found, "unit": "patients"}


def _nominal(analysis: Analysis, data: DoseData, index: int) -> dict[str, float | None]:
    scenario = analysis.scenario
    if isinstance(scenario, NormalizedPower):
        size = Beta(*scenario.weight.beta).moments[0] * float(data.matched[:, index].sum())
        return dict.fromkeys(_SUBSETS, size)
    if scenario.uses_history and not isinstance(scenario, Power):
        return dict.fromkeys(_SUBSETS)
    efficacy, toxicity = (
        float(cells[index].sum()) for cells in conjugate.discounted(analysis, data)
    )
    return {"cells": min(efficacy, toxicity), "efficacy": efficacy, "toxicity": toxicity}


def _margin_prior(
    analysis: Analysis, data: DoseData, index: int, part: Components, margin: Array
) -> base.Distribution | None:
    """A Dirichlet's margin is beta, so a margin's prior is that of a binary endpoint."""

    def beta(shapes: Array) -> Beta:
        return Beta(float(shapes @ margin), float(shapes @ (1 - margin)))

    scenario = analysis.scenario
    density: base.Distribution
    if isinstance(part, Split):
        if margin[part.pairs[0]].any():
            return None
        density = beta(part.shapes[0] + np.bincount(part.pairs[:, 0], part.extra, 4))
    elif not isinstance(part, Dirichlets):
        return None
    elif isinstance(scenario, NormalizedPower) and (cells := data.matched[:, index].sum(0)).any():
        history = Binomial(vector(cells @ margin), vector(cells.sum()))
        baseline = beta(vector(analysis.priors.cells.dirichlet))
        density = learned_weight.LearnedWeight(baseline, history, Beta(*scenario.weight.beta))
    else:
        density = beta(part.shapes[0])
    if (robust := scenario.robust) is None:
        return density
    vague = beta(vector(robust.prior.dirichlet))
    return base.Mixture([(1 - robust.vague_weight, density), (robust.vague_weight, vague)])


def borrowed_by_toxicities(
    analysis: Analysis, prior: Belief, index: int, predicted: Prediction
) -> Json:
    """Patients borrowed for toxicity, at each number of toxicities that this dose could have.

    Efficacy is as the informative prior expects it, and no other dose is observed.
    """
    n = predicted.n
    counts = np.unique(np.linspace(0, n, _MOST_OUTCOMES).round())
    expected = np.maximum(prior.informative.at(index).cells, 1e-300).reshape(2, 2)
    within = expected / expected.sum(axis=1, keepdims=True)
    tables = np.hstack([np.outer(n - counts, within[0]), np.outer(counts, within[1])])
    alone = Belief(prior.weights, [prior.doses[index]])

    def moments(part: Components) -> Array:
        return np.array([part.mean(TOXICITY), part.variance(TOXICITY) + part.mean(TOXICITY) ** 2])

    mean, square = alone.expected_after(tables[:, None], moments)[0][..., 0]
    without = conjugate.dirichlet(analysis.priors.cells).after(tables).variance(TOXICITY)[:, 0]
    borrowed = n * (without / np.maximum(square - mean**2, 1e-300) - 1)
    expected_gain = predicted.chances @ np.interp(predicted.tables @ TOXICITY, counts, borrowed)
    return {
        "toxicities": counts.tolist(),
        "borrowed": borrowed.tolist(),
        "borrowed_maximum": float(borrowed.max()),
        "borrowed_expected": float(expected_gain),
    } | (_takeover(alone, counts, tables) if analysis.scenario.robust else {})


def _takeover(prior: Belief, counts: Array, tables: Array) -> Json:
    """The toxicities, from either end, up to which the vague part has over half the weight."""
    vague = np.array([prior.given(table[None]).vague_weight(0) > 0.5 for table in tables])
    low, high = np.logical_and.accumulate(vague), np.logical_and.accumulate(vague[::-1])[::-1]
    return {
        "vague_at_most": float(counts[low].max()) if low.any() and not vague.all() else None,
        "vague_at_least": float(counts[high].min()) if high.any() else None,
    }
