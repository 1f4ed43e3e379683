"""Rows from all sources, gathered into one summary for each study and arm."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd

from histborrow.data.groups import FileAccount, Group, StudyData
from histborrow.data.source import Rows, read_source
from histborrow.endpoints.base import Endpoint
from histborrow.errors import DataError, listing, suggestion
from histborrow.files import sha256
from histborrow.labels import among, label_key
from histborrow.plan.schema import Arms, Ingestion
from histborrow.plan.sources import Source

MOST_STUDIES = 500
MOST_PATIENTS = 10**8
_TOTALS = ("total", "totals", "grand total", "sum", "subtotal")
_PERHAPS_TOTALS = ("all", "all studies", "overall", "pooled", "combined")


@dataclass
class _Gathered:
    """The rows of one study or arm, from one file or several."""

    label: str
    pieces: list[tuple[Rows, pd.DataFrame]] = field(default_factory=list)

    @property
    def place(self) -> str:
        rows, frame = self.pieces[0]
        return f"{rows.sheet.path}, row {frame.index[0]}"


_Groups = dict[Decimal | str, _Gathered]


def harmonize(spec: Ingestion, contents: Mapping[str, bytes]) -> StudyData:
    """The study's data, from the content of each path."""
    gathered: dict[str, _Groups] = {"historical": {}, "current": {}}
    accounts, everyone = [], []
    for role, source in spec.sources:
        rows = read_source(contents[source.path], source, spec.endpoint)
        labels = (
            _studies(rows, source, spec.arms) if role == "historical" else _arms(rows, spec.arms)
        )
        if role == "current" and spec.scramble:
            labels = scrambled(rows, labels)
        names = [_gather(gathered[role], *piece, rows) for piece in _split(rows, labels)]
        accounts.append(_account(role, rows, sha256(contents[source.path]), names))
        everyone.append((role, rows))
    _refuse_repeated_subjects(everyone)
    history = [_group(study, spec.endpoint) for study in gathered["historical"].values()]
    _refuse_totals(list(gathered["historical"].values()), history)
    arms = _trial_arms(spec, gathered["current"]) if gathered["current"] else {}
    return StudyData(historical=history, files=accounts, **arms)


def _studies(rows: Rows, source: Source, arms: Arms) -> "pd.Series[str]":
    sheet, frame = rows.sheet, rows.frame
    labels = list(frame["arm"].unique()) if "arm" in frame else []
    treated = arms.treatment is not None and among(arms.treatment, labels)
    if treated or len(set(map(label_key, labels))) > 1:
        raise DataError(
            f"{sheet.path}: historical rows must all be controls, but the arm column holds "
            f"{listing(labels)}. Keep the controls with `where`."
        )
    if source.study is None and "study" not in frame:
        raise DataError(
            f"{sheet.path}: there is no column 'study'. Add one, name it under `columns`, or give "
            "this source a `study` name in the plan."
        )
    if source.study is None:
        return frame["study"]
    if "study" in frame and len(set(map(label_key, frame["study"].unique()))) > 1:
        raise DataError(
            f"{sheet.path}: the plan names this source '{source.study}', but its study column "
            f"holds {listing(frame['study'].unique())}. Remove `study`, or keep one with `where`."
        )
    return pd.Series(source.study, index=frame.index)


def _arms(rows: Rows, arms: Arms) -> "pd.Series[str]":
    if "arm" not in rows.frame:
        raise DataError(
            f"{rows.sheet.path}: there is no column 'arm'. Add one, or name it under `columns`."
        )
    column, known = rows.frame["arm"], [label for _, label in arms if label is not None]
    for label in column.unique():
        if not among(label, known):
            raise rows.sheet.refusal(
                (column == label).idxmax(),
                f"the arm '{label}' is not in the plan's `arms`. {suggestion(label, known)} "
                "To leave an arm out on purpose, use `where`.",
            )
    return column


def scrambled(rows: Rows, labels: "pd.Series[str]") -> "pd.Series[str]":
    """Patients reassigned at random, so that a rehearsal shows nothing of the comparison."""
    if not rows.per_patient or labels.nunique() < 2:
        raise DataError(
            f"{rows.sheet.path}: only patient rows from two or more arms can be scrambled. "
            "Rehearse on a file of invented outcomes instead."
        )
    return pd.Series(
        np.random.default_rng(len(labels)).permutation(labels.to_numpy()), labels.index
    )


