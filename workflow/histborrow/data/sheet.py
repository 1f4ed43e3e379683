"""The cells of a file, as text, and how its columns are found by name."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np
import pandas as pd

from histborrow.errors import DataError, listing, suggestion
from histborrow.labels import column_key

MOST_TITLE_ROWS = 50
MOST_ROWS = 20_000_000
TOTALS = ("total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe", "totale")
_FOOTER = 50  # rows
_BLOCK = 2_000  # rows that are held as Python strings at a time


@dataclass(frozen=True)
class Wanted:
    """The columns to look for. The header is the first row that names one of the layouts."""

    layouts: Sequence[Sequence[str]]
    others: Sequence[str]

    @property
    def names(self) -> list[str]:
        """Every name, once."""
        return list(dict.fromkeys([*(n for layout in self.layouts for n in layout), *self.others]))

    def is_header(self, cells: Iterable[str]) -> bool:
        """Whether these cells name all the columns of a layout."""
        keys = set(map(column_key, cells))
        return any(keys.issuperset(map(column_key, layout)) for layout in self.layouts)

    def missing_from(self, path: str, candidates: Sequence[Sequence[str]]) -> DataError:
        """The message for a file in which no row is a header."""
        if not any(candidates):
            return DataError(f"{path}: the file is empty. It needs a header and rows of data.")
        keys = set(map(column_key, self.names))
        best = max(candidates, key=lambda row: (len(keys & set(map(column_key, row))), len(row)))
        found = set(map(column_key, best))
        lacking = [[n for n in layout if column_key(n) not in found] for layout in self.layouts]
        nearest = max(range(len(lacking)), key=lambda i: len(self.layouts[i]) - len(lacking[i]))
        needed = " or ".join(f"({listing(layout)})" for layout in self.layouts)
        return DataError(
            f"{path}: there is no column '{lacking[nearest][0]}'. The columns needed are {needed}; "
            f"the file has: {listing(cell[:30] for cell in best if cell.strip())}. "
            "Rename the column, or give its name under `columns` in the plan."
        )

    def positions(self, path: str, header: Sequence[str]) -> dict[str, int]:
        """Where each wanted column is. An exact spelling wins, so `n` and `N` can both be used."""
        found = {}
        for name in self.names:
            exact = [i for i, cell in enumerate(header) if cell.strip() == name]
            places = exact or [i for i, c in enumerate(header) if column_key(c) == column_key(name)]
            if len(places) > 1:
                raise DataError(f"{path}: the column '{name}' appears twice. Rename or remove one.")
            if places:
                found[name] = places[0]
        return found


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of a file, indexed by the row numbers that an editor shows."""

    path: str
    header: Sequence[str]
    cells: pd.DataFrame
    decimal: str | None  # the decimal mark, where the format leaves no doubt
    separator: str | None = None
    footer: Sequence[int] = ()  # the last rows, where their first cell calls them totals or means
    joined: str | None = None  # the file of subjects, whose rows have negative numbers here

    def column(self, name: str, key: str) -> "pd.Series[str]":
        """A column that the plan's `key` names."""
        if name not in self.cells:
            hint = suggestion(name, [cell.strip() for cell in self.header if cell.strip()])
            raise DataError(f"{self.path}: there is no column '{name}', which {key} names. {hint}")
        return self.cells[name]

    def place(self, row: Hashable) -> str:
        """Where a row is."""
        number = int(str(row))
        return f"{self.joined if number < 0 else self.path}, row {abs(number)}"

    def refusal(self, row: Hashable, problem: str) -> DataError:
        """A message about one row."""
        return DataError(f"{self.place(row)}: {problem}")


def cells_of(
    rows: Iterator[tuple[int, list[str]]], positions: Mapping[str, int], path: str
) -> tuple[pd.DataFrame, list[int]]:
    """The columns at these positions, from numbered rows; and the sheet's footer."""
    numbers, last = array("q"), list[tuple[int, list[str]]]()
    blocks = {name: [pd.Series([], dtype="str")] for name in positions}
    while block := list(islice(rows, _BLOCK)):
        numbered, cells = zip(*block, strict=True)
        numbers.extend(numbered)
        last = [*last, *block[-_FOOTER:]][-_FOOTER:]
        if len(numbers) > MOST_ROWS:
            raise too_many_rows(path)
        for name, place in positions.items():
            blocks[name].append(pd.Series(list(map(itemgetter(place), cells)), dtype="str"))
    columns = {name: pd.concat(parts).str.strip().array for name, parts in blocks.items()}
    closing = [
        n for n, row in last if row[0].strip(" :*").casefold() in (*TOTALS, "mean", "average")
    ]
    # A column that says Total on row after row names a score, not a sum.
    return pd.DataFrame(columns, index=np.array(numbers)), closing * (len(closing) <= 2)


def too_many_rows(path: str) -> DataError:
    """The message for a file past the limit."""
    return DataError(f"{path}: it has over {MOST_ROWS:,} rows, which is the limit. Cut it down.")
