"""The success rule, and further probabilities that the plan asks for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from histborrow.plan.fields import Model, Name, Number, Probability, Prose


class Criterion(Model):
    """Holds when the probability of an effect beyond `margin` exceeds `probability`."""

    name: Name = None
    margin: Number
    probability: Probability


class Decision(Model):
    """The plan's `decision`."""

    effect: Literal["difference", "ratio", "odds_ratio"]
    success: Annotated[list[Criterion], Field(min_length=1, max_length=5)]
    no_go: Annotated[list[Criterion], Field(max_length=5)] = []
    rationale: Prose = None


class Query(Model):
    """One further posterior probability."""

    of: Literal["control", "treatment", "effect"]
    above: Number | None = None
    below: Number | None = None

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("Give exactly one of: above, below.")
        return self

    @property
    def value(self) -> float:
        """The value that it compares with."""
        return self.above if self.above is not None else self.below or 0.0
