"""The estimate and the button that start a run."""

import os
import threading
import time
from collections.abc import Callable, Collection, Hashable
from typing import Any

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.settings import knobs
from mia_engine.core.wording import duration
from mia_engine.data.download import find
from mia_engine.data.encoded import Shape
from mia_engine.models.capability import Capability
from mia_engine.present.naming import distinctions
from mia_engine.present.reviewed import records_sentence
from mia_engine.spec.estimate import LONG_SECONDS, catalogue_size, total_seconds
from mia_engine.spec.spec import Spec
from mia_engine.ui.demo import check_allowed
from mia_engine.ui.frame import go_to
from mia_engine.ui.setup.uploads import tables_kept
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import in_demo, my_runs

_QUICKLY_READ = 3_000_000
_DOUBLE_CLICK_SECONDS = 3


@st.cache_data(show_spinner="Checking the records…", max_entries=64)
def _inspected(_spec: Spec, deciding: str) -> tuple[Shape, int]:
    from mia_engine.pipeline.intake import inspect

    with tables_kept():
        return inspect(_spec)


def _known(spec: Spec) -> tuple[Shape, int]:
    columns = [
        getattr(one, knob.name)
        for one in spec.attacks.values()
        for knob in knobs(type(one))
        if knob.form == "column"
    ]
    data, model = spec.data, spec.recipe and spec.recipe.name
    return _inspected(
        spec, repr((data, spec.target, spec.groups, model, columns, list(spec.attacks)))
    )


def seconds_for(spec: Spec) -> float:
    return total_seconds(spec, os.cpu_count() or 1, None if spec.dataset else _known(spec))


def checked_seconds(spec: Spec) -> float:
    """The estimate for an audit, once its data is known to have the records that it asks for."""
    dataset, data = spec.dataset, spec.data
    if dataset and (data.records or data.subjects):
        if data.subjects > dataset.size:
            raise InputError(
                f"{dataset.name} has only {dataset.size:,} records, and {data.subjects:,} subjects "
                "are asked for. Lower that under “Tune”, or choose a larger dataset."
            )
        # Repeats and the attacker's pool take some too, which only reading the records shows.
        if dataset.size * dataset.columns <= _QUICKLY_READ and find(dataset):
            _known(spec)
    return seconds_for(spec)


def once(asked: Hashable, launch: Callable[[], str]) -> str:
    """Launch, unless this visitor has only just done so, as by a double click."""
    lock, launched = st.session_state.setdefault("launched", (threading.Lock(), {}))
    with lock:
        if asked not in launched or time.monotonic() - launched[asked][0] > _DOUBLE_CLICK_SECONDS:
            started = launch()
            launched[asked] = time.monotonic(), started
        return str(launched[asked][1])


def open_new_run(spec: Spec, *, following: str = "", like: str = "", **query: str) -> None:
    """Launch a run, and show it.

    One that is `following` another is judged by the same policy. One that was only set up `like`
    another has its tolerance and columns from the form, and so takes just the rest.
    """
    runs = my_runs()
    run = once(spec.to_toml(), lambda: runs.launch(spec))
    if following:
        runs.hand_on(following, run)
    elif like:
        runs.review(run).add(runs.review(like).log().only("release", "prior"))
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
        agreed = st.checkbox("Run it anyway", key=f"{look.get('key', label)}.agreed")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        pressed = st.button(label, disabled=not agreed, **look)
        cached = ", or less if the models are cached" if any(one.recipe for one in specs) else ""
        st.caption(f"{what} Estimated {duration(seconds)}{cached}.")
    return pressed


def _what_runs(spec: Spec) -> None:
    """Say how the user's own files were read, and what more would unlock."""
    shape, audited = _known(spec)
    task = (
        f"{shape.classes} classes"
        if shape.classes > 1
        else "no classes (a number to predict, or only a loss)"
    )
    task = "no label" if spec.data.generates else task
    # A file with no features gives nothing to guess a recipe from.
    blind = spec.may_guess and not shape.columns
    titles = ", ".join(
        ATTACKS[name].title for name in spec.attacks if not (blind and spec.on_shadows(name))
    )
    lines = [
        f"Read {audited:,} records, {shape.rows:,} of them members, with {task}.",
        f"Will run: {titles}.",
    ]
    if spec.data.resplit:
        lines.insert(1, "A model like yours will be trained on those, and audited in its place.")
    if Capability.OWN_SHADOWS not in spec.capabilities() and not (
        spec.data.shadows or spec.data.generates
    ):
        more = (
            "your own shadow models' outputs, under More files"
            if spec.data.predictions
            else "a recipe for shadow models"
        )
        if spec.may_guess and shape.columns:
            lines.append(f"The shadows' recipe will be guessed. For the real one, give {more}.")
        else:
            lines.append(f"Attacks with shadow models are stronger. To unlock them, give {more}.")
    st.caption(" ".join(lines))


def _what_runs_on_a_table(spec: Spec) -> None:
    shape, audited = _known(spec)
    lines = [f"Read {audited:,} real rows."]
    if not spec.data.resplit:
        lines = [f"Read {shape.rows:,} members and {audited - shape.rows:,} non-members."]
    elif not spec.generator.is_set:
        lines.append(f"A table like yours will be made from {shape.rows:,}, and attacked instead.")
    if spec.may_guess and (spec.data.resplit or spec.uses(Capability.SHADOWS)):
        lines.append("The generator will be guessed, and the result says how well.")
    st.caption(" ".join(lines))


def launch_bar(spec: Spec, like: str) -> None:
    attacks = "1 attack." if len(spec.attacks) == 1 else f"{len(spec.attacks)} attacks."
    pressed = launch_button(
        "Launch", [spec], attacks, type="primary", icon=":material/play_arrow:", width=190
    )
    if changed := distinctions(spec):
        st.caption(f"**Not the defaults:** {plain(' · '.join(changed))}")
    if not spec.dataset:
        (_what_runs_on_a_table if spec.data.synthesises else _what_runs)(spec)
    if spec.tolerance.tpr:
        audited = catalogue_size(spec)[1] if spec.dataset else _known(spec)[1]
        st.caption(records_sentence(spec.tolerance, audited, spec.subject.words))
    if pressed:
        with tables_kept():
            open_new_run(spec, like=like)
