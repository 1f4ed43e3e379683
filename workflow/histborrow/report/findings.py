"""The sentences that state what this study found. Each is used wherever that finding appears."""

from itertools import pairwise

from histborrow import wording
from histborrow.files import Json
from histborrow.report.scales import SIGNIFICANT, chance, size
from histborrow.report.view import Fitted, View

PARAMETERS = {"weight": "fixed weight", "vague_weight": "vague weight", "tau": "fixed τ"}
_MOST_NAMED = 4


def verdict_clause(view: View, result: Json | Fitted) -> str:
    """'the success rule is met', and its like."""
    if view.no_go:
        return f"the verdict is “{view.verdict(result).lower()}”"
    return f"the success rule is {'' if result['success'] else 'not '}met"


def estimate(view: View) -> str:
    """The primary estimate and its interval."""
    summary, scale = view.primary[view.target], view.estimand
    return (
        f"The {view.target_noun} is estimated at {scale.text(summary['median'])} "
        f"({view.level} credible interval {scale.limits(summary)})."
    )


def verdict(view: View) -> str:
    """The probabilities against their thresholds, and what follows."""
    if not view.criteria:
        return "The plan has no success rule, so there is no verdict."
    clauses = [
        f"that {view.claim(criterion)} is {value} (required: above "
        f"{wording.stated(criterion.probability)})"
        for criterion, value in zip(view.criteria, view.chances(view.primary), strict=True)
    ]
    both = view.primary["success"] and view.primary.get("no_go")
    return (
        f"The posterior probability {wording.joined(clauses)}. "
        f"Under the primary analysis {verdict_clause(view, view.primary)}."
        + " The no-go rule is met as well; the success rule takes precedence."
        * bool(both)
    )


def dependence(view: View) -> tuple[str, str]:
    """Whether the conclusion depends on borrowing: a headline, and the grounds for it."""
    primary = view.primary
    if view.single_arm:
        return (
            "The comparison rests wholly on history.",
            "The trial has no controls of its own. Conflict between history and trial cannot be "
            "checked, and no method can adapt to it: any difference between the populations is "
            "read as an effect of treatment.",
        )
    if primary["method"] == "none":
        return (
            "The conclusion does not depend on borrowing.",
            "The primary analysis borrows nothing.",
        )
    alone = primary["without_borrowing"]
    if not view.criteria:
        scale = view.estimand
        return (
            "There is no verdict that could depend on borrowing.",
            f"Borrowing takes the estimate from {scale.text(alone[view.target]['median'])} to "
            f"{scale.text(primary[view.target]['median'])}.",
        )
    with_history = verdict_clause(view, primary)
    if alone["verdict"] == primary["verdict"]:
        return (
            "The conclusion does not depend on borrowing.",
            f"With borrowing and without it, {with_history}.",
        )
    return (
        "The conclusion depends on borrowing.",
        f"With borrowing {with_history}; on the trial's own data {verdict_clause(view, alone)}. "
        "It stands only if the historical data are accepted as relevant to this trial.",
    )


def borrowing(view: View, scenario: Fitted) -> str:
    """How much was borrowed."""
    ess = scenario["ess"]
    unit = ess["unit"]
    measures = [
        f"{size(ess[key])} {unit} {how}"
        for key, how in (("elir", "by expected local information"), ("moment", "by its moments"))
        if ess[key] is not None
    ]
    worth = f"The prior is worth {wording.joined(measures)}." if measures else ""
    if ess.get("borrowed") is None:
        return worth or "The prior is too heavy-tailed to have an effective sample size."
    enrolled = view.control["amount"]
    if scenario["method"] == "none":
        return "Nothing is borrowed."
    if ess["borrowed"] < 0:
        return (
            f"{worth} Borrowing left the control estimate less precise than without it, as if "
            f"{size(-ess['borrowed'])} of the trial's {SIGNIFICANT.stated(enrolled)} control "
            f"{unit} had been lost."
        )
    more = ": more than were enrolled" * (ess["borrowed"] > enrolled)
    return (
        f"{worth} The gain in precision equals that of adding {size(ess['borrowed'])} {unit} to "
        f"the {SIGNIFICANT.stated(enrolled)} in the control arm{more}."
    )


