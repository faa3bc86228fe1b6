"""The estimate and the button that start a run."""

import os

import streamlit as st

from mia_engine.estimate import LONG_SECONDS, total_seconds
from mia_engine.models.recipe import Shape
from mia_engine.review.wording import duration
from mia_engine.runs.manager import Runs
from mia_engine.spec import Spec
from mia_engine.ui.frame import go_to


@st.cache_data(show_spinner="Checking the file…", max_entries=32)
def _inspected(_spec: Spec, deciding: str) -> tuple[Shape, int]:
    from mia_engine.intake import inspect

    return inspect(_spec)


def seconds_for(spec: Spec) -> float:
    columns = [getattr(one, "column", "") for one in spec.attacks.values()]
    deciding = repr(
        (spec.data, spec.target, spec.recipe and spec.recipe.name, [*filter(None, columns)])
    )
    known = None if spec.data.dataset else _inspected(spec, deciding)
    return total_seconds(spec, os.cpu_count() or 1, known)


def agreed_to(seconds: float, key: str) -> bool:
    """A launch that would take long says so first."""
    if seconds <= LONG_SECONDS:
        return True
    st.warning(
        f"This may take about {duration(seconds)}, and other runs wait behind it. "
        "You can close the tab, or cancel and resume later.",
        icon=":material/hourglass_top:",
    )
    return st.checkbox("Run it anyway", key=f"{key}.agreed")


def launch_bar(spec: Spec) -> None:
    seconds = seconds_for(spec)
    agreed = agreed_to(seconds, "launch")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        pressed = st.button(
            "Launch", type="primary", icon=":material/play_arrow:", disabled=not agreed, width=190
        )
        count = len(spec.attacks)
        st.caption(
            f"{count} attack{'s' * (count > 1)} · estimated {duration(seconds)}, "
            "or less if the models are cached"
        )
    if pressed:
        go_to("results", run=Runs().launch(spec))
