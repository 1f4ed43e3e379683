import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import FORMATS, TABLE, fuzz, read, rows_of, saved, workbook
from histborrow.errors import DataError


@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_gives_the_same_rows(extension):
    frame = read(saved(TABLE, extension), extension, where={"subject": [1001, 1002, 1003, 1004]})
    assert list(frame["study"]) == ["Müller", "Müller", "B", "B"]
    np.testing.assert_array_equal(frame["outcome"], [0.0, -2.5, 0.1, np.nan])  # the zero is exact


@given(
    st.lists(st.floats(-1e12, 1e12).filter(lambda x: not 0 < abs(x) < 1e-30), min_size=1),
    st.sampled_from(FORMATS),
)
def test_numbers_survive_every_format_to_the_last_bit(values, extension):
    table = pd.DataFrame({"outcome": values, "study": "A"})
    assert list(read(saved(table, extension), extension)["outcome"]) == values


def test_a_transport_file_from_windows():
    content = saved(TABLE, "xpt").replace("Müller".encode(), "Müller ".encode("cp1252"))
    assert read(content, "xpt")["study"].iloc[0] == "Müller"


def test_sas_missing_values_in_text():
    assert read(b"outcome;x\n.;1\n.A;1\n23,0;1", "csv")["outcome"].fillna(-1).tolist() == [
        -1,
        -1,
        23,
    ]


def test_the_sheet_with_the_columns_is_found_below_its_title():
    book = workbook({"Notes": [["Read me"]], "Empty": [], "Data": [[], ["Title"], *rows_of(TABLE)]})
    assert list(read(book, "xlsx").index) == [4, 5, 6, 7, 8]
    two = workbook({"One": rows_of(TABLE), "Two": rows_of(TABLE[:2])})
    assert len(read(two, "xlsx", sheet="two")) == 2
    with pytest.raises(DataError, match=r"several sheets have the columns needed \(One, Two\)"):
        read(two, "xlsx")
    with pytest.raises(DataError, match=r"there is no sheet 'Too'\. Did you mean 'Two'"):
        read(two, "xlsx", sheet="Too")


LONG = saved(pd.concat([TABLE] * 40), "xpt")


@pytest.mark.parametrize(
    ("content", "extension", "expected"),
    [
        (workbook({"A": [["outcome"], [1], ["#DIV/0!"]]}), "xlsx", "row 3: outcome is '#DIV/0!'"),
        (workbook({"A": [["outcome"], [2.5], ["1,234"]]}), "xlsx", "row 3: outcome is the text"),
        (LONG[:-160], "xpt", "ends in the middle of a row"),
        (LONG + LONG[240:], "xpt", "several data sets"),
        (saved(TABLE, "csv"), "sas7bdat", "cannot be read as a SAS data set"),
        (saved(TABLE[["STUDY"]], "parquet"), "parquet", "there is no column 'outcome'"),
    ],
    ids=range(6),
)
def test_files_that_would_be_misread_are_refused(content, extension, expected):
    with pytest.raises(DataError, match=expected):
        read(content, extension)


@pytest.mark.parametrize("extension", FORMATS)
def test_damaged_files_are_read_or_cleanly_refused(extension):
    assert fuzz(extension, 60, seed=1) > 20
