"""The report of a dose-finding trial."""

import csv

import pytest
from bs4 import BeautifulSoup

from histborrow.files import read_json
from histborrow.pipeline import jobs
from histborrow.report.document import report_html
from joint_studies import HISTORY, POOLED, TRIAL, VAGUE, files, plan
from studies import rendered, write_study
from test_joint_data import confounded

TRUTHS = {"Flat": {dose: [0.5, 0.3, 0.1, 0.1] for dose in TRIAL}}
DESIGN = {"n": dict.fromkeys(TRIAL, 12), "truths": TRUTHS, "simulation": {"trials": 200}}


@pytest.fixture(autouse=True)
def _without_typesetting(monkeypatch):
    """The shipped example is typeset in test_report.py. Here the report's text is enough."""

    def write_html(results, figures, output, *_):
        output.write_text(report_html(read_json(results), figures), encoding="utf-8")

    def text(path):
        return " ".join(BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").text.split())

    monkeypatch.setattr(jobs, "render_report", write_html)
    monkeypatch.setattr("studies.pages", text)


def report(folder, document, data):
    return rendered(write_study(folder, document, data), folder / "out")[1]


def test_a_final_report_states_the_conflict_and_the_unmatched_dose(tmp_path):
    document = plan(POOLED | {"robust": VAGUE}, design=DESIGN, doses={"unit": "mg"})
    history = {"=Earlier": HISTORY["Earlier"] | {15: (5, 5, 1, 1)}}
    text = report(tmp_path, document, files(history))
    assert "The primary analysis selects 20 mg" in text
    assert "The selection does not depend on borrowing" in text
    assert "no match for the 12 historical patients at 15 mg" in text
    assert "the margins agree but the association of the outcomes differs" in text
    assert "The sizes at 10 mg and 80 mg differ from the plan" in text
    assert (tmp_path / "out/figures/plane.svg").exists()
    table = (tmp_path / "out/tables/dose-matching.csv").read_text(encoding="utf-8-sig")
    assert list(csv.reader(table.splitlines()))[1][0] == "'=Earlier"


def test_an_interim_report_with_weighting_and_a_missing_outcome(tmp_path):
    document, data = confounded()
    data["data/current.csv"] += "20,1,,0\n"
    document |= {"stage": "interim", "design": {"n": {10: 18, 20: 18, 40: 6}}}
    text = report(tmp_path, document | {"missing": {"current": "exclude"}}, data)
    assert "24 patients at doses 10, 20 and 40, of 42 planned" in text
    assert "The outcome is missing for 1 patient in the trial" in text
    assert "predictive probability that some dose is selected" in text
    assert "Overlap and balance under weighting" in text


def test_a_design_report_never_opens_the_trial(tmp_path):
    data = {"data/historical.csv": files()["data/historical.csv"]}
    text = report(tmp_path, plan(POOLED, stage="design", design=DESIGN), data)
    assert "48 patients at doses 10, 20, 40 and 80, as planned" in text
    assert "History safer than the truth" in text
    assert "Primary result" not in text
