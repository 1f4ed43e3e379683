"""CSV and TSV files, as people save them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from histborrow.data.sheet import MOST_TITLE_ROWS, Sheet, Wanted, cells_of
from histborrow.errors import DataError
from histborrow.files import as_text

_SEPARATORS = (",", "\t", ";", "|")


def read_delimited(content: bytes, path: str, wanted: Wanted) -> Sheet:
    """The wanted columns. Rows above the header are a title, and empty rows are passed over."""
    text = content and as_text(content, path, DataError).encode(errors="replace")
    separator, header_row, header = _find_header(text, path, wanted)
    width = max(i for i, cell in enumerate(header, 1) if cell.strip())
    rows = _rows(text, separator, path, after=header_row, width=width)
    cells, footer = cells_of(rows, wanted.positions(path, header), path)
    return Sheet(path, header, cells, None, separator, footer)


def _lines(text: bytes) -> Iterator[str]:
    """Decoded a line at a time, since a StringIO would hold four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def _find_header(text: bytes, path: str, wanted: Wanted) -> tuple[str, int, list[str]]:
    candidates = []
    for number, line in enumerate(islice(_lines(text), MOST_TITLE_ROWS), 1):
        rows = {mark: _split(line, mark) for mark in _SEPARATORS}
        for separator, row in sorted(rows.items(), key=lambda item: -len(item[1])):
            if wanted.is_header(row):
                return separator, number, row
            candidates.append(row)
    raise wanted.missing_from(path, candidates)


def _split(line: str, separator: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    return next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])


def _rows(
    text: bytes, separator: str, path: str, after: int, width: int
) -> Iterator[tuple[int, list[str]]]:
    lines = islice(_lines(text), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = after + 1
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                    raise DataError(
                        f"{path}, row {number}: it has {len(row)} cells, but the header has "
                        f"{width}. Remove any note below the table, and quote text that holds "
                        "the separator."
                    )
                yield number, row
            number = after + reader.line_num + 1
    except csv.Error as failure:
        raise DataError(
            f"{path}, row {number}: it cannot be split into cells ({failure}). "
            "Look for a quotation mark that is not closed."
        ) from None
