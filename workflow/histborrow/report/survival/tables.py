"""Tables of survival data, priors and results."""

from histborrow import wording
from histborrow.files import Json
from histborrow.report.base_view import Fitted
from histborrow.report.cells import NOTHING, Cell, Interval, Num, Table
from histborrow.report.naming import capitalized
from histborrow.report.scales import SIGNIFICANT, WHOLE, Scale, chance, size
from histborrow.report.survival.findings import is_extrapolated
from histborrow.report.survival.view import PERCENT, RelativeView, SurvivalView
from histborrow.report.tables import data, priors
from histborrow.report.tables.priors import noting_gaps

_NOT_REACHED = Num("NR")


def _time_header(view: RelativeView) -> str:
    return view.time.headed("Interval")


def _exposure(value: float) -> Num:
    return Num(wording.significant(value, 4))


def groups(view: SurvivalView) -> Table:
    """Each study and arm."""
    table = data.groups(view.relative)
    table.notes = [
        "A relative hazard is a group's events over those expected from its exposure in each "
        "interval at the pooled history's hazards, which are taken as known. Limits are exact "
        f"Poisson ones. Exposure is in {view.exposure_unit}."
    ]
    return table


def intervals(view: SurvivalView) -> Table | None:
    """The statistics that the model sees."""
    if not view.endpoint.cutpoints:
        return None
    arms = [group for group in (view.control, view.treatment) if group]
    columns = [("History", view.data["pooled"]), *((g["label"], g["intervals"]) for g in arms)]
    rows: list[list[Cell]] = [[name] for name in view.intervals]
    header = [_time_header(view)]
    for label, counts in columns:
        header += [f"{label}: events", "Exposure", "Hazard"]
        for row, events, exposure in zip(rows, counts["events"], counts["exposure"], strict=True):
            hazard = SIGNIFICANT.number(events / exposure if exposure else None)
            row += [WHOLE.number(events), _exposure(exposure), hazard]
    note = "An event on a cutpoint counts in the interval that ends there."
    table = Table("Events, exposure and hazard in each interval", header, rows, [note])
    noting_gaps(table, "A dash marks an interval that no patient reached.")
    return table


def prior_summaries(view: SurvivalView) -> Table | None:
    """Each prior, and what it predicts."""
    n = view.primary["predictive"]["prior"]["n"]

    def cells(scenario: Fitted) -> list[Cell]:
        prior, predicted = scenario["prior"], scenario["predictive"]["prior"]
        moments = [PERCENT.number(prior[key]) for key in ("mean", "sd")]
        return [*moments, PERCENT.estimate(prior), WHOLE.interval(predicted)]

    header = ["Mean, %", "SD, %", f"Median, % ({view.level} CrI)"]
    header.append(f"Events by then in {wording.counted(n, 'control')} ({view.level})")
    caption = f"Priors for the {view.terms.parameter}, and prior predictive intervals"
    return view.by_scenario(caption, header, cells)


def quotable_mixtures(view: SurvivalView) -> Table | None:
    """Short mixtures for the relative hazard."""
    table = priors.quotable_mixtures(view)
    if table:
        table.caption = "Gamma mixtures that approximate the priors of the relative hazard"
    return table


def effective_sample_sizes(view: SurvivalView) -> Table | None:
    """In events."""
    return _sizes(view, "ess", "Effective sample sizes, in control events")


def effective_patients(view: SurvivalView) -> Table | None:
    """In patients."""
    if not any(scenario["ess_in_patients"]["per_event"] for scenario in view.scenarios):
        return None
    return _sizes(view, "ess_in_patients", "The same in patients followed as the history's were")


def _sizes(view: SurvivalView, key: str, caption: str) -> Table | None:
    measures = {"nominal": "Nominal", "moment": "Moment", "elir": "ELIR", "morita": "Morita"}
    measures |= {"borrowed": "Borrowed"} if view.control else {}
    possible = {
        "borrowed_expected": "Borrowed, predictive mean",
        "borrowed_maximum": "Borrowed, maximum",
    }
    possible = possible if key == "ess" and view.focus.get("outcomes") else {}

    def cells(scenario: Fitted) -> list[Cell]:
        outcomes = scenario.get("outcomes") or {}
        return [
            *(size(scenario[key][name]) for name in measures),
            *(size(outcomes.get(name)) for name in possible),
        ]

    note = "Only a weight gives a nominal size, and only a drift of finite variance a moment size."
    note += " A sampled regression has only some of the sizes." * any(
        s.get("sampler") for s in view.scenarios
    )
    return noting_gaps(
        view.by_scenario(caption, [*measures.values(), *possible.values()], cells), note
    )


def _check_cells(check: Json, threshold: float) -> list[Cell]:
    return [WHOLE.number(check["events"]), WHOLE.estimate(check), chance(check["p"], threshold)]


def _check_header(view: SurvivalView) -> list[str]:
    return ["Events", f"Predicted median ({view.level})", "Tail probability"]


def _by_interval(view: SurvivalView, found: Json) -> list[list[Cell]]:
    checks = zip(view.intervals, found.get("intervals") or [], strict=False)
    rows = [(name, check) for name, check in checks if check and view.endpoint.cutpoints]
    return [
        [name, *_check_cells(c, view.conflict_threshold)] for name, c in [*rows, ("All", found)]
    ]


