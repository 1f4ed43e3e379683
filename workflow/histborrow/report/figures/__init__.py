"""Every figure of the report, by the name of its SVG file."""

import warnings
from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from histborrow.report.figures import diagnostics, evidence, results, style
from histborrow.report.view import View

_BUILDERS: list[Callable[[View], list[Figure]]] = [
    evidence.data_forest,
    evidence.drift,
    evidence.prior_densities,
    diagnostics.borrowed_by_outcome,
    diagnostics.prior_predictive,
    results.prior_to_posterior,
    results.effect_posterior,
    results.scenario_forest,
    results.tipping_weight,
    results.tipping_vague_weight,
    results.tipping_tau,
]


def write_figures(view: View, folder: Path) -> None:
    """One SVG file for each figure; one that runs over a page continues in NAME-2.svg."""
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's own settings must not change the report
        matplotlib.rcParams.update(style.SETTINGS)
        # Text stays text in the SVG, and the PDF finds another font for a missing letter.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        for builder in _BUILDERS:
            name = builder.__name__.replace("_", "-")
            for page, figure in enumerate(builder(view), 1):
                path = folder / (f"{name}.svg" if page == 1 else f"{name}-{page}.svg")
                figure.savefig(path, metadata={"Date": None, "Creator": None}, transparent=True)
