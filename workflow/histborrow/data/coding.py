"""From the words in a file's column, such as Y and N, to 1 and 0."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from histborrow.data.numbers import MISSING
from histborrow.data.sheet import Sheet
from histborrow.errors import DataError, suggestion
from histborrow.labels import among, label_key
from histborrow.numerics.arrays import Array
from histborrow.plan.sources import Coding

MOST_SPELLINGS = 50


@dataclass(frozen=True)
class Decoded:
    """A column as 1, 0 and NaN, and the spellings that were read as `yes`, `no` and `missing`."""

    values: Array
    spellings: dict[str, list[str]]


def decode(sheet: Sheet, cells: "pd.Series[str]", name: str, coding: Coding) -> Decoded:
    """Our column `name`, by the plan's `values`."""
    codes, distinct = pd.factorize(cells)
    if len(distinct) > MOST_SPELLINGS:
        raise DataError(
            f"{sheet.path}: {name} has {len(distinct):,} different values, and `values` is for a "
            f"column of at most {MOST_SPELLINGS} codes. Check `columns.{name}`."
        )
    meanings = [_meaning(text, coding) for text in distinct]
    if None in meanings:
        text = distinct[meanings.index(None)]
        raise sheet.refusal(
            (cells == text).idxmax(),
            f"{name} is '{text[:40]}', which `values.{name}` does not list. Add it under `yes`, "
            "`no` or `missing`.",
        )
    unseen = [value for value in coding.yes if not among(value, distinct)]
    if unseen and coding.no is None:  # a misspelling would turn every such patient into a no
        raise DataError(
            f"{sheet.path}: no row has {name} = '{unseen[0]}', which `values.{name}.yes` lists. "
            f"{suggestion(unseen[0], distinct)} If no patient has it, list the `no` values too."
        )
    numbers = {"yes": 1.0, "no": 0.0, "missing": np.nan}
    spellings: dict[str, dict[object, str]] = {meaning: {} for meaning in numbers}
    for text, meaning in sorted(zip(distinct, map(str, meanings), strict=True)):
        if text:
            spellings[meaning].setdefault(label_key(text), text)
    return Decoded(
        np.array([numbers[str(meaning)] for meaning in meanings])[codes],
        {meaning: list(texts.values()) for meaning, texts in spellings.items()},
    )


def _meaning(text: str, coding: Coding) -> str | None:
    for meaning, listed in coding:
        if among(text, listed or []):
            return meaning
    if text.casefold() in MISSING:
        return "missing"
    return "no" if coding.no is None else None
