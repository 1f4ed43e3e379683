"""The plan as a whole, and the part of it that one scenario's numbers depend on."""

from typing import Annotated, Literal

from pydantic import Field

from histborrow.endpoints import AnyEndpoint
from histborrow.endpoints.effects import Effect
from histborrow.methods import AnyScenario
from histborrow.methods.none import NoBorrowing
from histborrow.plan.decision import Decision, Query
from histborrow.plan.fields import Label, Model, Probability, Prose, Size
from histborrow.plan.priors import Priors
from histborrow.plan.prose import Estimand, EstimandAttributes, Evidence, Study
from histborrow.plan.sources import Data, Source

REFERENCE = "none"  # the name of the scenario without borrowing
MOST_SCENARIOS = 100


class Arms(Model):
    """The arms' labels in the data; null for an arm that the trial does not have."""

    control: Label | None
    treatment: Label | None


class Sizes(Model):
    """Patients in each arm."""

    control: Size | None = None
    treatment: Size | None = None


class Design(Model):
    """The plan's `design`."""

    n: Sizes


class Conflict(Model):
    """The tail probability below which conflict is flagged."""

    threshold: Probability


class Prediction(Model):
    """The size of the future control group whose outcome is predicted."""

    n: Size


class Layout(Model):
    """The plan's `report`."""

    paper: Literal["letter", "a4"] = "letter"


class Specification(Model):
    """The keys that a plan and each of its analyses share."""

    stage: Literal["final"]
    level: Annotated[float, Field(strict=True, ge=0.5, le=0.9999)] = 0.95
    endpoint: AnyEndpoint
    arms: Arms
    priors: Priors
    decision: Decision | None = None
    queries: Annotated[list[Query], Field(max_length=20)] = []
    prediction: Prediction | None = None

    @property
    def effect(self) -> Effect | None:
        """The effect measure; the endpoint's first if there are two arms but no success rule."""
        if self.arms.treatment is None:
            return None
        effects = self.endpoint.effects
        return effects[self.decision.effect] if self.decision else next(iter(effects.values()))


class Analysis(Specification):
    """One scenario, with all that its numbers depend on apart from the data."""

    scenario: AnyScenario


class Ingestion(Model):
    """All that the harmonized data depend on, apart from the files' content."""

    endpoint: AnyEndpoint
    arms: Arms
    sources: list[tuple[str, Source]]


class Plan(Specification):
    """An analysis plan."""

    format: Literal[1] = 1
    study: Study
    estimand: Estimand = EstimandAttributes()
    data: Data
    evidence: Evidence = Evidence()
    design: Design | None = None
    primary: Label
    scenarios: Annotated[dict[Label, AnyScenario], Field(min_length=1, max_length=MOST_SCENARIOS)]
    conflict: Conflict | None = None
    discussion: Prose = None
    report: Layout = Layout()

    @property
    def all_scenarios(self) -> dict[str, AnyScenario]:
        """The plan's scenarios, after no borrowing wherever there are current controls."""
        if self.arms.control is None:
            return self.scenarios
        return {REFERENCE: NoBorrowing(method="none")} | self.scenarios

    @property
    def sources(self) -> list[tuple[str, Source]]:
        """The role and description of every file that this stage opens."""
        roles = {"historical": self.data.historical, "current": self.data.current or []}
        return [(role, source) for role, sources in roles.items() for source in sources]

    @property
    def ingestion(self) -> Ingestion:
        """How the data are to be read."""
        endpoint = self.endpoint.model_copy(update={"better": None})
        return Ingestion(endpoint=endpoint, arms=self.arms, sources=self.sources)

    def analysis(self, name: str) -> Analysis:
        """One scenario, with its own priors in place of the plan's."""
        scenario = self.all_scenarios[name]
        priors = self.priors.model_copy(update=dict((scenario.priors or Priors()).stated))
        shared = {key: getattr(self, key) for key in Specification.model_fields}
        return Analysis(**shared | {"priors": priors}, scenario=scenario)
