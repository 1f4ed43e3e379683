"""CSV and TSV files, as people save them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from histborrow.data.sheet import MOST_TITLE_ROWS, Sheet, Wanted
from histborrow.errors import DataError
from histborrow.files import as_text

_SEPARATORS = (",", "\t", ";", "|")


def read_delimited(content: bytes, path: str, wanted: Wanted) -> Sheet:
    """The wanted columns. Rows above the header are a title, and empty rows are passed over."""
    text = as_text(content, path, DataError)
    separator, header_row, header = _find_header(text, path, wanted)
    positions = wanted.positions(path, header)
    columns: dict[str, list[str]] = {name: [] for name in positions}
    filling = [(columns[name].append, position) for name, position in positions.items()]
    width = max(i for i, cell in enumerate(header, 1) if cell.strip())
    numbers = []
    for number, row in _rows(text, separator, path, after=header_row):
        if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
            raise DataError(
                f"{path}, row {number}: it has {len(row)} cells, but the header has {width}. "
                "Remove any note below the table, and quote text that holds the separator."
            )
        numbers.append(number)
        for append, position in filling:
            append(row[position].strip())
    return Sheet(path, header, pd.DataFrame(columns, index=numbers, dtype=object), None, separator)


def _find_header(text: str, path: str, wanted: Wanted) -> tuple[str, int, list[str]]:
    candidates = []
    for number, line in enumerate(islice(io.StringIO(text, newline=""), MOST_TITLE_ROWS), 1):
        rows = {mark: _split(line, mark) for mark in _SEPARATORS}
        for separator, row in sorted(rows.items(), key=lambda item: -len(item[1])):
            if wanted.is_header(row):
                return separator, number, row
            candidates.append(row)
    raise wanted.missing_from(path, candidates)


def _split(line: str, separator: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    return next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])


def _rows(text: str, separator: str, path: str, after: int) -> Iterator[tuple[int, list[str]]]:
    lines = islice(io.StringIO(text, newline=""), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = after + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield number, row
            number = after + reader.line_num + 1
    except csv.Error as failure:
        raise DataError(
            f"{path}, row {number}: it cannot be split into cells ({failure}). "
            "Look for a quotation mark that is not closed."
        ) from None