def is_flagged(view: View, scenario: Fitted) -> bool:
    """Whether the observed control is in conflict with a scenario's prior."""
    return bool(scenario["conflict"]["p"] < view.conflict_threshold)


def conflict(view: View) -> str:
    """Whether history and trial conflict."""
    if view.single_arm:
        return "Conflict cannot be checked, because the trial has no controls."
    focus = view.focus
    source = (
        "the plan's threshold" if view.plan.conflict else "this software's conventional threshold"
    )
    tail = chance(focus["conflict"]["p"], view.conflict_threshold)
    whose = "" if focus is view.primary else f" under “{focus.name}”"
    start = f"The trial's controls have a prior predictive tail probability of {tail}{whose}"
    limit = f"{source} of {wording.stated(view.conflict_threshold)}"
    if is_flagged(view, focus):
        return f"Conflict is flagged. {start}, below {limit}."
    others = [s for s in view.scenarios if s["method"] != "none" and is_flagged(view, s)]
    scope = " for the primary analysis" * bool(others and not whose)
    elsewhere = f" It is flagged under {named(others)}." if others else ""
    return (
        f"No conflict is flagged{scope}. {start}, not below {limit}.{elsewhere} "
        "The absence of a flag is not evidence of exchangeability."
    )


def named(scenarios: list[Fitted]) -> str:
    """A few scenarios by name, or many by their number."""
    if len(scenarios) > _MOST_NAMED:
        return f"{len(scenarios)} of the scenarios"
    return wording.joined(f"“{scenario.name}”" for scenario in scenarios)


def agreement(view: View) -> str:
    """Whether the scenarios agree."""
    count = len(view.scenarios)
    if count == 1:
        return "The plan has no other scenario to compare with."
    if not view.criteria:
        medians = [m for s in view.scenarios if (m := s[view.target]["median"]) is not None]
        lowest, highest = (view.estimand.text(f(medians, default=None)) for f in (min, max))
        return f"Over the {count} scenarios the estimate ranges from {lowest} to {highest}."
    others = [s for s in view.scenarios if s["verdict"] != view.primary["verdict"]]
    if not others:
        return f"{'Both' if count == 2 else f'All {count}'} scenarios give the same verdict."
    return (
        f"Of the {count} scenarios, the verdict differs from the primary one under {named(others)}."
    )


def tipping(view: View, scenario: Fitted, parameter: str) -> str:
    """Where success is gained or lost along a parameter."""
    curve, noun = scenario["sensitivity"][parameter], PARAMETERS[parameter]
    points, met = curve["tipping_points"], curve["points"][0]["success"]
    if not points:
        span = (
            f"up to {SIGNIFICANT.number(curve['values'][-1])}"
            if parameter == "tau"
            else "from 0 to 1"
        )
        return f"The success rule is met at {'every' if met else 'no'} {noun} {span}."
    edges = [None, *map(tipping_value, points), None]
    spans = [
        f"below {upper}"
        if lower is None
        else f"above {lower}"
        if upper is None
        else f"from {lower} to {upper}"
        for lower, upper in list(pairwise(edges))[not met :: 2]
    ]
    return f"The success rule is met only at a {noun} {wording.joined(spans, 'or')}."


def tipping_value(value: float) -> str:
    """Three digits, and more next to 1."""
    return wording.probability(value, 1.0) if 0.999 < value < 1 else wording.significant(value)


