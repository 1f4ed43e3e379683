"""One source of the plan: its rows filtered, its columns renamed, and its cells checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from histborrow.data.formats import read_sheet
from histborrow.data.layout import Kind, Layout
from histborrow.data.numbers import read_numbers
from histborrow.data.sheet import Sheet, Wanted
from histborrow.errors import DataError, listing, suggestion
from histborrow.labels import label_key
from histborrow.plan.sources import Source

_TEXT_COLUMNS = ("study", "arm", "subject")
_YEAR = {"year": Kind.NUMBER}


@dataclass(frozen=True)
class Rows:
    """The rows kept from a source, under our column names and the file's row numbers."""

    sheet: Sheet
    frame: pd.DataFrame
    layout: Layout
    source: Source

    @property
    def per_patient(self) -> bool:
        """Whether each row is a patient."""
        return self.layout.per_patient


def read_source(content: bytes, source: Source, layouts: Sequence[Layout]) -> Rows:
    """A source's rows."""
    optional = [*_TEXT_COLUMNS, *_YEAR, *(name for layout in layouts for name in layout.optional)]
    wanted = Wanted(
        [[source.columns.get(name, name) for name in layout.required] for layout in layouts],
        [*(source.columns.get(name, name) for name in optional), *source.where],
    )
    sheet = read_sheet(content, source, wanted)
    for name, theirs in source.columns.items():
        sheet.column(theirs, f"columns.{name}")
    layout = _layout_of(sheet, source, layouts)
    kinds = _YEAR | layout.columns
    cells = _renamed(sheet, source, [*_TEXT_COLUMNS, *kinds]).loc[_kept(sheet, source)]
    kinds = {name: kind for name, kind in kinds.items() if name in cells and kind != Kind.LABEL}
    frame = cells.assign(**read_numbers(sheet, cells, kinds, source.decimal))
    _refuse_empty_cells(sheet, frame, [name for name in layout.required if name in kinds])
    return Rows(sheet, frame, layout, source)


def _layout_of(sheet: Sheet, source: Source, layouts: Sequence[Layout]) -> Layout:
    """The fullest layout that the file has. Between two, the plan's `columns` decide."""
    present = [
        layout
        for layout in layouts
        if all(source.columns.get(name, name) in sheet.cells for name in layout.required)
    ]
    fullest = [a for a in present if not any(set(a.required) < set(b.required) for b in present)]
    named = [len(set(layout.required) & set(source.columns)) for layout in fullest]
    chosen = [layout for layout, count in zip(fullest, named, strict=True) if count == max(named)]
    if len(chosen) > 1:
        one, other = (
            f"{'patient' if layout.per_patient else 'summary'} columns ({listing(layout.required)})"
            for layout in chosen[:2]
        )
        raise DataError(
            f"{sheet.path}: it has both {one} and {other}. Say which to read, by naming the "
            "columns of one kind under `columns` in the plan."
        )
    return chosen[0]


def _renamed(sheet: Sheet, source: Source, names: list[str]) -> pd.DataFrame:
    theirs = {name: source.columns.get(name, name) for name in names}
    present = {name: column for name, column in theirs.items() if column in sheet.cells}
    for name, column in present.items():
        first = next(ours for ours, other in present.items() if other == column)
        if first != name:
            raise DataError(
                f"{sheet.path}: the column '{column}' would be read as both {first} and {name}. "
                "Give each its own column under `columns` in the plan."
            )
    return pd.DataFrame({name: sheet.cells[column] for name, column in present.items()})


def _kept(sheet: Sheet, source: Source) -> "pd.Series[bool]":
    """Which rows pass `where`. A value that matches nothing is most likely a typing error."""
    if sheet.cells.empty:
        raise DataError(f"{sheet.path}: there are no rows below the header. Add the data.")
    keep = pd.Series(True, index=sheet.cells.index)
    for name, values in source.where.items():
        codes, distinct = pd.factorize(sheet.column(name, "`where`"))
        present, asked = set(map(label_key, distinct)), set(map(label_key, values))
        if absent := [value for value in values if label_key(value) not in present]:
            raise DataError(
                f"{sheet.path}: no row has {name} = '{absent[0]}', which `where` asks for. "
                + suggestion(absent[0], distinct[:1000])
            )
        keep &= np.array([label_key(value) in asked for value in distinct])[codes]
    if not keep.any():
        raise DataError(
            f"{sheet.path}: no row meets all the conditions of `where` "
            f"({listing(source.where)}) at once. Loosen or correct one."
        )
    return keep


def _refuse_empty_cells(sheet: Sheet, frame: pd.DataFrame, required: Sequence[str]) -> None:
    for name in frame:
        empty = frame[name].isna() if name in required else frame[name] == ""
        if empty.any():
            others = f" (and {empty.sum() - 1:,} more)" if empty.sum() > 1 else ""
            raise sheet.refusal(
                empty.idxmax(),
                f"{name} is empty{others}. Fill it in, or leave the row out with `where`.",
            )
