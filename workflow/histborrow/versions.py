"""The software that a result depends on."""

import platform
from collections.abc import Sequence
from importlib import metadata

from histborrow import __version__

COMPUTING = ("numpy", "scipy", "pandas", "pydantic", "ruamel.yaml", "beautifulsoup4")
DRAWING = ("matplotlib", "jinja2", "weasyprint", "fonttools", "pydyf")


def versions(packages: Sequence[str]) -> dict[str, str]:
    """The installed version of each package."""
    return {name: metadata.version(name) for name in packages}


def computing_versions() -> dict[str, str]:
    """Everything behind the numbers."""
    return {"histborrow": __version__, "Python": platform.python_version()} | versions(COMPUTING)
