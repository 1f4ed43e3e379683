"""What goes to the review board: one ZIP file that unpacks to a study which can be verified."""

import shlex
import zipfile
from pathlib import Path, PurePosixPath

from histborrow import __version__
from histborrow.commands.verify import CHECKSUMS, archive_differences
from histborrow.errors import HistborrowError, listing
from histborrow.files import Json, digest, read_json, sha256, whole
from histborrow.pipeline.claim import Claim
from histborrow.pipeline.places import PDF, RESULTS
from histborrow.pipeline.run import Run
from histborrow.pipeline.staleness import stale_outputs
from histborrow.records.archive import shareable_plan
from histborrow.records.ledger import ARCHIVE, LOCK, LOOK, Ledger
from histborrow.versions import pinned

PACKAGES = Path("packages")
_PLAIN_TEXT = (".csv", ".tsv", ".txt")  # a workbook of summaries may hold patients on another sheet
_README = """\
{title}
Study {study}, {stage} stage{draft}.

{reports}/{pdf}
    The report. Beside it: its results in full precision, its tables and its figures.
{plan}
    The analysis plan.
records/
    Once a plan is frozen: the freeze, amendments, locks and looks, and the archived reports.
SHA256SUMS
    The hash of every other file. Check them with: sha256sum --check SHA256SUMS
requirements.txt
    The exact packages that made the report, under Python {python}.

To reproduce the report, get histborrow {version} from its source or wheel, and the Pango library.
Then, in this folder:

    python -m venv .venv
    .venv/bin/pip install --requirement requirements.txt PATH_TO_HISTBORROW
    .venv/bin/histborrow verify . --configfile {quoted}

This checks every hash, recomputes the report in a scratch folder and compares it byte for byte.
Another kind of processor, or another Pango, can change last digits or the PDF's bytes; the command
then shows what differs.
{lacking}"""


def write_package(plan: Path, *, patient_data: bool) -> tuple[str, Path]:
    """Notes for the user, and the file. The same study always gives the same bytes."""
    run = Run.open(plan)
    with Claim(run.plan.study.id):
        _refuse_unfit(run)
        results = read_json(run.reports / RESULTS)
        sent = [path for path in run.data_sha256 if patient_data or _is_summary(path, run, results)]
        files = {_place(path): Path(path).read_bytes() for path in sent}
        files[run.plan_file] = plan.read_bytes() if patient_data else shareable_plan(plan, results)
        outputs = [run.reports / name for name in read_json(run.rendered)]
        files |= {path.as_posix(): path.read_bytes() for path in outputs + _records(run.ledger)}
    lacking = {
        path: sha
        for path, sha in run.data_sha256.items()
        if _place(path) not in files or _is_outside(path)
    }
    if sha256(files[run.plan_file]) != run.plan_sha256:
        lacking[run.plan_file] = run.plan_sha256
    files["requirements.txt"] = "".join(f"{pin}\n" for pin in pinned()).encode()
    files["README.txt"] = _readme(run, results, lacking, files).encode()
    sums = "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files))
    files[CHECKSUMS.name] = sums.encode()
    draft = results["record"]["draft"]
    name = f"{run.plan.study.id}-{run.plan.stage}{'-draft' * draft}-{digest(sums)[:8]}"
    _write_zip(PACKAGES / f"{name}.zip", files)
    left_out = [path for path in run.data_sha256 if path not in sent]
    notes = "The report is marked DRAFT.\n" * draft
    notes += f"Left out, as they may hold patients' rows: {listing(left_out)}.\n" * bool(left_out)
    return notes, PACKAGES / f"{name}.zip"


def _refuse_unfit(run: Run) -> None:
    run.admit()
    interim = run.plan.stage == "interim"
    if not run.ledger.has_final_lock and (interim or _on_interim_data(run)):
        raise HistborrowError(
            "Interim results are unblinded and confidential, so they stay out of a package until "
            "the data are locked for the final analysis."
        )
    archived = any(record["rendered"] == run.rendered.name for record in run.ledger.of(ARCHIVE))
    if stale_outputs(run) or (run.is_archived and not archived):
        raise HistborrowError(
            f"{run.reports}: there is no current report to package. Use: histborrow run STUDY"
        )
    if found := list(archive_differences(run.ledger)):
        raise HistborrowError("\n".join(found))


def _on_interim_data(run: Run) -> bool:
    """A draft of the final report on an interim's data shows the same outcomes."""
    interims = [r["data"] for r in run.ledger.of(LOCK, LOOK) if r["stage"] == "interim"]
    return bool(run.look) and any(
        set(d.values()) <= set(run.data_sha256.values()) for d in interims
    )


def _is_summary(path: str, run: Run, results: Json) -> bool:
    layouts = {file["layout"] for file in results["data"]["files"] if file["path"] == path}
    joined = any(path in source.paths[1:] for _, source in run.plan.sources)
    return layouts == {"summaries"} and not joined and path.lower().endswith(_PLAIN_TEXT)


def _place(path: str) -> str:
    """A file from outside the study's folder must not be unpacked outside the package's."""
    given = PurePosixPath(path)
    return f"outside/{digest(path)[:8]}-{given.name}" if _is_outside(path) else str(given)


def _is_outside(path: str) -> bool:
    return PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts


def _records(ledger: Ledger) -> list[Path]:
    runs = [r for r in ledger.of(ARCHIVE) if ledger.has_final_lock or r["stage"] != "interim"]
    archived = [ledger.folder / run["folder"] / name for run in runs for name in run["files"]]
    return [*sorted(ledger.folder.glob("[0-9]*.json")), *archived]


def _readme(run: Run, results: Json, lacking: dict[str, str], files: dict[str, bytes]) -> str:
    lines = [
        f"    {sha}  {path}"
        + f"  (here as {_place(path)})" * (_place(path) in files.keys() - {path})
        for path, sha in lacking.items()
    ]
    heading = "\nFirst put these files, with these hashes, in place. The sponsor holds them:\n\n"
    return _README.format(
        title=run.plan.study.title,
        study=run.plan.study.id,
        stage=run.plan.stage,
        draft=". The report is a DRAFT" * results["record"]["draft"],
        reports=run.reports.as_posix(),
        pdf=PDF,
        plan=run.plan_file,
        quoted=shlex.quote(run.plan_file),
        python=results["provenance"]["software"]["Python"],
        version=__version__,
        lacking=heading + "\n".join(lines) + "\n" if lines else "",
    )


def _write_zip(path: Path, files: dict[str, bytes]) -> None:
    """With no times in it."""
    with whole(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(f"{path.stem}/{name}")
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
