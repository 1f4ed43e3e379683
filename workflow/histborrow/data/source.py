"""One source of the plan: its rows filtered, its columns renamed, and its cells checked."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from histborrow.data.delimited import read_delimited
from histborrow.data.numbers import read_numbers
from histborrow.data.sheet import Sheet, Wanted
from histborrow.endpoints.base import Endpoint, Kind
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
    per_patient: bool


def read_source(content: bytes, source: Source, endpoint: Endpoint) -> Rows:
    """A source's rows."""
    layouts = [endpoint.summary_columns, endpoint.patient_columns]
    optional = [*_TEXT_COLUMNS, *_YEAR, *endpoint.optional_columns]
    wanted = Wanted(
        [[source.columns.get(name, name) for name in layout] for layout in layouts],
        [*(source.columns.get(name, name) for name in optional), *source.where],
    )
    sheet = read_delimited(content, source.path, wanted)
    for name, theirs in source.columns.items():
        sheet.column(theirs, f"columns.{name}")
    per_patient = _is_per_patient(sheet, source, endpoint)
    required = layouts[per_patient]
    kinds = {**_YEAR, **({} if per_patient else endpoint.optional_columns), **required}
    cells = _renamed(sheet, source, [*_TEXT_COLUMNS, *kinds]).loc[_kept(sheet, source)]
    kinds = {name: kind for name, kind in kinds.items() if name in cells}
    frame = cells.assign(**read_numbers(sheet, cells, kinds, source.decimal))
    _refuse_empty_cells(sheet, frame, required)
    return Rows(sheet, frame, per_patient)


def _is_per_patient(sheet: Sheet, source: Source, endpoint: Endpoint) -> bool:
    summary, patient = set(endpoint.summary_columns), set(endpoint.patient_columns)
    present = {name for name in summary | patient if source.columns.get(name, name) in sheet.cells}
    if not (summary | patient) <= present or patient <= summary:
        return not summary <= present
    named = set(source.columns)
    if bool(named & (patient - summary)) == bool(named & (summary - patient)):
        raise DataError(
            f"{sheet.path}: it has both summary columns ({listing(endpoint.summary_columns)}) and "
            f"patient columns ({listing(endpoint.patient_columns)}). Say which to read, by naming "
            "the columns of one kind under `columns` in the plan."
        )
    return bool(named & (patient - summary))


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


def _refuse_empty_cells(sheet: Sheet, frame: pd.DataFrame, required: Mapping[str, Kind]) -> None:
    for name in frame:
        empty = frame[name].isna() if name in required else frame[name] == ""
        if empty.any():
            others = f" (and {empty.sum() - 1:,} more)" if empty.sum() > 1 else ""
            raise sheet.refusal(
                empty.idxmax(),
                f"{name} is empty{others}. Fill it in, or leave the row out with `where`.",
            )
