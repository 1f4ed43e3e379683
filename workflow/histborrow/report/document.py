"""The report as HTML."""

from functools import cache, partial
from pathlib import Path

import jinja2

from histborrow import wording
from histborrow.files import sha256
from histborrow.report import findings, scales
from histborrow.report.columns import layout
from histborrow.report.listing import plan_as_yaml
from histborrow.report.naming import capitalized
from histborrow.report.outline import Outline, figure_files
from histborrow.report.references import ABBREVIATIONS
from histborrow.report.tables import build_tables
from histborrow.report.view import View

TEMPLATES = Path(__file__).parent / "templates"


def report_html(view: View, figures: Path) -> str:
    """Rendered twice, so that cross-references and the contents can look ahead."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "stated": wording.stated,
        "significant": wording.significant,
        "fixed": wording.fixed,
        "percent": wording.percent,
        "counted": wording.counted,
        "joined": wording.joined,
        "chance": scales.chance,
        "size": scales.size,
        "capitalized": capitalized,
    }
    data_hashes = view.results["provenance"]["data_sha256"].values()
    context = {
        "view": view,
        "plan": view.plan,
        "endpoint": view.endpoint,
        "primary": view.primary,
        "findings": findings,
        "tables": build_tables(view),
        "layout": cache(layout),
        "figure_files": partial(figure_files, figures),
        "abbreviations": ABBREVIATIONS,
        "data_hash": sha256("".join(data_hashes).encode()),
        "plan_text": plan_as_yaml(view.results["plan"]),
    }
    template, first = environment.get_template("report.html"), Outline()
    template.render(context, outline=first)
    return template.render(context, outline=Outline(known=first.entries))
