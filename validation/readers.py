"""Damaged files of every format are read or refused with a message, and raise nothing else."""

from tests.formats import FORMATS, fuzz
from validation.check import Check

FILES = 10_000


def checks():
    for extension in FORMATS:
        try:
            passed, found = True, f"{fuzz(extension, FILES, seed=2):,} of {FILES:,} refused cleanly"
        except Exception as failure:
            passed, found = False, repr(failure)
        yield Check(f"damaged .{extension} files", passed, found)
