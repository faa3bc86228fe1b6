"""A move that is refused, and what the page keeps of a run between its drawings."""

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from mia_engine.runs.worker import run_next
from mia_engine.spec.presets import build_spec
from mia_engine.ui.results.open_run import OpenRun
from tests.conftest import ROOT
from tests.runs.conftest import runs, started  # noqa: F401

SPEC = {"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ["loss"]}


@pytest.fixture
def run(runs, monkeypatch):  # noqa: F811
    monkeypatch.setattr("mia_engine.runs.worker.default_workers", lambda: 1)
    launched = runs.launch(build_spec(SPEC))
    assert run_next(runs.store)
    return launched


def test_a_refused_move_is_explained_under_its_slider(run, monkeypatch):
    monkeypatch.setattr(st, "page_link", lambda *_, **__: None)
    monkeypatch.setattr("mia_engine.ui.results.sliders.LONG_SECONDS", 0)
    app = AppTest.from_file(ROOT / "pages" / "results.py", default_timeout=60)
    app.query_params["run"] = run
    next(one for one in app.run().select_slider if one.label == "Depth").set_value(2).run()
    shown = [one for one in app.main if one.type in ("select_slider", "caption")]
    at = [getattr(one, "label", "") for one in shown].index("Depth")
    assert shown[at].value == 0 and "That may take about" in shown[at + 1].value


def test_a_run_is_judged_again_once_its_review_changes(runs, run):  # noqa: F811
    first = OpenRun.of(runs, run).assessment
    assert OpenRun.of(runs, run).assessment is first
    for tolerance in (0.2, 0.3):
        runs.review(run).change({"tolerance.tpr": tolerance})
        assert OpenRun.of(runs, run).review.tolerance.tpr == tolerance
