"""The report as a PDF."""

import importlib.util
from pathlib import Path
from typing import Any

from histborrow.files import Json
from histborrow.report.document import TEMPLATES, report_html
from histborrow.report.pango import load_weasyprint

_FONTS = (
    "STIXGeneral.ttf",
    "STIXGeneralBol.ttf",
    "STIXGeneralItalic.ttf",
    "STIXGeneralBolIta.ttf",
    "DejaVuSansMono.ttf",
)
_TYPES = {".svg": "image/svg+xml", ".css": "text/css", ".ttf": "font/ttf"}


def write_pdf(results: Json, figures: Path, path: Path) -> None:
    """Render the report."""
    weasyprint = load_weasyprint()
    html = weasyprint.HTML(string=report_html(results, figures), url_fetcher=asset_fetcher(figures))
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
