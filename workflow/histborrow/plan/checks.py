"""Whether the plan's keys agree with each other, and with the studies in the data."""

from collections.abc import Iterable, Sequence

from histborrow.data.groups import StudyData
from histborrow.endpoints.continuous import Continuous
from histborrow.errors import listing, suggestion
from histborrow.labels import among, same_label
from histborrow.plan.common import REFERENCE, BasePlan, Problems
from histborrow.plan.design_checks import design_problems, interim_problems
from histborrow.plan.ranges import effect_range, in_range
from histborrow.plan.schema import Analysis, Plan
from histborrow.plan.source_checks import source_problems


def plan_problems(plan: Plan) -> Problems:
    """Everything that can be found without opening the data."""
    checks = (_arms, _sources, _priors, _scenarios, _decision, _queries)
    yield from [problem for check in checks for problem in check(plan)] or design_problems(plan)


def _unknown_studies(key: str, labels: Iterable[str], studies: Sequence[str]) -> Problems:
    for label in labels:
        if not among(label, studies):
            yield key, f"The history has no study '{label}'. {suggestion(label, studies)}"


def analysis_problems(name: str, analysis: Analysis, data: StudyData) -> Problems:
    """Places where one scenario does not fit the data."""
    scenario = analysis.scenario
    yield from _unknown_studies(f"scenarios.{name}.studies", scenario.studies or [], data.studies)
    for key, problem in scenario.problems(scenario.studies or data.studies):
        yield f"scenarios.{name}.{key}", problem
    yield from interim_problems(analysis, data)


def evidence_problems(plan: BasePlan, studies: Sequence[str]) -> Problems:
    """Places where the sponsor's account of the sources does not fit the data."""
    yield from _unknown_studies("evidence.sources", plan.evidence.sources, studies)
    for exclusion in plan.evidence.excluded or []:
        if among(exclusion.name, studies):
            yield (
                "evidence.excluded",
                f"'{exclusion.name}' is listed as excluded, but is in the historical data. "
                "Drop its rows with `where`, or take it off this list.",
            )


def _arms(plan: Plan) -> Problems:
    control, treatment = plan.arms.control, plan.arms.treatment
    if control is None and treatment is None:
        yield "arms", "Both arms are null. Give the label of at least one."
    elif control is not None and treatment is not None and same_label(control, treatment):
        yield "arms", f"Both arms are labelled '{control}'. Give each its own label."


def _sources(plan: Plan) -> Problems:
    endpoint = plan.endpoint
    yield from source_problems(plan, endpoint.layouts, has_arms=True, timed=False)
    if isinstance(endpoint, Continuous) and endpoint.sigma and endpoint.reference_sd:
        yield "endpoint.reference_sd", "With sigma given, sigma is one patient's SD. Remove this."


def _priors(plan: Plan) -> Problems:
    if plan.priors.control is None:
        yield "priors.control", "This key is required: no prior has a default."
    if plan.priors.treatment is None and plan.arms.treatment is not None:
        yield "priors.treatment", "This key is required: no prior has a default."
    stated = [(f"priors.{arm}", prior) for arm, prior in plan.priors.stated]
    for name, scenario in plan.scenarios.items():
        stated += [(f"scenarios.{name}.{key}", p) for key, p in scenario.conjugate_priors()]
    endpoint = plan.endpoint
    for key, prior in stated:
        if prior.family != endpoint.family:
            yield (
                key,
                f"A {endpoint.type} endpoint takes a {endpoint.family} prior, "
                f"not a {prior.family} one.",
            )


def _scenarios(plan: Plan) -> Problems:
    if plan.primary not in plan.all_scenarios:
        hint = suggestion(plan.primary, plan.all_scenarios)
        yield "primary", f"There is no scenario '{plan.primary}'. {hint}"
    reference = plan.scenarios.get(REFERENCE)
    if reference and (reference.method != "none" or reference.robust):
        yield f"scenarios.{REFERENCE}", "This name is reserved for no borrowing. Choose another."
    for name, scenario in plan.scenarios.items():
        studies = scenario.studies or []
        if repeated := sorted({label for label in studies if studies.count(label) > 1}):
            yield f"scenarios.{name}.studies", f"{listing(repeated)} is given twice. List it once."


def _decision(plan: Plan) -> Problems:
    decision, endpoint = plan.decision, plan.endpoint
    if decision is None:
        if plan.stage == "interim":
            yield "decision", "An interim predicts success, so it needs a success rule. Add one."
        return
    if plan.arms.treatment is None:
        yield "decision", "With `treatment: null` there is no effect to decide on. Remove this key."
    elif decision.effect not in endpoint.effects:
        yield "decision.effect", f"For a {endpoint.type} endpoint use: {listing(endpoint.effects)}."
    else:
        for rule, criteria in (("success", decision.success), ("no_go", decision.no_go)):
            for number, criterion in enumerate(criteria, 1):
                key = f"decision.{rule}[{number}].margin"
                yield from in_range(key, criterion.margin, effect_range(plan))
    if endpoint.better is None:
        yield "endpoint.better", "A success rule needs this key. Give `higher` or `lower`."


def _queries(plan: Plan) -> Problems:
    for number, query in enumerate(plan.queries, 1):
        key = f"queries[{number}]"
        if query.of != "control" and plan.arms.treatment is None:
            yield key, f"With `treatment: null` there is no {query.of}. Ask about the control."
        elif query.of != "effect":
            yield from in_range(key, query.value, plan.endpoint.link.bounds)
        elif plan.decision is None:
            yield key, "The effect's scale comes from decision.effect. Add a decision."
        elif plan.decision.effect in plan.endpoint.effects:
            yield from in_range(key, query.value, effect_range(plan))
