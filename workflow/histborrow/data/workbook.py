"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from histborrow.data.sheet import MOST_TITLE_ROWS, Sheet, Wanted, cells_of
from histborrow.data.typed import cell_text, unreadable
from histborrow.errors import DataError, listing, suggestion
from histborrow.files import MOST_DATA_BYTES
from histborrow.labels import same_label

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


def read_workbook(content: bytes, path: str, wanted: Wanted, name: str | None) -> Sheet:
    """The wanted columns of the named sheet, or else of the only sheet that has them."""
    from python_calamine import CalamineWorkbook

    with unreadable(path, "a workbook"):
        _refuse_large_archive(content, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [own for own in book.sheet_names if name is None or same_label(own, name)]
        if name is not None and not names:
            hint = suggestion(name, book.sheet_names)
            raise DataError(f"{path}: there is no sheet '{name}'. {hint}")
        sheets = {own: book.get_sheet_by_name(own, load_merged_cells=False) for own in names}
        tops = {own: list(islice(_rows(sheet), MOST_TITLE_ROWS)) for own, sheet in sheets.items()}
        found = {
            own: headers[0]
            for own, top in tops.items()
            if (headers := [(number, row) for number, row in top if wanted.is_header(row)])
        }
        if not found:
            raise wanted.missing_from(path, [row for top in tops.values() for _, row in top])
        if len(found) > 1:
            raise DataError(
                f"{path}: several sheets have the columns needed ({listing(found)}). "
                "Name one with `sheet` in the plan."
            )
        ((own, (header_row, header)),) = found.items()
        positions = wanted.positions(path, header)
        rows = ((number, row) for number, row in _rows(sheets[own]) if number > header_row)
        label = path if len(book.sheet_names) == 1 else f"{path}, sheet {own}"
        cells, footer = cells_of(rows, positions, path)
        return Sheet(label, header, cells, ".", footer=footer)


def _refuse_large_archive(content: bytes, path: str) -> None:
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_DATA_BYTES:
                raise DataError(
                    f"{path}: unpacked, it is over the limit of {MOST_DATA_BYTES // 10**6:,} MB. "
                    "Save the sheet as CSV."
                )


def _rows(sheet: "CalamineSheet") -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty. A formula's error is kept, so that it is not taken for a gap."""
    from python_calamine import CellError

    if not sheet.height:
        return
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") == len(row):
            continue
        texts = [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row]
        if any(texts):
            yield number, texts