def influence(view: View, scenario: Fitted) -> str:
    """Whether any one study decides the verdict."""
    without = scenario["leave_one_out"]
    if not view.criteria:
        medians = [r["median"] for r in without.values() if r["median"] is not None]
        lowest, highest = (view.estimand.text(f(medians, default=None)) for f in (min, max))
        return f"With one study left out, the estimate ranges from {lowest} to {highest}."
    decisive = [
        label for label, result in without.items() if result["verdict"] != scenario["verdict"]
    ]
    if not decisive:
        return "Leaving out any one historical study does not change the verdict."
    if len(decisive) > _MOST_NAMED:
        return f"Leaving out any one of {len(decisive)} historical studies changes the verdict."
    return f"Leaving out {wording.joined(decisive, 'or')} changes the verdict."


def sizes(view: View) -> str | None:
    """Where the arms' sizes differ from the plan's."""
    if view.plan.design is None:
        return None
    differing = [
        f"{view.data[arm]['n']:,} in the {arm} arm against {planned:,} planned"
        for arm, planned in view.plan.design.n
        if view.data[arm] and view.data[arm]["n"] != planned
    ]
    return (
        f"The patients analysed differ from the plan: {wording.joined(differing)}."
        if differing
        else None
    )


def rests_on_history(view: View) -> bool:
    """Whether the verdict would be different, or impossible, without the history."""
    alone = view.primary.get("without_borrowing") or {}
    return view.single_arm or alone.get("verdict") != view.primary.get("verdict")


def invented(view: View) -> str:
    """Which data are not real."""
    which = {"all": "All the", "historical": "The historical", "current": "The trial's"}
    return (
        f"{which[view.plan.study.invented]} data are invented." if view.plan.study.invented else ""
    )


def observed_range(view: View) -> str:
    """The span of the historical estimates."""
    values = [study["value"] for study in view.data["historical"]]
    lowest, highest = view.parameter.text(min(values)), view.parameter.text(max(values))
    span = lowest if lowest == highest else f"{lowest} to {highest}"
    return f"an observed {view.endpoint.parameter} of {span}"


def borrowing_more_than_enrolled(view: View) -> list[Fitted]:
    """The scenarios in which history outweighs the trial's controls."""
    enrolled = view.control["amount"] if view.control else float("inf")
    return [s for s in view.scenarios if (s["ess"].get("borrowed") or 0) > enrolled]


def furthest_source(view: View) -> str:
    """The study that differs most from the trial's controls."""
    history = view.data["historical"]
    study = max(history, key=lambda source: abs(source["standardized_difference"]))
    distance = f"by {wording.fixed(abs(study['standardized_difference']), 2)} standard errors"
    if len(history) == 1:
        return f"The historical source differs from the trial's controls {distance}."
    return f"The source furthest from the trial's controls, {study['label']}, differs {distance}."


def poorly_fitted_arms(view: View) -> list[str]:
    """The arms that fail their posterior predictive check."""
    checks = view.primary["predictive"]
    arms = [arm for arm in ("control", "treatment") if arm in checks]
    return [f"the {arm} arm" for arm in arms if checks[arm]["p"] < view.conflict_threshold]


def curves_shown(view: View) -> dict[str, Fitted]:
    """For each parameter, the scenario whose curve along it is drawn."""

    def having(parameter: str) -> Fitted | None:
        return view.first_with(lambda scenario: parameter in scenario["sensitivity"])

    return {parameter: scenario for parameter in PARAMETERS if (scenario := having(parameter))}


def varied_name(scenario: Fitted, parameter: str) -> str:
    """A scenario's name, without the weight that the curve replaces."""
    if parameter != "weight" or scenario.spec.label:
        return scenario.name
    stem = "Robust power prior" if scenario.spec.robust else "Power prior"
    own = scenario.spec.studies or scenario.spec.priors
    return f"{stem}, otherwise as in “{scenario.name}”" if own else stem


def left_out_scenario(view: View) -> Fitted | None:
    """The scenario that is shown with each study left out."""
    return view.first_with(lambda scenario: scenario["leave_one_out"])
