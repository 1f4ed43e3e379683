"""The software that a result depends on."""

import platform
from collections.abc import Sequence
from importlib import metadata

from histborrow import __version__

_READING = ("pydantic", "ruamel.yaml", "beautifulsoup4", "pyarrow", "pyreadstat", "python-calamine")
COMPUTING = ("numpy", "scipy", "pandas", "nutpie", "arviz", "arviz-stats", *_READING)
DRAWING = ("matplotlib", "jinja2", "weasyprint", "fonttools", "pydyf", "pikepdf")


def versions(packages: Sequence[str]) -> dict[str, str]:
    """The installed version of each package."""
    return {name: metadata.version(name) for name in packages}


def computing_versions() -> dict[str, str]:
    """Everything behind the numbers."""
    return {"histborrow": __version__, "Python": platform.python_version()} | versions(COMPUTING)


def pinned() -> list[str]:
    """Every package that histborrow needs, directly or not, at its installed version."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    needed, pending = set[tuple[str, str]](), [("histborrow", "")]
    while pending:
        name, extra = pending.pop()
        for wanted in map(Requirement, metadata.requires(name) or []):
            if not wanted.marker or wanted.marker.evaluate({"extra": extra}):
                parts = {(canonicalize_name(wanted.name), part) for part in ["", *wanted.extras]}
                pending += parts - needed
                needed |= parts
    return [f"{name}=={metadata.version(name)}" for name in sorted({name for name, _ in needed})]
