"""What the Snakefile does before, and after, the jobs."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import histborrow
from histborrow.errors import HistborrowError, PlanError
from histborrow.pipeline import staleness
from histborrow.pipeline.jobs import REFUSAL
from histborrow.pipeline.run import DEFAULT_PLAN, Run


def begin(workflow: Path, plans: Sequence[Path], *, overridden: bool, executing: bool) -> Run:
    """The run to be done, or an exit with the reason. A dry run moves no file."""
    # Jobs must import this copy of the library, even where another is installed.
    library = str(Path(histborrow.__file__).parents[1])
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [library, os.getenv("PYTHONPATH")]))
    plan_path = plans[0] if plans else DEFAULT_PLAN
    try:
        if overridden:
            raise PlanError("--config would change the plan unseen. Edit the plan's file instead.")
        if len(set(plans)) > 1:
            raise PlanError("--configfile takes one plan, since plans are never merged.")
        run = Run.open(plan_path, workflow)
    except HistborrowError as refusal:
        moved = staleness.set_aside_after_refusal(plan_path) if executing else []
        sys.exit("\n".join([f"Error: {refusal}", *map(_moved, moved)]))
    if executing and (place := staleness.set_aside_stale(run)):
        print(_moved(place), file=sys.stderr)
    return run


def failed(run: Run) -> None:
    """Take the report away, and repeat the cause below Snakemake's own account of the failure."""
    run.rendered.unlink(missing_ok=True)
    place = staleness.set_aside(run.reports)
    logs = [path.read_text(encoding="utf-8") for path in sorted(run.work.glob("logs/*"))]
    causes = dict.fromkeys(log.strip() for log in logs if log.startswith(REFUSAL))
    print(*causes, *([_moved(place)] if place else []), sep="\n", file=sys.stderr)


def _moved(place: Path) -> str:
    return f"The earlier report is no longer current. It has been set aside in {place}."