def _split(rows: Rows, labels: "pd.Series[str]") -> Iterator[tuple[str, pd.DataFrame]]:
    codes, distinct = pd.factorize(labels)
    if len(distinct) > MOST_STUDIES:
        raise DataError(
            f"{rows.sheet.path}: it has {len(distinct):,} studies, and the limit is "
            f"{MOST_STUDIES}. Check that the study column is not a patient identifier."
        )
    for (_, frame), label in zip(rows.frame.groupby(codes), distinct, strict=True):
        yield " ".join(label.split()), frame


def _gather(groups: _Groups, label: str, frame: pd.DataFrame, rows: Rows) -> str:
    """Add rows to their group. Patients accumulate; a summary must be its group's only row."""
    group = groups.setdefault(label_key(label), _Gathered(label))
    group.pieces.append((rows, frame))
    numbers = [number for _, piece in group.pieces for number in piece.index[:2]]
    if len(numbers) > 1 and not all(source.per_patient for source, _ in group.pieces):
        raise rows.sheet.refusal(
            numbers[1],
            f"'{label}' is given twice (first in {group.place}). Keep one row, or choose with "
            "`where`.",
        )
    for earlier, piece in group.pieces[:-1]:
        if earlier.sheet.path == rows.sheet.path and len(
            twice := piece.index.intersection(frame.index)
        ):
            raise rows.sheet.refusal(twice[0], "two sources in the plan read this row. Keep one.")
    return group.label


def _group(gathered: _Gathered, endpoint: Endpoint) -> Group:
    frame = pd.concat([piece for _, piece in gathered.pieces]).select_dtypes("number")
    if gathered.pieces[0][0].per_patient:
        columns = {name: frame[name].to_numpy() for name in endpoint.patient_columns}
        group = endpoint.summarize(gathered.label, columns)
        if "year" in frame and frame["year"].notna().any():
            group = group.model_copy(update={"year": float(frame["year"].mean())})
    else:
        group = Group.model_validate({"label": gathered.label, **frame.iloc[0].dropna()})
    too_many = [f"n is over the limit of {MOST_PATIENTS:,}."] * (group.n > MOST_PATIENTS)
    for problem in [*too_many, *endpoint.problems(group)]:
        raise DataError(f"{gathered.place} ('{group.label}'): {problem}")
    return group


def _trial_arms(spec: Ingestion, groups: _Groups) -> dict[str, Group]:
    arms = {}
    for arm, label in spec.arms:
        if label is None:
            continue
        if label_key(label) not in groups:
            paths = listing(source.path for role, source in spec.sources if role == "current")
            raise DataError(
                f"{paths}: there is no row for the {arm} arm, '{label}'. Add it, check `where`, "
                f"or set arms.{arm} to null if the trial has no such arm."
            )
        arms[arm] = _group(groups[label_key(label)], spec.endpoint).model_copy(
            update={"label": label}
        )
    return arms


def _refuse_totals(studies: list[_Gathered], groups: list[Group]) -> None:
    """A row of totals would count every patient twice."""
    everyone = sum(group.n for group in groups)
    for study, group in zip(studies, groups, strict=True):
        name = study.label.strip(" :")
        if among(name, _TOTALS) or (among(name, _PERHAPS_TOTALS) and 2 * group.n == everyone):
            raise DataError(
                f"{study.place}: '{study.label}' is a row of totals, not a study. Remove it, or "
                "list the studies under `where`."
            )


def _refuse_repeated_subjects(sources: list[tuple[str, Rows]]) -> None:
    named = [(role, rows) for role, rows in sources if rows.per_patient and "subject" in rows.frame]
    if not named:
        return
    subjects = pd.concat([rows.frame["subject"] for _, rows in named], keys=range(len(named)))
    repeated = subjects.duplicated().to_numpy()
    if not repeated.any():
        return
    subject = subjects.iloc[repeated.argmax()]
    (one, first_row), (other, row) = subjects.index[np.asarray(subjects == subject)][:2]
    if named[one][0] == named[other][0]:
        cause = "appears twice", "Keep one row for each subject, with `where` on PARAMCD or visit."
    else:
        cause = "is in both the history and the trial", "A patient can be in only one of them."
    raise named[other][1].sheet.refusal(
        row,
        f"the subject '{subject}' {cause[0]} (first in {named[one][1].sheet.path}, row "
        f"{first_row}). {cause[1]} If these are different people, give them different identifiers.",
    )


def _account(role: str, rows: Rows, digest: str, groups: list[str]) -> FileAccount:
    read, kept = len(rows.sheet.cells), len(rows.frame)
    return FileAccount(
        role=role,
        path=rows.sheet.path,
        sha256=digest,
        layout="patients" if rows.per_patient else "summaries",
        read=read,
        filtered=read - kept,
        analysed=kept,
        groups=list(dict.fromkeys(groups)),
    )
