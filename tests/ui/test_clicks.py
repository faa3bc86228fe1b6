"""A click counts even if runs move on just before it, or while the page is drawn for it."""

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from mia_engine.runs.liveness import worker_lock
from mia_engine.runs.store import State
from mia_engine.spec.presets import build_spec
from tests.conftest import ROOT
from tests.runs.conftest import runs, started  # noqa: F401

SPEC = {"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ["loss"]}


@pytest.mark.parametrize("page", ["results", "runs", "compare"])
def test_cancel_is_not_lost(runs, monkeypatch, page):  # noqa: F811
    first, run = (runs.launch(build_spec(SPEC | {"seed": at}), batch="sweep-1") for at in (0, 1))
    app = AppTest.from_file(ROOT / "pages" / f"{page}.py", default_timeout=60)
    app.query_params.update(run=run, batch="sweep-1")
    # A page that is run by itself knows no others.
    monkeypatch.setattr(st, "page_link", lambda *_, **__: None)
    fragment = st.fragment

    def after_the_run_began(*arguments, **options):
        runs.store.update(run, only_if=State.QUEUED, state=State.RUNNING)
        return fragment(*arguments, **options)

    with worker_lock(runs.store):
        cancel = next(one for one in app.run().button if one.label.startswith("Cancel"))
        runs.store.update(first, only_if=State.QUEUED, state=State.FAILED)
        monkeypatch.setattr(st, "fragment", after_the_run_began)
        cancel.click().run()
        assert not app.exception
        assert runs.store.get(run).state == State.CANCELLED
