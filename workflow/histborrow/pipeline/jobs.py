"""One function for each rule. Each imports only what it needs, since every job pays for that."""

import gc
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from histborrow.errors import DataError, HistborrowError, NumericalError
from histborrow.files import MOST_DATA_BYTES, Json, read_bytes, read_json, sha256, write_json

if TYPE_CHECKING:
    from histborrow.report.view import View

REFUSAL = "Error: "


@contextmanager
def logged(log: str) -> Iterator[None]:
    """A refusal goes to the job's log, from which the workflow shows it last, with no traceback."""
    # A job is short and makes many small objects: at its default pace, and again at exit, Python's
    # garbage collector would take a quarter of the time.
    gc.set_threshold(200_000, 100)
    try:
        yield
    except HistborrowError as refusal:
        Path(log).write_text(f"{REFUSAL}{refusal}\n", encoding="utf-8")
        sys.exit(1)
    Path(log).write_text("Done.\n", encoding="utf-8")
    gc.freeze()


def ingest_data(ingestion: str, hashes: Mapping[str, str], output: str) -> None:
    """Read, check and summarize the data."""
    from histborrow.data.harmonize import harmonize
    from histborrow.plan.schema import Ingestion

    contents = {path: read_bytes(Path(path), MOST_DATA_BYTES, DataError) for path in hashes}
    for path, content in contents.items():
        if sha256(content) != hashes[path]:
            raise DataError(f"{path}: the file changed while the run was starting. Run it again.")
    data = harmonize(Ingestion.model_validate(json.loads(ingestion)), contents)
    write_json(output, data.model_dump())


def fit_scenario(name: str, analysis: str, plan_file: str, harmonized: str, output: str) -> None:
    """One scenario's results."""
    from histborrow.analysis import scenario
    from histborrow.data.groups import StudyData
    from histborrow.plan.checks import scenario_study_problems
    from histborrow.plan.refusal import refusal
    from histborrow.plan.schema import Analysis

    spec = Analysis.model_validate(json.loads(analysis))
    data = StudyData.model_validate(read_json(harmonized))
    if problems := list(scenario_study_problems(name, spec.scenario, data.studies)):
        raise refusal(plan_file, problems)
    try:
        write_json(output, scenario.fit_scenario(spec, data))
    except NumericalError as failure:
        raise NumericalError(
            f"{plan_file}: scenarios.{name}: its results cannot be computed accurately: {failure}. "
            "Check that its priors are on the scale of the data."
        ) from None


def collect_results(
    plan: str, provenance: Json, harmonized: str, fits: Sequence[str], output: str
) -> None:
    """results.json."""
    from histborrow.analysis.results import collect
    from histborrow.data.groups import StudyData
    from histborrow.plan.schema import Plan

    spec, data = (
        Plan.model_validate(json.loads(plan)),
        StudyData.model_validate(read_json(harmonized)),
    )
    scenarios = dict(zip(spec.all_scenarios, map(read_json, fits), strict=True))
    write_json(output, collect(spec, data, scenarios, provenance))


def _view(results: str) -> "View":
    from histborrow.report.view import View

    return View(read_json(results))


def write_tables(results: str, folder: str) -> None:
    """The CSV files."""
    from histborrow.report import tables

    tables.write_tables(_view(results), Path(folder))


def draw_figures(results: str, folder: str) -> None:
    """The SVG files."""
    from histborrow.report import figures

    figures.write_figures(_view(results), Path(folder))


def render_report(results: str, figures: str, output: str) -> None:
    """The PDF."""
    from histborrow.report.pdf import write_pdf

    write_pdf(_view(results), Path(figures), Path(output))
