"""That every patient is counted once, and what became of every row."""

import numpy as np
import pandas as pd

from histborrow.data.groups import FileAccount
from histborrow.data.missing import lacking
from histborrow.data.selection import subject_keys
from histborrow.data.sheet import TOTALS as TOTALS
from histborrow.data.source import Rows
from histborrow.plan.sources import Reading

_NO_PATIENT = "it is a row of totals or means, not a patient. Remove it."


def refuse_footer(rows: Rows) -> None:
    """A row of totals would pass for a patient, where no column of subjects is read."""
    for row in rows.sheet.footer if rows.per_patient else ():
        if row in rows.frame.index:
            raise rows.sheet.refusal(row, _NO_PATIENT)


def refuse_repeated_subjects(sources: list[tuple[str, Rows]]) -> None:
    """Over all sources, each given with its role."""
    named = [(role, rows) for role, rows in sources if rows.per_patient and "subject" in rows.frame]
    if not named:
        return
    subjects = pd.concat([rows.frame["subject"] for _, rows in named], keys=range(len(named)))
    keys = subject_keys(subjects)
    for source, row in subjects.index[keys.isin(TOTALS)][:1]:
        raise named[source][1].sheet.refusal(row, _NO_PATIENT)
    repeated = keys.duplicated().to_numpy()
    if not repeated.any():
        return
    second = int(repeated.argmax())
    (one, first_row), (other, row) = subjects.index[np.asarray(keys == keys.iloc[second])][:2]
    if named[one][0] == named[other][0]:
        cause = "appears twice", "Keep one row for each subject, with `where` on PARAMCD or visit."
    else:
        cause = "is in both the history and the trial", "A patient can be in only one of them."
    raise named[other][1].sheet.refusal(
        row,
        f"the subject '{subjects.iloc[second]}' {cause[0]} (first in "
        f"{named[one][1].sheet.place(first_row)}). {cause[1]} If these are different people, give "
        "them different identifiers.",
    )


def account(spec: Reading, role: str, rows: Rows, digest: str, groups: list[str]) -> FileAccount:
    """Read + absent - filtered = analysed, plus the missing unless they count as failures."""
    read, kept = len(rows.sheet.cells), len(rows.frame)
    absent, missing = int((rows.frame.index < 0).sum()), int(lacking(rows, rows.frame).sum())
    return FileAccount(
        role=role,
        path=rows.source.path,
        sha256=digest,
        layout="patients" if rows.per_patient else "summaries",
        read=read,
        filtered=read + absent - kept,
        analysed=kept - missing * (spec.missing.rules.get(role) != "failure"),
        groups=list(dict.fromkeys(groups)),
        missing=missing,
        absent=absent,
        values=rows.spellings,
    )
