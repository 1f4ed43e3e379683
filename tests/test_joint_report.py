"""The report of a dose-finding trial."""

import csv

import numpy as np
import pytest
from scipy import special, stats

from joint_studies import COMMENSURATE, HISTORY, POOLED, TRIAL, VAGUE, files, plan
from studies import rendered, write_study
from test_joint_data import confounded

TRUTHS = {"Flat": {dose: [0.5, 0.3, 0.1, 0.1] for dose in TRIAL}}
DESIGN = {"n": dict.fromkeys(TRIAL, 12), "truths": TRUTHS, "simulation": {"trials": 200}}


def report(folder, document, data):
    results, pages = rendered(write_study(folder, document, data), folder / "out")
    return results, [page.replace("\N{NO-BREAK SPACE}", " ") for page in pages]


def test_a_final_report_with_a_sampled_prior(tmp_path):
    document = plan(COMMENSURATE | {"robust": VAGUE}, design=DESIGN, doses={"unit": "mg"})
    history = {"=Earlier": HISTORY["Earlier"] | {15: (5, 5, 1, 1)}}
    results, pages = report(tmp_path, document, files(history))
    synopsis = pages[1]
    assert "The primary analysis selects 20 mg" in synopsis
    assert "The selection does not depend on borrowing" in synopsis
    assert "no match for the 12 historical patients at 15 mg" in synopsis
    assert "the margins agree but the association of the outcomes differs" in synopsis
    assert "The sizes at 10 mg and 80 mg differ from the plan" in synopsis
    assert "Trace and autocorrelation plots" in " ".join(pages)
    assert (tmp_path / "out/figures/plane.svg").exists()
    table = (tmp_path / "out/tables/dose-matching.csv").read_text(encoding="utf-8-sig")
    assert list(csv.reader(table.splitlines()))[1][0] == "'=Earlier"

    # With tau and R fixed the doses are independent, so plain importance sampling is a check.
    generator, table = np.random.default_rng(1), np.array(TRIAL[40])
    past = np.log(generator.dirichlet(0.25 + np.array(HISTORY["Earlier"][40]), 400_000))
    shift = generator.multivariate_normal([0] * 3, 0.4**2 * (0.5 * np.eye(3) + 0.5), len(past))
    cells = special.softmax(past + np.pad(shift, ((0, 0), (1, 0))), axis=1)
    weights = 0.7 * stats.multinomial.pmf(table, 12, cells) / len(cells)
    vague = 0.3 * stats.dirichlet_multinomial.pmf(table, [0.25] * 4, 12)
    toxic = weights @ (cells[:, 2:].sum(axis=1) > 0.35) + vague * stats.beta(8.5, 4.5).sf(0.35)
    dose = results["scenarios"]["main"]["doses"]["40"]
    error = dose["monte_carlo_error"]["p_toxic"]
    assert dose["p_toxic"] == pytest.approx(toxic / (weights.sum() + vague), abs=4 * error)
    assert error < 0.015
    assert not results["scenarios"]["main"]["doses"]["80"]["sampled"]


def test_an_interim_report_with_weighting_and_a_missing_outcome(tmp_path):
    document, data = confounded()
    data["data/current.csv"] += "20,1,,0\n"
    document |= {"stage": "interim", "design": {"n": {10: 18, 20: 18, 40: 6}}}
    _, pages = report(tmp_path, document | {"missing": {"current": "exclude"}}, data)
    assert "24 patients at dose 10, dose 20 and dose 40, of 42 planned" in pages[1]
    assert "The outcome is missing for 1 patient in the trial" in pages[1]
    assert "predictive probability that some dose is selected" in pages[1]
    assert "Overlap and balance under weighting" in " ".join(pages)


def test_a_design_report_never_opens_the_trial(tmp_path):
    data = {"data/historical.csv": files()["data/historical.csv"]}
    _, pages = report(tmp_path, plan(POOLED, stage="design", design=DESIGN), data)
    assert "48 patients at dose 10, dose 20, dose 40 and dose 80, as planned" in pages[1]
    assert "History safer than the truth" in " ".join(pages)
    assert "Primary result" not in " ".join(pages)
