"""Figures of the primary result and of its sensitivity."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from histborrow.files import Json
from histborrow.numerics.arrays import Array
from histborrow.report.base_view import Fitted
from histborrow.report.figures import style
from histborrow.report.figures.forest import Row, ceiling, forest
from histborrow.report.findings.sensitivity import PARAMETERS, curves_shown
from histborrow.report.naming import capitalized
from histborrow.report.scales import SIGNIFICANT, Scale
from histborrow.report.view import View

_DASHES = ("solid", "dashed", "dashdot", "dotted", (0, (6, 1, 1, 1, 1, 1)))


def _line(
    axes: Axes, curve: Json, label: str, colour: str, dashes: str, top: float | None = None
) -> None:
    """A density; with `top`, scaled to peak there."""
    density = np.array(curve["density"]) * (1 if top is None else top / ceiling(curve))
    axes.plot(curve["x"], density, color=colour, linestyle=dashes, label=label)


def _posterior(axes: Axes, curve: Json, label: str) -> None:
    axes.fill_between(curve["x"], curve["density"], facecolor=style.PALE, linewidth=0)
    _line(axes, curve, label, style.PRIMARY.colour, "solid")


def _ends(*summaries: Json | None) -> list[float | None]:
    return [summary[key] for summary in summaries if summary for key in ("lower", "upper")]


def prior_to_posterior(view: View) -> list[Figure]:
    """The control's prior, likelihood and posterior, and the treatment's posterior."""
    primary, curves = view.primary, view.primary["curves"]
    figure, axes = style.panel()
    top = max(ceiling(curves[key]) for key in ("prior", "control", "treatment") if key in curves)
    _posterior(
        axes, curves["control"], "Control, from history" if view.single_arm else "Control posterior"
    )
    if "likelihood" in curves:
        _line(axes, curves["prior"], "Control prior", style.INK, "dotted")
        _line(
            axes,
            curves["likelihood"],
            "Control likelihood",
            style.OBSERVED.colour,
            "dashdot",
            top / 2,
        )
    if "treatment" in curves:
        _line(axes, curves["treatment"], "Treatment posterior", style.GREY, "dashed")
    ends = [
        *_ends(primary["control"], primary.get("treatment"), view.control),
        primary["prior"]["median"],
    ]
    name = capitalized(view.endpoint.parameter)
    style.label_axis(axes, "x", view.parameter, name, style.parameter_span(view, ends, margin=0.25))
    _density_axis(axes, top)
    return [figure]


def _density_axis(axes: Axes, top: float) -> None:
    style.hide_heights(axes)
    axes.set(ylim=(0, 1.05 * top), ylabel="Density")
    style.legend(axes)


def _margins(view: View) -> list[float]:
    return sorted({criterion.margin for criterion in [*view.criteria, *view.no_go]})


def _draw_margins(view: View, axes: Axes) -> None:
    for i, margin in enumerate(_margins(view)):
        label = None if i else "Margins" if len(_margins(view)) > 1 else "Margin"
        axes.axvline(margin, color=style.RUST, linewidth=0.8, label=label)


def effect_posterior(view: View) -> list[Figure]:
    """The effect against the margins."""
    if view.effect is None:
        return []
    primary = view.primary
    alone = primary.get("without_borrowing") if primary["method"] != "none" else None
    figure, axes = style.panel()
    shown = [primary["curves"]["effect"]]
    _posterior(axes, shown[0], "Primary analysis")
    if alone:
        shown.append(primary["curves"]["effect_without_borrowing"])
        _line(axes, shown[1], "Without borrowing", style.REFERENCE.colour, style.REFERENCE.dashes)
    _line(axes, primary["curves"]["prior_effect"], "Induced prior", style.INK, "dotted")
    _draw_margins(view, axes)
    ends = [*_ends(primary["effect"], alone and alone["effect"]), *_margins(view)]
    limits = style.span(ends, view.estimand, margin=0.25)
    style.label_axis(axes, "x", view.estimand, capitalized(view.effect.noun), limits)
    _density_axis(axes, max(map(ceiling, shown)))
    return [figure]


def scenario_forest(view: View) -> list[Figure]:
    """Every scenario's estimate."""
    rows = [Row(s.name, s[view.target], style.look_of(view, s)) for s in view.scenarios]
    limits = style.span([*_ends(*(row.summary for row in rows)), *_margins(view)], view.estimand)
    name = capitalized(view.target_noun)
    return forest(rows, view.estimand, name, limits, lambda axes: _draw_margins(view, axes))


