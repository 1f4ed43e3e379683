"""`histborrow validate`: known results, recomputed by this installation, for a quality file."""

from pathlib import Path

from histborrow.qualification import closed_forms, published
from histborrow.qualification.checks import Section


def sections() -> list[Section]:
    """Every check, computed afresh."""
    return [build() for build in (*published.SECTIONS, *closed_forms.SECTIONS)]


def run(output: Path) -> tuple[int, int]:
    """Write the record as a PDF. Returns how many checks passed, and how many there are."""
    from histborrow.report.qualification import write_record

    found = sections()
    write_record(found, output)
    checks = [check for section in found for check in section.checks]
    return sum(check.passed for check in checks), len(checks)
