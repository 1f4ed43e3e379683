"""Which rows of a source are kept: its `where`, and its join to a file of subjects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from histborrow.data.sheet import Sheet
from histborrow.errors import DataError, listing, suggestion
from histborrow.labels import label_key, same_label
from histborrow.numerics.arrays import Array
from histborrow.plan.sources import Source

Where = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Matched:
    """Positions of rows: the source's that are kept, and theirs in the file of subjects."""

    own: Array
    partners: Array
    absent: Array  # in the file of subjects: those who pass `where` but have no row kept


def subject_keys(subjects: "pd.Series[str]") -> "pd.Series[str]":
    """Neither letter case nor a spreadsheet's trailing .0 tells subjects apart."""
    return subjects.str.lower().str.removesuffix(".0")


def kept(sheet: Sheet, where: Where) -> Array:
    """Which rows pass `where`. A value that matches nothing is most likely a typing error."""
    if sheet.cells.empty:
        raise DataError(f"{sheet.path}: there are no rows below the header. Add the data.")
    keep = np.ones(len(sheet.cells), bool)
    for name, values in where.items():
        codes, column = pd.factorize(sheet.column(name, "`where`"))
        distinct = column.tolist()
        keys, asked = list(map(label_key, distinct)), set(map(label_key, values))
        present = asked.intersection(keys)
        if absent := [value for value in values if label_key(value) not in present]:
            raise DataError(
                f"{sheet.path}: no row has {name} = '{absent[0]}', which `where` asks for. "
                + suggestion(absent[0], distinct[:1000])
            )
        keep &= np.array([key in asked for key in keys])[codes]
    if not keep.any():
        raise _nothing_kept(sheet, where)
    return keep


def _nothing_kept(sheet: Sheet, where: Where) -> DataError:
    return DataError(
        f"{sheet.path}: no row meets all the conditions of `where` ({listing(where)}) at once. "
        "Loosen or correct one."
    )


def matched(sheet: Sheet, subjects: Sheet, source: Source) -> Matched:
    """A condition holds in the file of subjects if that has its column, and else in the source."""
    assert source.join
    theirs = {name: values for name, values in source.where.items() if name in subjects.cells}
    ours = {name: values for name, values in source.where.items() if name not in theirs}
    candidates, population = np.flatnonzero(kept(sheet, ours)), kept(subjects, theirs)
    index = _one_row_each(subjects, source.joined_by)
    partners = index.get_indexer(pd.Index(subject_keys(sheet.cells[source.subject])))
    if len(strangers := candidates[partners[candidates] < 0]):
        raise sheet.refusal(
            sheet.cells.index[strangers[0]],
            f"the subject '{sheet.cells[source.subject].iloc[strangers[0]]}' is not in "
            f"{subjects.path}. Check that both files are of one study and spell subjects alike.",
        )
    for name in sheet.cells.columns.intersection(subjects.cells.columns).drop(
        source.subject, "ignore"
    ):
        _refuse_disagreement(sheet, subjects, name, candidates, partners[candidates])
    own = candidates[population[partners[candidates]]]
    if not len(own):
        raise _nothing_kept(sheet, source.where)
    population[partners[own]] = False
    absent = np.flatnonzero(population & (source.join.absent == "missing"))
    for name, values in ours.items() if len(absent) else ():
        _refuse_filter_on_subjects(sheet, subjects, {name: values}, partners, absent)
    return Matched(own, partners[own], absent)


def _one_row_each(subjects: Sheet, name: str) -> "pd.Index[str]":
    column = subjects.cells[name]
    keys = subject_keys(column)
    if (keys == "").any():
        raise subjects.refusal((keys == "").idxmax(), f"{name} is empty. Fill it in.")
    if (twice := keys.duplicated()).any():
        raise subjects.refusal(
            twice.idxmax(),
            f"the subject '{column[twice].iloc[0]}' appears twice. A joined file has one row for "
            "each subject, as ADSL does.",
        )
    return pd.Index(keys)


def _refuse_disagreement(
    sheet: Sheet, subjects: Sheet, name: str, own: Array, partners: Array
) -> None:
    ours, theirs = sheet.cells[name].iloc[own], subjects.cells[name].iloc[partners]
    differing = np.flatnonzero(ours.array != theirs.array).tolist()
    for i, one, other in zip(differing, ours.iloc[differing], theirs.iloc[differing], strict=True):
        if not same_label(
            *("" if text == "." else text.replace(",", ".") for text in (one, other))
        ):
            raise sheet.refusal(
                ours.index[i],
                f"{name} is '{one[:40]}', but '{other[:40]}' for the same subject in "
                f"{subjects.place(theirs.index[i])}. Correct one, or rename one column.",
            )


def _refuse_filter_on_subjects(
    sheet: Sheet, subjects: Sheet, condition: Where, partners: Array, absent: Array
) -> None:
    """Subjects who were filtered out on purpose, by arm say, must not pass for dropouts."""
    passes = kept(sheet, condition)
    passing, failing = partners[passes], partners[~passes]
    if np.isin(failing, absent).any() and not np.isin(failing[failing >= 0], passing).any():
        raise DataError(
            f"{sheet.path}: `where` leaves out whole subjects by {listing(condition)}, which "
            f"{subjects.path} does not have, so they cannot be told from subjects whose outcome "
            "is missing. Filter on a column of that file instead, or set `join.absent: ignore`."
        )
