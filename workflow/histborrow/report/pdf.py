"""The report as a PDF."""

import contextlib
import importlib.util
import io
from pathlib import Path
from typing import Any

from histborrow.errors import HistborrowError
from histborrow.report.document import TEMPLATES, report_html
from histborrow.report.view import View

_FONTS = (
    "STIXGeneral.ttf",
    "STIXGeneralBol.ttf",
    "STIXGeneralItalic.ttf",
    "STIXGeneralBolIta.ttf",
    "DejaVuSansMono.ttf",
)
_TYPES = {".svg": "image/svg+xml", ".css": "text/css", ".ttf": "font/ttf"}
_NO_PANGO = (
    "The PDF needs the Pango library, which is not installed. On Debian or Ubuntu: apt-get install "
    "libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0. On Fedora: dnf install pango. On macOS: "
    "brew install pango. Or create the conda environment in environment.yml, which includes it."
)


def load_weasyprint() -> Any:
    """WeasyPrint, or a message on how to get the system library that it needs."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError:
        raise HistborrowError(_NO_PANGO) from None
    return weasyprint


def write_pdf(view: View, figures: Path, path: Path) -> None:
    """Render the report."""
    weasyprint = load_weasyprint()
    html = weasyprint.HTML(string=report_html(view, figures), url_fetcher=asset_fetcher(figures))
    html.write_pdf(path)


def asset_fetcher(figures: Path) -> Any:
    """Serves the report's own files by name, and refuses every other address."""
    urls = load_weasyprint().urls
    matplotlib = importlib.util.find_spec("matplotlib")  # its fonts are needed, not its import
    assert matplotlib and matplotlib.origin
    fonts = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    files = [*figures.glob("*.svg"), TEMPLATES / "report.css", *(fonts / name for name in _FONTS)]
    assets = {f"asset:{file.name}": file for file in files}

    def fetch(url: str, headers: object = None) -> Any:
        if url not in assets:
            raise ValueError(f"{url} is not one of the report's own files")
        kind = {"Content-Type": _TYPES[assets[url].suffix]}
        return urls.URLFetcherResponse(url, assets[url].read_bytes(), kind)

    fetcher = urls.URLFetcher(allowed_protocols=(), fail_on_errors=True)
    fetcher.fetch = fetch
    return fetcher
