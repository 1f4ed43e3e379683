"""The workflow end to end: each trap by which Snakemake could leave a stale or mixed report."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from studies import BINARY, ROOT, binary_files, pages, snakemake, with_scenario, write_study

RESULTS, PDF = "reports/trial/results.json", "reports/trial/report.pdf"


def jobs_run(run):
    assert run.returncode == 0, run.stdout
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", run.stdout))


def prior_mean(study):
    return json.loads((study / RESULTS).read_text())["scenarios"]["main"]["prior"]["mean"]


def assert_refused(run, message):
    assert run.returncode != 0
    assert message in run.stdout
    assert "Traceback" not in run.stdout


@pytest.fixture
def study(tmp_path):
    """A study with current results, in a folder whose name has a space."""
    folder = write_study(tmp_path / "my study", BINARY, binary_files())
    assert jobs_run(snakemake(folder, RESULTS)) == {
        "ingest_data": 1,
        "fit_scenario": 2,
        "collect_results": 1,
    }
    return folder


def test_a_failed_run_takes_the_report_away_and_fails_again(study):
    assert "fit_scenario" not in jobs_run(snakemake(study))
    assert "A trial" in pages(study / PDF)[0]
    assert not jobs_run(snakemake(study))
    earlier = (study / PDF).read_bytes()
    write_study(study, BINARY, binary_files([(50, 40)]))
    for _ in range(2):
        assert_refused(
            snakemake(study), "data/historical.csv, row 2 ('S1'): events (50) is above n"
        )
        assert not list((study / "reports/trial").glob("*"))
    assert [path.read_bytes() for path in study.rglob("*.pdf")] == [earlier]
    write_study(study, BINARY, binary_files())
    jobs_run(snakemake(study))
    assert (study / PDF).read_bytes() == earlier, "the same inputs give the same bytes"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("study: [", "not valid YAML"),
        (with_scenario(BINARY, {"method": "power", "weight": 2}), "scenarios.main.weight"),
        (
            BINARY | {"data": BINARY["data"] | {"current": "gone.csv"}},
            "gone.csv: there is no such file",
        ),
        (
            with_scenario(BINARY, {"method": "none", "studies": ["S7"]}),
            "The history has no study 'S7'",
        ),
    ],
    ids=["yaml", "key", "file", "study"],
)
def test_an_invalid_plan_sets_the_results_aside(study, plan, message):
    earlier = (study / RESULTS).read_bytes()
    assert_refused(snakemake(write_study(study, plan, {}), RESULTS), message)
    assert not (study / RESULTS).exists()
    assert [path.read_bytes() for path in study.rglob("superseded-results.json")] == [earlier]


def test_new_bytes_count_and_modification_times_do_not(study):
    history = study / "data/historical.csv"
    history.touch()
    assert not jobs_run(snakemake(study, RESULTS))
    history.write_text("study,n,events\nS1,36,18\n")
    os.utime(history, (0, 0))
    jobs_run(snakemake(study, RESULTS))
    assert prior_mean(study) == pytest.approx(0.5)


def test_only_what_depends_on_a_change_is_redone(study):
    retitled = BINARY | {"study": {"id": "trial", "title": "New"}}
    retitled |= {"endpoint": BINARY["endpoint"] | {"name": "Renamed"}}
    assert jobs_run(snakemake(write_study(study, retitled, {}), RESULTS)) == {"collect_results": 1}
    edited = with_scenario(retitled, {"method": "power", "weight": 1})
    run = snakemake(write_study(study, edited, {}), RESULTS)
    assert jobs_run(run) == {"fit_scenario": 1, "collect_results": 1}


def test_a_change_counts_without_snakemakes_own_records(study):
    for weight, mean in ((1, 33 / 102), (0.5, 17 / 52)):
        write_study(study, with_scenario(BINARY, {"method": "power", "weight": weight}), {})
        shutil.rmtree(study / ".snakemake")
        jobs_run(snakemake(study, RESULTS))
        assert prior_mean(study) == pytest.approx(mean)


def test_new_results_never_stand_beside_an_old_report(study):
    (study / PDF).write_text("from the earlier plan")
    write_study(study, with_scenario(BINARY, {"method": "power", "weight": 1}), {})
    assert "collect_results" in snakemake(study, RESULTS, "--dry-run").stdout
    assert (study / PDF).exists(), "a dry run moves nothing"
    jobs_run(snakemake(study, RESULTS))
    assert not (study / PDF).exists()


def test_edited_code_is_noticed_and_the_checkouts_copy_is_the_one_run(study, tmp_path):
    root = tmp_path / "checkout"
    shutil.copytree(ROOT / "workflow", root / "workflow")
    shutil.copy(ROOT / "Snakefile", root)
    jobs_run(snakemake(study, root=root))
    cover = root / "workflow/histborrow/report/templates/cover.html"
    cover.write_text(cover.read_text().replace("Short hashes", "Edited hashes"))
    assert set(jobs_run(snakemake(study, root=root))) <= {
        "write_tables",
        "draw_figures",
        "render_report",
        "all",
    }
    assert "Edited hashes" in pages(study / PDF)[0]
    power = root / "workflow/histborrow/methods/power.py"
    power.write_text(power.read_text().replace("history.powered(", "history.powered(0 * "))
    jobs_run(snakemake(study, RESULTS, root=root))
    assert prior_mean(study) == pytest.approx(0.5)


def test_an_upgraded_package_is_noticed(study, tmp_path):
    record = tmp_path / "site/scipy-99.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 99.0\n")
    run = snakemake(study, RESULTS, env=os.environ | {"PYTHONPATH": str(record.parent)})
    assert jobs_run(run)["fit_scenario"] == 2


def test_another_plan_replaces_the_default_whole(study):
    other = BINARY | {"study": {"id": "other", "title": "Other"}, "primary": "own"}
    other["scenarios"] = {"own": {"method": "power", "weight": 1}}
    write_study(study, other, {}, "config/other.yaml")
    jobs_run(
        snakemake(study, "reports/other/results.json", "--configfile", study / "config/other.yaml")
    )
    results = json.loads((study / "reports/other/results.json").read_text())
    assert list(results["scenarios"]) == ["none", "own"]
    assert (study / RESULTS).exists(), "the first plan's outputs are its own"
    assert_refused(
        snakemake(study, "--config", "level=0.5"), "--config would change the plan unseen"
    )
