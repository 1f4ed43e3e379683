"""The report as a PDF."""

import importlib.util
import io
from pathlib import Path
from typing import Any

import pikepdf

from histborrow.files import Json
from histborrow.report.document import TEMPLATES, report_html
from histborrow.report.pango import load_weasyprint

_FONTS = (
    "STIXGeneral.ttf",
    "STIXGeneralBol.ttf",
    "STIXGeneralItalic.ttf",
    "STIXGeneralBolIta.ttf",
    "DejaVuSans.ttf",
    "DejaVuSansMono.ttf",
)
_TYPES = {".svg": "image/svg+xml", ".css": "text/css", ".ttf": "font/ttf"}


def write_pdf(results: Json, figures: Path, path: Path) -> None:
    """Render the report."""
    write_html_as_pdf(report_html(results, figures), path, figures)


def write_html_as_pdf(text: str, path: Path, figures: Path | None = None) -> None:
    """Any document in the report's form. It can link to `asset:report.css` and to `figures`."""
    content, lacking = _typeset(text, figures, {})
    if lacking:  # they would be left blank, which loses text and is not PDF/A
        content, _ = _typeset(text, figures, {code: f"[U+{code:04X}]" for code in lacking})
    _finish(content, path)


def _typeset(text: str, figures: Path | None, spelt: dict[int, str]) -> tuple[bytes, set[int]]:
    """The PDF with some characters spelt out, and the characters that no font has."""
    fetcher = asset_fetcher(figures, spelt)
    html = load_weasyprint().HTML(string=text.translate(spelt), url_fetcher=fetcher)
    # Left uncompressed, since the last step compresses everything anyway.
    options = {"pdf_variant": "pdf/a-2b", "full_fonts": True, "uncompressed_pdf": True}
    document = html.render(**options)
    content = document.write_pdf(**options)
    return content, {code for font in document.fonts.values() for code in font.missing}


def _finish(content: bytes, path: Path) -> None:
    """What the FDA's PDF specifications ask for beyond PDF/A."""
    with pikepdf.open(io.BytesIO(content)) as pdf:
        pdf.Root.PageMode = pikepdf.Name.UseOutlines
        for font in pdf.pages[0].Resources.Font.values():  # all pages share their resources
            for face in font.get("/DescendantFonts", []):
                # WeasyPrint names even a whole font as a subset.
                name = pikepdf.Name("/" + str(font.BaseFont).partition("+")[2])
                font.BaseFont = face.BaseFont = face.FontDescriptor.FontName = name
        finished = io.BytesIO()
        pdf.save(finished, linearize=True, deterministic_id=True, fix_metadata_version=False)
    path.write_bytes(finished.getvalue())


def asset_fetcher(figures: Path | None, spelt: dict[int, str] | None = None) -> Any:
    """Serves the report's own files by name, and refuses every other address."""
    urls = load_weasyprint().urls
    matplotlib = importlib.util.find_spec("matplotlib")  # its fonts are needed, not its import
    assert matplotlib and matplotlib.origin
    fonts = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    own = [TEMPLATES / "report.css", TEMPLATES / "dry-run.svg"]
    files = [*(figures.glob("*.svg") if figures else []), *own, *(fonts / name for name in _FONTS)]
    assets = {f"asset:{file.name}": file for file in files}

    def fetch(url: str, headers: object = None) -> Any:
        if url not in assets:
            raise ValueError(f"{url} is not one of the report's own files")
        kind = {"Content-Type": _TYPES[assets[url].suffix]}
        content = assets[url].read_bytes()
        if spelt and url.endswith(".svg"):
            content = content.decode().translate(spelt).encode()
        return urls.URLFetcherResponse(url, content, kind)

    fetcher = urls.URLFetcher(allowed_protocols=(), fail_on_errors=True)
    fetcher.fetch = fetch
    return fetcher
