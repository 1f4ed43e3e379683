"""The PDF's form, after the FDA's PDF specifications. validation/pdfa.py runs veraPDF."""

import io
import math
import re

import pikepdf
import pytest
from fontTools.ttLib import TTFont
from matplotlib import get_data_path
from pypdf import PdfReader

from studies import BINARY, binary_files, rendered, write_study

PEOPLE = {"authors": [{"name": "<b>Author</b>", "role": "Statistician"}], "approvers": "Approver"}
PEOPLE |= dict.fromkeys(["sponsor", "protocol", "registration", "phase", "indication"], "Text")
PEOPLE |= {"note": "A long notice. " * 30 + "No font has \u0378."}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("form")
    study = write_study(folder, BINARY | {"study": BINARY["study"] | PEOPLE}, binary_files())
    return folder / "out/report.pdf", rendered(study, folder / "out")[1]


def test_it_is_linearized_pdf_a_with_nothing_active(report):
    with pikepdf.open(report[0]) as pdf:
        assert pdf.is_linearized and pdf.check_linearization(io.StringIO())
        assert pdf.open_metadata().pdfa_status == "2B"
        assert not pdf.is_encrypted and not pdf.attachments
        assert list(pdf.Root.Names.keys()) == ["/Dests"]
        assert pdf.Root.PageMode == "/UseOutlines"
        assert list(pdf.pages[0].MediaBox) == [0, 0, 612, 792]


def test_fonts_are_embedded_whole_and_not_named_as_subsets(report):
    with pikepdf.open(report[0]) as pdf:
        faces = [font.DescendantFonts[0] for font in pdf.pages[0].Resources.Font.values()]
        embedded = {str(f.BaseFont): f.FontDescriptor.FontFile2.read_bytes() for f in faces}
    assert not [name for name in embedded if "+" in name]
    original = TTFont(f"{get_data_path()}/fonts/ttf/STIXGeneral.ttf")
    assert TTFont(io.BytesIO(embedded["/STIXGeneral"])).getGlyphOrder() == original.getGlyphOrder()


def test_bookmarks_are_the_contents_with_their_pages(report):
    reader, (cover, _, exhibits, *_) = PdfReader(report[0]), report[1]
    marks = [m for entry in reader.outline for m in (entry if isinstance(entry, list) else [entry])]

    def bare(text):
        return re.sub(r"^Appendix|[\s.]", "", text)

    listed = bare(cover.partition("Contents")[2] + exhibits)
    for mark in marks:
        assert f"{bare(mark.title)}{reader.get_destination_page_number(mark) + 1}" in listed
    links = [link.get_object() for page in (0, 2) for link in reader.pages[page].annotations]
    assert len(marks) == len({link["/Dest"] for link in links})


def test_all_text_is_9_to_12_points_and_clear_of_the_margins(report):
    found, placed, sizes = [], [], []

    def visit(text, page, matrix, font, size):
        if text.strip():
            x, y = (matrix[4] * page[i] + matrix[5] * page[i + 2] + page[i + 4] for i in (0, 1))
            found.append((size * math.hypot(*matrix[:2]) * math.hypot(*page[:2]), x, y))

    for page, text in zip(PdfReader(report[0]).pages, report[1], strict=True):
        page.extract_text(visitor_text=visit)
        # pypdf places the text of a figure within that figure, not on the page.
        placed += [] if re.search(r"Figure \d+\. ", text) else found[len(sizes) :]
        sizes = [size for size, _, _ in found]
    _, across, up = zip(*placed, strict=True)
    assert min(sizes) > 8.99 and max(sizes) < 12.01
    assert min(across) >= 54 and min(up) >= 27 and max(up) <= 792 - 27 - 9


def test_a_crowded_cover_keeps_to_one_page_and_loses_no_character(report):
    assert "No font has [U+0378]." in report[1][0]
    assert "1 Synopsis Question" in report[1][1]


def test_every_page_of_a_draft_says_so_and_the_last_is_for_signatures(report):
    assert all("DRAFT" in page for page in report[1])
    assert re.search("<b>Author</b> Statistician Signature Date .*Approver", report[1][-1])
