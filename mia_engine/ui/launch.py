"""The estimate and the button that start a run."""

import os
import threading
import time
from collections.abc import Callable, Collection, Hashable
from typing import Any

import streamlit as st

from mia_engine.core.settings import knobs
from mia_engine.core.wording import duration
from mia_engine.data.download import find
from mia_engine.data.encoded import Shape
from mia_engine.spec.estimate import LONG_SECONDS, total_seconds
from mia_engine.spec.spec import Spec
from mia_engine.ui.demo import check_allowed
from mia_engine.ui.frame import go_to
from mia_engine.ui.setup.problems import ControlError
from mia_engine.ui.setup.tables import tables_kept
from mia_engine.ui.visitor import in_demo, my_runs

_QUICKLY_READ = 3_000_000
_DOUBLE_CLICK_SECONDS = 3


@st.cache_data(show_spinner="Checking the records…", max_entries=64)
def _inspected_once(_spec: Spec, deciding: str) -> tuple[Shape, int]:
    from mia_engine.pipeline.intake import inspect

    with tables_kept():
        return inspect(_spec)


def inspected(spec: Spec) -> tuple[Shape, int]:
    """The members' shape and the number of records to audit. Bad files or columns are refused."""
    columns = [
        getattr(one, knob.name)
        for one in spec.attacks.values()
        for knob in knobs(type(one))
        if knob.form == "column"
    ]
    data, model = spec.data, spec.recipe and spec.recipe.name
    return _inspected_once(
        spec, repr((data, spec.target, spec.groups, model, columns, list(spec.attacks)))
    )


def seconds_for(spec: Spec) -> float:
    return total_seconds(spec, os.cpu_count() or 1, None if spec.dataset else inspected(spec))


def checked_seconds(spec: Spec) -> float:
    """The estimate for an audit, once its data is known to have the records that it asks for."""
    dataset, data = spec.dataset, spec.data
    if dataset and (data.records or data.subjects):
        if data.subjects > dataset.size:
            raise ControlError(
                "data.subjects",
                f"{dataset.name} has only {dataset.size:,} records, and {data.subjects:,} subjects "
                "are asked for. Ask for fewer, or choose a larger dataset.",
            )
        # Repeats and the attacker's pool take some too, which only reading the records shows.
        if dataset.size * dataset.columns <= _QUICKLY_READ and find(dataset):
            inspected(spec)
    return seconds_for(spec)


def once(asked: Hashable, launch: Callable[[], str]) -> str:
    """Launch, unless this visitor has only just done so, as by a double click."""
    lock, launched = st.session_state.setdefault("launched", (threading.Lock(), {}))
    with lock:
        if asked not in launched or time.monotonic() - launched[asked][0] > _DOUBLE_CLICK_SECONDS:
            started = launch()
            launched[asked] = time.monotonic(), started
        return str(launched[asked][1])


def open_new_run(spec: Spec, *, following: str = "", **query: str) -> None:
    """Launch a run, and show it. One that is `following` another is judged by the same policy."""
    runs = my_runs()
    run = once(spec.to_toml(), lambda: runs.launch(spec))
    if following:
        runs.hand_on(following, run)
    go_to("results", run=run, **query)


def launch_button(label: str, specs: Collection[Spec], what: str = "", **look: Any) -> bool:
    """Draw a button that starts these audits, with their estimate. A long one asks first."""
    seconds, agreed = sum(map(checked_seconds, specs)), True
    for spec in specs if in_demo() else ():
        check_allowed(spec)
    if seconds > LONG_SECONDS:
        st.warning(
            f"This may take about {duration(seconds)}, and other long runs wait behind it. "
            "You can close the tab, or cancel and resume later.",
            icon=":material/hourglass_top:",
        )
        # To agree to one wait is not to agree to a longer one.
        agreed = st.checkbox("Run it anyway", key=f"{look.get('key', label)}.{duration(seconds)}")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        pressed = st.button(label, disabled=not agreed, **look)
        cached = ", or less if the models are cached" if any(one.recipe for one in specs) else ""
        st.caption(f"{what} Estimated {duration(seconds)}{cached}.")
    return pressed
