"""Telling the worker which run a visitor is looking at, so that it computes the next stops."""

import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

import streamlit as st

from mia_engine.core.home import data_folder
from mia_engine.runs.ahead import wishes
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Store
from mia_engine.ui.demo import MOST_SHADOWS, DemoRuns


@dataclass
class _Viewer:
    """One open tab, with the wish that it last left in a store."""

    name: str = field(default_factory=lambda: secrets.token_hex(8))
    left: tuple[Store, wishes.Wish] | None = None

    def look_away(self) -> None:
        if left := self.left:
            self.left = None
            wishes.withdraw(left[0], self.name)


@st.cache_resource(scope="session", on_release=_Viewer.look_away, show_spinner=False)
def _viewer() -> _Viewer:
    """Streamlit releases it when the tab is closed."""
    return _Viewer()


def look_ahead(runs: Runs, run: str, sliders: Iterable[str]) -> None:
    """Call this whenever a run's sliders are drawn, with their keys."""
    # A step would go to the cluster, which is not ours to keep busy.
    if not wishes.is_on() or os.environ.get("MIA_SCHEDULER"):
        return
    viewer, store = _viewer(), runs.store
    wish = wishes.Wish(
        run=run,
        before=st.query_params.get("before", ""),
        sliders=tuple(sliders),
        highest={"shadows.count": MOST_SHADOWS} if isinstance(runs, DemoRuns) else {},
        data_folder=str(data_folder() or ""),
        dashboard=os.getpid(),
    )
    if not (viewer.left and viewer.left[1] == wish and wishes.file_of(store, viewer.name).exists()):
        viewer.left = store, wish
        wishes.leave(store, viewer.name, wish)
        runs.warm_up()


def stop_looking() -> None:
    if wishes.is_on():
        _viewer().look_away()
