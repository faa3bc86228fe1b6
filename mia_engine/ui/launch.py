"""The estimate and the button that start a run."""

import os

import streamlit as st

from mia_engine.attacks.attack import Need
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.drafts import from_keys, merged
from mia_engine.estimate import LONG_SECONDS, total_seconds
from mia_engine.models.recipe import Shape
from mia_engine.review.wording import duration
from mia_engine.spec import Spec
from mia_engine.ui.frame import go_to
from mia_engine.ui.visitor import in_demo, my_runs


@st.cache_data(show_spinner="Checking the file…", max_entries=32)
def _inspected(_spec: Spec, deciding: str) -> tuple[Shape, int]:
    from mia_engine.intake import inspect

    return inspect(_spec)


def _known(spec: Spec) -> tuple[Shape, int]:
    columns = [*filter(None, (getattr(one, "column", "") for one in spec.attacks.values()))]
    return _inspected(
        spec, repr((spec.data, spec.target, spec.recipe and spec.recipe.name, columns))
    )


def seconds_for(spec: Spec) -> float:
    return total_seconds(spec, os.cpu_count() or 1, None if spec.dataset else _known(spec))


def with_setting(spec: Spec, key: str, value: object) -> Spec:
    return Spec.from_draft(merged(spec.to_draft(), from_keys([(key, value)])))


def agreed_to(seconds: float, key: str) -> bool:
    """A launch that would take long says so first."""
    if seconds <= LONG_SECONDS or in_demo():
        return True
    st.warning(
        f"This may take about {duration(seconds)}, and other runs wait behind it. "
        "You can close the tab, or cancel and resume later.",
        icon=":material/hourglass_top:",
    )
    return st.checkbox("Run it anyway", key=f"{key}.agreed")


def _what_runs(spec: Spec) -> None:
    """For the user's own files: how they were read, and what more would unlock."""
    shape, audited = _known(spec)
    task = (
        f"{shape.classes} classes"
        if shape.classes > 1
        else "no classes (a number to predict, or only a loss)"
    )
    titles = ", ".join(ATTACKS[name].title for name in spec.attacks)
    lines = [
        f"Read {audited:,} records, {shape.rows:,} of them members, with {task}.",
        f"Will run: {titles}.",
    ]
    if Need.SHADOWS not in spec.abilities():
        more = (
            "your own shadow models' outputs, under More files"
            if spec.data.predictions
            else "a recipe for shadow models"
        )
        lines.append(f"LiRA, RMIA and Stacked are stronger. To unlock them, give {more}.")
    st.caption(" ".join(lines))


def launch_bar(spec: Spec) -> None:
    seconds = seconds_for(spec)
    agreed = agreed_to(seconds, "launch")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        pressed = st.button(
            "Launch", type="primary", icon=":material/play_arrow:", disabled=not agreed, width=190
        )
        count = len(spec.attacks)
        cached = ", or less if the models are cached" if spec.recipe else ""
        st.caption(f"{count} attack{'s' * (count > 1)} · estimated {duration(seconds)}{cached}")
    if not spec.dataset:
        _what_runs(spec)
    if pressed:
        go_to("results", run=my_runs().launch(spec))
