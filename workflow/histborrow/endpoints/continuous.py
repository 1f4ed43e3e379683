"""A normally distributed measurement, with a known or an unknown variance."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np
import scipy

from histborrow.data.groups import Group
from histborrow.data.layout import Kind, Layout
from histborrow.distributions.likelihood import Likelihood
from histborrow.distributions.links import IDENTITY, Link
from histborrow.distributions.sampling_models import NormalMean, StudentMean
from histborrow.endpoints.base import Columns, Endpoint, field
from histborrow.endpoints.effects import MEAN_DIFFERENCE, Effect
from histborrow.numerics.arrays import Array
from histborrow.plan.design import Design
from histborrow.plan.fields import Positive
from histborrow.wording import stated

_FEWEST_FOR_SHAPE = 8  # with fewer, mean, SD and skewness come close to giving away the values
_FENCE = 3.0  # Tukey's outer fences, in interquartile ranges


def pooled_sd(groups: Sequence[Group]) -> float | None:
    """The SD pooled over the groups that have one."""
    known = [group for group in groups if group.sd is not None and group.n > 1]
    df = field(known, "n") - 1
    return float(np.sqrt(df @ field(known, "sd") ** 2 / df.sum())) if known else None


class Continuous(Endpoint):
    """`type: continuous`."""

    type: Literal["continuous"]
    sigma: Positive | None = None
    reference_sd: Positive | None = None

    link: ClassVar[Link] = IDENTITY
    family: ClassVar[str] = "normal"
    effects: ClassVar[Mapping[str, Effect]] = {"difference": MEAN_DIFFERENCE}
    parameter: ClassVar[str] = "mean"
    link_parameter: ClassVar[str] = "mean"
    outcome_noun: ClassVar[str] = "observed mean"
    limits_method: ClassVar[str] = "normal-theory"

    @property
    def layouts(self) -> Sequence[Layout]:
        mean, sd = {"n": Kind.SIZE, "mean": Kind.NUMBER}, {"sd": Kind.POSITIVE}
        return [
            Layout(mean, optional=sd) if self.sigma else Layout(mean | sd),
            Layout({"outcome": Kind.NUMBER}, per_patient=True, shiftable=True),
        ]

    @property
    def model_text(self) -> str:
        if self.sigma:
            return f"Outcomes are normal, with a known SD of {stated(self.sigma)} in every group."
        return (
            "Outcomes are normal. Each study and arm has its own unknown variance, which is "
            "integrated out under p(σ²) ∝ 1/σ² and leaves a Student t likelihood for its mean."
        )

    def summarize(self, label: str, patients: Columns) -> Group:
        values = np.sort(patients["outcome"])  # so that row order cannot move a last digit
        n, mean = len(values), float(values.mean())
        sd = None if n == 1 else float(values.std(ddof=1)) if np.ptp(values) else 0.0
        if n < _FEWEST_FOR_SHAPE or not sd:
            return Group(label=label, n=n, mean=mean, sd=sd)
        low, high = np.quantile(values, [0.25, 0.75])
        far = (values < low - _FENCE * (high - low)) | (values > high + _FENCE * (high - low))
        skewness = float((((values - mean) / sd) ** 3).sum() * n / ((n - 1) * (n - 2)))
        return Group(label=label, n=n, mean=mean, sd=sd, skewness=skewness, outliers=int(far.sum()))

    def weighted(self, group: Group, patients: Columns, weights: Array) -> Group:
        mean = float(np.average(patients["outcome"], weights=weights))
        variance = weights @ (patients["outcome"] - mean) ** 2 / (weights.sum() - 1)
        return Group(label=group.label, mean=mean, sd=float(np.sqrt(variance)))

    def problems(self, group: Group, studies: int) -> Iterator[str]:
        if not self.sigma and (group.n < 2 or not group.sd):
            yield (
                "its variance cannot be estimated, since that takes at least two patients with "
                "different outcomes. State endpoint.sigma, or leave the group out with `where`."
            )

    def likelihood(self, groups: Sequence[Group]) -> Likelihood:
        mean, n = field(groups, "mean"), field(groups, "n")
        if self.sigma:
            return NormalMean(mean, self.sigma / np.sqrt(n))
        return StudentMean(mean, field(groups, "sd") / np.sqrt(n), n)

    def estimates(self, groups: Sequence[Group], level: float) -> tuple[Array, Array, Array]:
        shape, upper = self.likelihood(groups).shape, (1 + level) / 2
        df = np.inf if self.sigma else field(groups, "n") - 1
        margin = scipy.special.stdtrit(df, upper) * shape.scale
        return shape.centre, shape.centre - margin, shape.centre + margin

    def conjugate_size(self, mean: float, variance: float) -> float:
        return 1 / variance

    def unit_variance(self, history: Sequence[Group]) -> float | None:
        sd = self.sigma or self.reference_sd or pooled_sd(history)
        return sd and sd**2

    @property
    def estimates_sd(self) -> bool:
        return self.sigma is None

    @property
    def design_keys(self) -> Mapping[str, bool]:
        return {"sd": self.estimates_sd}

    def as_observed(self, groups: Sequence[Group]) -> Mapping[str, float | None]:
        return {"sd": float(field(groups, "sd").max()) if self.estimates_sd else None}

    def planned(self, n: int, design: Design) -> Group:
        return Group(label="planned", n=n, mean=0.0, sd=design.sd or self.sigma)

    def sampling(self, group: Group) -> Likelihood:
        return NormalMean(np.zeros(1), field([group], "sd") / np.sqrt(group.n))
