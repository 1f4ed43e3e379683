"""One function for each rule. Each imports only what it needs, since every job pays for that."""

import gc
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from histborrow.errors import DataError, HistborrowError, NumericalError, PlanError, PlanKeyError
from histborrow.families import family_of
from histborrow.files import (
    MOST_DATA_BYTES,
    Json,
    hashes_in,
    read_bytes,
    read_json,
    sha256,
    unwritable,
    whole,
    write_json,
)
from histborrow.progress import Progress

REFUSAL = "Error: "


@contextmanager
def logged(log: str) -> Iterator[None]:
    """A refusal goes to the job's log, from which the workflow shows it last, with no traceback."""
    # A job is short and makes many small objects: at its default pace, and again at exit, Python's
    # garbage collector would take a quarter of the time.
    gc.set_threshold(200_000, 100)
    try:
        try:
            yield
            Path(log).write_text("Done.\n", encoding="utf-8")
        except OSError as failure:
            raise unwritable(failure) from None
    except HistborrowError as refusal:
        try:
            Path(log).write_text(f"{REFUSAL}{refusal}\n", encoding="utf-8")
        except OSError:  # a full disk has no room for the log either
            print(f"{REFUSAL}{refusal}", file=sys.stderr)
        sys.exit(1)
    gc.freeze()


def harmonized(ingestion: Json, hashes: Mapping[str, str]) -> Json:
    """The data in the files that have these hashes."""
    contents = {path: read_bytes(Path(path), MOST_DATA_BYTES, DataError) for path in hashes}
    for path, content in contents.items():
        if sha256(content) != hashes[path]:
            raise DataError(f"{path}: the file changed while the run was starting. Run it again.")
    return family_of(ingestion).ingest(ingestion, contents)


def ingest_data(ingestion: str, hashes: Mapping[str, str], output: str) -> None:
    """Read, check and summarize the data."""
    write_json(output, harmonized(json.loads(ingestion), hashes))


def record_run(study_id: str, unrecorded: Mapping[str, Json], data: str) -> None:
    """Put the run on record, once its data can be read and before any result exists."""
    from histborrow.records import guard
    from histborrow.records.ledger import LOOK, Ledger
    from histborrow.results import trial_groups

    ledger = Ledger.open(study_id)
    for kind, content in unrecorded.items():
        if kind == LOOK and not guard.recorded(content, ledger):
            sizes = {name: group["n"] for name, group in trial_groups(read_json(data)).items()}
            ledger.add(kind, content | {"sizes": sizes})
        elif kind != LOOK and not ledger.of(kind):  # a job may be retried
            ledger.add(kind, content)


def fit_scenario(name: str, analysis: str, plan_file: str, data: str, output: str) -> None:
    """One scenario's results, in a file."""
    write_json(output, fitted(name, json.loads(analysis), plan_file, read_json(data)))


def fitted(name: str, analysis: Json, plan_file: str, data: Json) -> Json:
    """One scenario's results."""
    Progress.label = f"Scenario {name}: "
    try:
        return family_of(analysis).fit(name, analysis, data, plan_file)
    except PlanKeyError as failure:
        raise PlanError(f"{plan_file}: {failure}") from None
    except NumericalError as failure:
        raise NumericalError(
            f"{plan_file}: scenarios.{name}: its results cannot be computed accurately: {failure}. "
            "Check that its priors are on the scale of the data."
        ) from None


def collect_results(
    plan: str, provenance: Json, dry_run: str | None, data: str, fits: Sequence[str], output: str
) -> None:
    """results.json."""
    from histborrow.records.account import account
    from histborrow.records.ledger import Ledger
    from histborrow.records.seen import note_unfrozen_run

    spec, scenarios = json.loads(plan), [read_json(fit) for fit in fits]
    results = family_of(spec).collect(spec, read_json(data), scenarios, provenance)
    ledger = Ledger.open(results["study"])
    if not (ledger.version or dry_run or results["stage"] == "design"):
        note_unfrozen_run(results)
    write_json(output, results | {"record": account(results, ledger, dry_run)})


def write_tables(results: str, folder: str) -> None:
    """The CSV files."""
    from histborrow.report.tables.records import record_tables

    found = read_json(results)
    family = family_of(found["plan"])
    tables = family.tables(found) | record_tables(family.context(found)["view"])
    with whole(folder) as partial:
        partial.mkdir()
        for name, table in tables.items():
            table.write_csv(partial / f"{name}.csv")


def draw_figures(results: str, folder: str) -> None:
    """The SVG files."""
    from histborrow.report.drawing import write_figures

    found = read_json(results)
    with whole(folder) as partial:
        write_figures(family_of(found["plan"]).figures(found), partial)


def render_report(results: str, figures: str, output: str, stamp: str | None = None) -> None:
    """The PDF, and last of all the hashes by which an edited output is noticed."""
    from histborrow.report.pdf import write_pdf

    with whole(output) as partial:
        write_pdf(read_json(results), Path(figures), partial)
    if stamp:
        write_json(stamp, output_hashes(Path(output).parent))


def output_hashes(reports: Path) -> dict[str, str]:
    """Those of a report's own files, and of nothing that a user has put beside them."""
    ours = re.compile(r"results\.json|report\.pdf|tables/[\w-]+\.csv|figures/[\w-]+\.svg")
    return {name: sha for name, sha in hashes_in(reports).items() if ours.fullmatch(name)}
