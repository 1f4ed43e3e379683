"""No report stands as current unless it is. What stood before is set aside, never destroyed."""

import contextlib
import shutil
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from histborrow.errors import PlanError
from histborrow.files import Json, read_bytes, read_json
from histborrow.pipeline.run import REPORTS, Run, shown_path
from histborrow.plan.load import MOST_BYTES, parse_yaml

SUPERSEDED = REPORTS / "_superseded"  # no study's id can start with an underscore
RESULTS, RENDERED = "results.json", ("report.pdf", "tables", "figures")


def provenance_in(folder: Path) -> Json:
    """What the results in a folder say of their origin; nothing if they are absent or damaged."""
    try:
        return dict(read_json(folder / RESULTS)["provenance"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def set_aside(folder: Path, names: Iterable[str] = (RESULTS, *RENDERED)) -> Path | None:
    """Move outputs to a new dated folder, under names that no one could take for current."""
    present = [folder / name for name in names if (folder / name).exists()]
    if not present:
        return None
    stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    places = (SUPERSEDED / folder.name / (stamp + f"-{n}" * (n > 1)) for n in count(1))
    destination = next(place for place in places if not place.exists())
    destination.mkdir(parents=True)
    for path in present:
        shutil.move(path, destination / f"superseded-{path.name}")
    return destination


def set_aside_stale(run: Run) -> Path | None:
    """Before Snakemake looks at the outputs, take away those that do not match the inputs."""
    if provenance_in(run.reports).get("digest") != run.provenance["digest"]:
        run.rendered.unlink(missing_ok=True)
        return set_aside(run.reports)
    return None if run.rendered.exists() else set_aside(run.reports, RENDERED)


def set_aside_after_refusal(plan_path: Path) -> list[Path]:
    """A refused plan may not even give its id, so its outputs are also found by their origin."""
    study_id = None
    with contextlib.suppress(PlanError, KeyError, TypeError):
        study_id = str(parse_yaml(read_bytes(plan_path, MOST_BYTES, PlanError), "")["study"]["id"])
    folders = [
        folder
        for folder in REPORTS.glob("[!_.]*")
        if folder.name == study_id
        or provenance_in(folder).get("plan_file") == shown_path(plan_path)
    ]
    return [place for folder in folders if (place := set_aside(folder))]


def clear_work(run: Run) -> None:
    """Remove old logs, and the intermediates of earlier plans, data and code."""
    current = {run.harmonized, run.rendered, *run.fits}
    for path in [*run.work.glob("*"), *run.work.glob("logs/*")]:
        if path.is_file() and path not in current:
            path.unlink()