def tipping_weight(view: View) -> list[Figure]:
    """The result against a fixed weight."""
    return _tipping(view, "weight")


def tipping_vague_weight(view: View) -> list[Figure]:
    """The result against the vague weight."""
    return _tipping(view, "vague_weight")


def tipping_tau(view: View) -> list[Figure]:
    """The result against a fixed tau."""
    return _tipping(view, "tau")


def _tipping(view: View, parameter: str) -> list[Figure]:
    """The interval on the left, and each criterion's probability on the right."""
    scenario = curves_shown(view).get(parameter)
    if scenario is None:
        return []
    curve = scenario["sensitivity"][parameter]
    values, points = np.array(curve["values"]), curve["points"]
    scale, shown = _tipping_scale(parameter, values, curve["tipping_points"] or [])
    values, points = (
        values[shown],
        [point for point, keep in zip(points, shown, strict=True) if keep],
    )
    legend_rows = max(1, (len(view.criteria) + 2) // 2)
    figure = Figure(figsize=(style.WIDTH, 2.05 + 0.2 * legend_rows))
    width = 2.4 if view.criteria else style.WIDTH - 0.9
    panels = [style.place(figure, 0.7, 0.45, width, 1.5)]
    _interval_band(view, panels[0], scenario, values, points)
    if view.criteria:
        panels.append(style.place(figure, 3.85, 0.45, width, 1.5))
        _probability_lines(view, panels[1], scenario, values, points)
    for axes in panels:
        for tip in curve["tipping_points"] or []:
            axes.axvline(tip, color=style.INK, linewidth=0.8, linestyle="dotted")
        limits = (values[0] * scale.logarithmic, values[-1])
        style.label_axis(
            axes,
            "x",
            scale,
            capitalized(PARAMETERS[parameter]),
            limits,
            bins=4 if scale.logarithmic else 5,
        )
        style.legend(axes, columns=2)
    return [figure]


def _tipping_scale(parameter: str, values: Array, tips: Sequence[float]) -> tuple[Scale, Array]:
    """A logarithmic axis where the verdict changes too near zero to be seen otherwise."""
    if parameter == "tau" or not tips or min(tips) > 0.03:
        return SIGNIFICANT, np.ones(len(values), bool)
    return Scale(None, logarithmic=True), values > min(tips) / 100


def _interval_band(view: View, axes: Axes, scenario: Fitted, x: Array, points: list[Json]) -> None:
    lower, median, upper = (
        np.array([p[k] for p in points], float) for k in ("lower", "median", "upper")
    )
    axes.plot(x, median, color=style.look_of(view, scenario).colour, label="Median")
    axes.fill_between(x, lower, upper, facecolor=style.PALE, linewidth=0, label=f"{view.level} CrI")
    for margin in _margins(view):
        axes.axhline(margin, color=style.RUST, linewidth=0.8)
    limits = style.span([*_ends(*points), *_margins(view)], view.estimand)
    style.label_axis(axes, "y", view.estimand, capitalized(view.target_noun), limits, bins=5)


def _probability_lines(
    view: View, axes: Axes, scenario: Fitted, x: Array, points: list[Json]
) -> None:
    chances = np.array([point["probabilities"] for point in points])
    colour = style.look_of(view, scenario).colour
    for i, (criterion, dashes) in enumerate(zip(view.criteria, _DASHES, strict=False)):
        axes.plot(x, chances[:, i], color=colour, linestyle=dashes, label=view.chance_headers[i])
        axes.axhline(criterion.probability, color=style.RUST, linewidth=0.8, linestyle=dashes)
    limits = style.span(
        [chances.min(), chances.max(), *(c.probability for c in view.criteria)], SIGNIFICANT, 0.08
    )
    style.label_axis(axes, "y", SIGNIFICANT, "Posterior probability", limits, bins=5)
