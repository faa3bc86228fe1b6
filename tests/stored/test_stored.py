"""What a release stored opens, whole, in every later one. Never rewrite these files: add more."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def runs(stored, home, mia):
    shutil.copytree(stored / "home", home)
    return {run["state"]: run["run"] for run in mia("runs", "--json")}


def check_that_it_is_whole(mia, run, stored, tmp_path):
    folder = stored / "home" / "runs" / run
    then, now = json.loads((folder / "result.json").read_bytes()), mia("show", run, "--json")
    for key in ("target", "verdict", "attacks", "groups", "baselines", "tolerance"):
        assert now[key] == then[key]
    scores = pd.read_csv(io.StringIO(mia("scores", run).stdout))
    for name in ("loss", "lira-online", "ensemble"):
        with np.load(folder / "attacks" / name / "scores.npz") as saved:
            assert scores[name].to_numpy() == pytest.approx(saved["scores"])
    mia("report", run, "--out", tmp_path / "report.pdf")
    assert "This model leaks" in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()


def test_a_finished_run_opens(runs, stored, mia, tmp_path):
    check_that_it_is_whole(mia, runs["finished"], stored, tmp_path)


def test_an_exported_run_imports(stored, mia, tmp_path):
    run = mia("import", stored / "run.mia").stdout.strip()
    check_that_it_is_whole(mia, run, stored, tmp_path)


def test_a_cancelled_run_resumes_from_its_own_copy_of_the_files(runs, mia):
    result = mia("resume", runs["cancelled"], "--json")
    assert (result["target"]["members"], result["verdict"]["level"]) == (200, "leak")
