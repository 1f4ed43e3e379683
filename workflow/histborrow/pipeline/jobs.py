"""One function for each rule. Each imports only what it needs, since every job pays for that."""

import gc
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from histborrow.errors import DataError, HistborrowError, NumericalError, PlanError, PlanKeyError
from histborrow.families import family_of
from histborrow.files import MOST_DATA_BYTES, Json, read_bytes, read_json, sha256, write_json
from histborrow.progress import Progress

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
    contents = {path: read_bytes(Path(path), MOST_DATA_BYTES, DataError) for path in hashes}
    for path, content in contents.items():
        if sha256(content) != hashes[path]:
            raise DataError(f"{path}: the file changed while the run was starting. Run it again.")
    spec = json.loads(ingestion)
    write_json(output, family_of(spec).ingest(spec, contents))


def fit_scenario(name: str, analysis: str, plan_file: str, harmonized: str, output: str) -> None:
    """One scenario's results."""
    spec, Progress.label = json.loads(analysis), f"Scenario {name}: "
    try:
        write_json(output, family_of(spec).fit(name, spec, read_json(harmonized), plan_file))
    except PlanKeyError as failure:
        raise PlanError(f"{plan_file}: {failure}") from None
    except NumericalError as failure:
        raise NumericalError(
            f"{plan_file}: scenarios.{name}: its results cannot be computed accurately: {failure}. "
            "Check that its priors are on the scale of the data."
        ) from None


def collect_results(
    plan: str, provenance: Json, harmonized: str, fits: Sequence[str], output: str
) -> None:
    """results.json."""
    spec, scenarios = json.loads(plan), [read_json(fit) for fit in fits]
    write_json(output, family_of(spec).collect(spec, read_json(harmonized), scenarios, provenance))


def write_tables(results: str, folder: str) -> None:
    """The CSV files."""
    found = read_json(results)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in family_of(found["plan"]).tables(found).items():
        table.write_csv(Path(folder, f"{name}.csv"))


def draw_figures(results: str, folder: str) -> None:
    """The SVG files."""
    from histborrow.report.drawing import write_figures

    found = read_json(results)
    write_figures(family_of(found["plan"]).figures(found), Path(folder))


def render_report(results: str, figures: str, output: str) -> None:
    """The PDF."""
    from histborrow.report.pdf import write_pdf

    write_pdf(read_json(results), Path(figures), Path(output))