def conflict_by_interval(view: SurvivalView) -> Table | None:
    """The controls' events against the prior's prediction."""
    if not (view.control and view.endpoint.cutpoints and view.focus["conflict"].get("intervals")):
        return None
    caption = f"The controls' events on their prior predictive distribution: {view.focus.name}"
    header = [_time_header(view), *_check_header(view)]
    table = Table(caption, header, _by_interval(view, view.focus["conflict"]))
    return noting_gaps(table, "A dash marks a limit of over a billion events.")


def predictive_checks(view: SurvivalView) -> Table | None:
    """Each arm against its own posterior predictive distribution."""
    rows = [
        [view.data[arm]["label"], *row]
        for arm in ("control", "treatment")
        if arm in view.primary["predictive"]
        for row in _by_interval(view, view.primary["predictive"][arm])
    ]
    header = ["Arm", _time_header(view), *_check_header(view)]
    return Table("Posterior predictive checks of events, given the exposure", header, rows)


def survival_summaries(view: SurvivalView) -> Table:
    """Survival at each landmark, the median and the restricted mean."""
    primary, time, at = view.primary, view.time, view.endpoint.time_text
    keys = [key for key in ("control", "treatment", "difference") if key in primary["median"]]

    def median(arm: str) -> Cell:
        found = primary["median"]
        if arm == "difference":
            late = any(is_extrapolated(view, found[key], "upper") for key in keys[:2])
            return NOTHING if late else time.estimate(found[arm])
        numbers = [
            _NOT_REACHED if is_extrapolated(view, found[arm], key) else time.number(found[arm][key])
            for key in ("lower", "upper", "median")
        ]
        return Interval(*numbers)

    area, noun = primary["restricted_mean"], capitalized(view.curve_noun)
    rows: list[list[Cell]] = [
        [f"{noun} at {at(found['time'])}, %", *(PERCENT.estimate(found[key]) for key in keys)]
        for found in primary["landmarks"]
    ]
    rows.append([time.headed("Median time"), *map(median, keys)])
    name = time.headed(f"Restricted mean up to {wording.stated(area['time'])}")
    rows.append([name, *(time.estimate(area[key]) for key in keys)])
    late = any(_NOT_REACHED in str(cell) for cell in rows[-2][1:])
    note = f"Posterior medians with {view.level} CrIs."
    note += " The difference is treatment minus control." * (len(keys) > 1)
    note += " NR: not reached within the follow-up." * late
    caption = "Survival, median and restricted mean under the primary analysis"
    return Table(caption, ["Quantity", *map(str.capitalize, keys)], rows, [note])


def survival_by_scenario(view: SurvivalView) -> Table | None:
    """Absolute effects, which borrowing moves too."""
    key, time = "difference" if view.effect else "control", view.time
    area = view.primary["restricted_mean"]["time"]

    def cells(scenario: Fitted) -> list[Cell]:
        return [
            PERCENT.estimate(scenario["landmarks"][0][key]),
            time.estimate(scenario["restricted_mean"][key]),
        ]

    names = [
        f"{view.endpoint.parameter}, %",
        time.headed(f"restricted mean up to {wording.stated(area)}"),
    ]
    header = [capitalized(f"{'difference in ' * bool(view.effect)}{name}") for name in names]
    return view.by_scenario(f"On the scale of survival, with {view.level} CrIs", header, cells)


def proportional_hazards(view: SurvivalView) -> Table | None:
    """The hazard ratio in each interval."""
    found = view.data["proportionality"]
    if not (found and view.endpoint.cutpoints and any(found["intervals"])):
        return None
    rows: list[list[Cell]] = [
        [name, Scale(None).estimate(ratio, "value")]
        for name, ratio in zip(view.intervals, found["intervals"], strict=True)
        if ratio
    ]
    against = "the trial's own controls" if view.control else "the pooled history"
    notes = [
        f"Against {against}, with exact conditional limits. Intervals without events are left out."
    ]
    header = [_time_header(view), f"Hazard ratio ({view.level} CI)"]
    table = Table("The observed hazard ratio in each interval", header, rows, notes)
    return noting_gaps(table, "A dash marks an infinite value.")


def other_cutpoints(view: SurvivalView) -> Table | None:
    """The primary analysis under each set of cutpoints."""
    primary, others = view.primary, view.primary["cutpoints"]
    if not others:
        return None

    def name(cutpoints: list[float]) -> str:
        return ", ".join(map(wording.stated, cutpoints)) or "None (exponential)"

    own = {key: primary.get(key) for key in others[0]}
    rows: list[list[Cell]] = [
        [
            f"{name(view.endpoint.cutpoints)}, as planned",
            *view.result_cells(primary[view.target], own),
        ],
        *([name(result["cutpoints"]), *view.result_cells(result, result)] for result in others),
    ]
    header = [view.time.headed("Cutpoints"), *view.result_header(others[0])]
    return Table("The primary analysis under other cutpoints", header, rows, marked=[0])


def numerical_error(view: SurvivalView) -> Table | None:
    """How far the results moved at the last refinement."""
    kinds = {
        "probability": "Probabilities, absolute",
        "summary": "Hazard ratio, relative to its interval",
    }
    kinds = kinds if view.analysed and view.effect else {}
    kinds["points"] = "Survival, relative to its interval"

    def cells(scenario: Fitted) -> list[Cell] | None:
        errors = scenario.get("numerical_error")
        return [_magnitude(errors[kind]) for kind in kinds] if errors else None

    return view.by_scenario("Estimated numerical error", list(kinds.values()), cells)


def _magnitude(error: float) -> Num:
    text = f"{max(error, 1e-12):.0E}".replace("-0", "-").replace("-", wording.MINUS)
    return Num("<" * (error < 1e-12) + text)
