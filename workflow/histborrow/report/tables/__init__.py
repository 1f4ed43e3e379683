"""Every table of the report, by the name of its CSV file."""

from collections.abc import Callable
from pathlib import Path

from histborrow.report.cells import Table
from histborrow.report.tables import appendix, data, diagnostics, plan, priors, results
from histborrow.report.view import View

_BUILDERS: list[Callable[[View], Table | None]] = [
    results.synopsis,
    plan.estimand,
    plan.decision_rule,
    plan.scenarios,
    data.files,
    data.groups,
    data.provenance,
    data.excluded_sources,
    data.comparability,
    priors.prior_summaries,
    priors.induced_priors,
    priors.quotable_mixtures,
    diagnostics.effective_sample_sizes,
    diagnostics.conflict,
    diagnostics.standardized_differences,
    diagnostics.dynamic_response,
    diagnostics.vague_parts,
    results.primary_result,
    results.probabilities,
    results.predictive_checks,
    results.scenario_results,
    results.tipping_points,
    results.leave_one_out,
    results.leave_one_out_by_scenario,
    appendix.numerical_error,
    appendix.software,
    appendix.hashes,
    appendix.guidance,
]


def build_tables(view: View) -> dict[str, Table]:
    """The tables that this study has."""
    built = {builder.__name__.replace("_", "-"): builder(view) for builder in _BUILDERS}
    return {name: table for name, table in built.items() if table is not None}


def write_tables(view: View, folder: Path) -> None:
    """One CSV file for each table."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in build_tables(view).items():
        table.write_csv(folder / f"{name}.csv")
