"""The predictive probability of success at the planned size, and the look's verdict."""

import numpy as np

from histborrow.analysis.trial import Trial
from histborrow.analysis.verdict import TIE
from histborrow.data.groups import Group
from histborrow.design.boundary import Plane
from histborrow.design.experiment import Experiment, Spans
from histborrow.design.looks import predictive_probabilities
from histborrow.design.simulated import INTERIM, generator
from histborrow.design.unknown_variance import FinalBoundaries, Sample
from histborrow.distributions.base import Distribution
from histborrow.files import Json
from histborrow.numerics.arrays import vector
from histborrow.plan.design import Design

_FUTURES = 400_000
_UNDECIDED_WITHIN = 3.0  # Monte Carlo errors
_FINENESS = 12.0  # one forecast can afford a finer lattice than a whole design


def interim(trial: Trial, prior: Distribution) -> Json:
    """Under one prior for the control."""
    design, decision = trial.analysis.design, trial.analysis.decision
    assert design is not None and decision is not None and trial.treatment_data is not None
    groups = trial.data.control, trial.data.treatment
    sds = [group.sd or 1.0 for group in groups if group]
    design = design.model_copy(update={"sd": max(sds) if trial.endpoint.estimates_sd else None})
    experiment, spans = Experiment(trial, design, prior), _spans(trial, prior)
    if trial.endpoint.estimates_sd:
        final = FinalBoundaries(experiment, spans, decision, (sds[0], sds[-1]))
        control, treatment = (_sample(group) if group else None for group in groups)
        assert treatment is not None
        chance = float(
            final.predictive(control, treatment, _FUTURES, generator(design, INTERIM))[0]
        )
        error = float(np.sqrt(chance * (1 - chance) / _FUTURES))
    else:
        plane = Plane(experiment, spans, _FINENESS)
        boundary = plane.boundaries(decision.success, [])[0]
        chance, error = (
            float(
                predictive_probabilities(plane, boundary, trial.control_data, trial.treatment_data)[
                    0, 0
                ]
            ),
            0.0,
        )
    return judged(design, sum(group.n for group in groups if group), chance, error)


def _sample(group: Group) -> Sample:
    return Sample(
        group.n, vector(group.mean or 0.0), vector((group.sd or 0.0) ** 2 * (group.n - 1))
    )


def _spans(trial: Trial, prior: Distribution) -> Spans:
    """The final outcome lies between the interim one and what the posterior expects."""
    spans = []
    for posterior, data in (
        (trial.updated(prior), trial.control_data),
        (trial.treatment, trial.treatment_data),
    ):
        tail = 1e-3 if trial.endpoint.estimates_sd else 1e-7
        theta = (
            [0.0]
            if data is None
            else [*posterior.quantiles(vector([tail, 1 - tail])), *data.shape.centre]
        )
        bound = 700.0 if any(trial.link.vanishing) else np.inf
        spans.append((max(min(theta), -bound), min(max(theta), bound)))
    return spans[0], spans[1]


def judged(design: Design, patients: int, chance: float, error: float) -> Json:
    """A predictive probability against the bounds of the planned look nearest in size."""
    index, verdict = design.nearest_look(patients), "continue"
    if index is not None:
        look = design.looks[index]
        if any(
            abs(chance - b) < _UNDECIDED_WITHIN * error for b in (look.futility, look.efficacy) if b
        ):
            verdict = "undecided"
        elif look.efficacy and chance > look.efficacy + TIE:
            verdict = "stop_efficacy"
        elif look.futility and chance < look.futility - TIE:
            verdict = "stop_futility"
    return {
        "predictive_probability": chance,
        "predictive_probability_error": error or None,
        "look": None if index is None else index + 1,
        "verdict": verdict,
    }
