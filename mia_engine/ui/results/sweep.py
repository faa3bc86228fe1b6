"""Repeating an audit for each of several values of one setting."""

from contextlib import suppress
from typing import Any

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Knob
from mia_engine.present.naming import is_for_users
from mia_engine.runs.sweeps import swept_knob, swept_specs
from mia_engine.spec.keys import Setting, settings_in, with_settings
from mia_engine.spec.spec import Spec
from mia_engine.spec.values import read_values
from mia_engine.ui.frame import fragment, go_to, problems_shown
from mia_engine.ui.launch import checked_seconds, launch_button, once
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.state import Form
from mia_engine.ui.text import message, plain

_SUGGESTED = 5
_SEEDS = "0, 1, 2, 3"
# These change how a result is judged or shown, and none of its scores.
_NO_SCORES = ("decision", "tolerance", "groups", "study", "target")


@fragment
def sweep_view(opened: OpenRun) -> None:
    spec, form = opened.spec, Form.for_this_visit(f"sweep.{opened.run.id}")
    cached = "" if opened.is_of_a_table else ", and trains only the models that are not cached"
    st.caption(f"Repeats this audit for each value{cached}.")
    options = sweepable(spec)
    left, right = st.columns([2, 3])
    with left:
        titles = {key: f"{one.label} ({key})" for key, one in options.items()} | {"seed": "Seed"}
        key = form.choice("Setting", "setting", list(titles), "", format_func=titles.__getitem__)
    setting = options.get(key)
    if setting:
        left.caption(message(setting.knob.help))
    with right, problems_shown():
        values = _typed_values(opened, form, key, setting)
        specs = swept_specs(spec, key, values)
        if not launch_button("Run the sweep", specs.values(), f"{len(specs)} audits."):
            return
        asked = ("sweep", opened.run.id, key, *values)
        batch = once(asked, lambda: opened.runs.sweep(spec, key, values))
        opened.runs.hand_on(opened.run.id, *(one.id for one in opened.runs.store.in_batch(batch)))
        go_to("compare", batch=batch)


def _typed_values(opened: OpenRun, form: Form, key: str, setting: Setting | None) -> list[str]:
    """Draw the field for the values, and say how they were read."""
    if setting and setting.knob.form == "lines":
        texts = [" ".join(opened.result.facts.prompt.splitlines()), *setting.knob.examples[:1]]
        typed = form.value(key, "\n".join(texts))
        st.text_area("Values, one a line", typed, **form.field(key, typed))
        return [line.strip() for line in typed.splitlines() if line.strip()]
    start = ", ".join(map(str, suggested(opened.spec, setting))) if setting else _SEEDS
    typed, knob = form.value(key, start), swept_knob(opened.spec, key)
    st.text_input("Values, with commas", typed, **form.field(key, typed))
    values = read_values(typed, knob, careful=True)
    show_as_read(values, knob)
    return values


def show_as_read(values: list[str], knob: Knob | None) -> None:
    if values and knob and knob.low is not None:
        st.caption(plain(f"Read as: {' · '.join(knob.word(float(one)) for one in values)}"))


def sweepable(spec: Spec) -> dict[str, Setting]:
    """The settings whose values give other scores, the main ones first."""
    found = [
        one
        for one in settings_in(spec)
        if one.section not in _NO_SCORES
        and is_for_users(one.section, one.knob.name)
        and (one.knob.type not in ("text", "choices") or one.knob.examples)
        and (one.section != "data" or one.knob.low is not None)
    ]
    return {one.key: one for one in sorted(found, key=lambda one: not one.knob.main)}


def suggested(spec: Spec, setting: Setting) -> list[Any]:
    """Values that this audit can take, spread over the setting's range, with its own among them."""
    knob, valid = setting.knob, []
    for value in knob.some_values(max(len(knob.stops), 11)):
        with suppress(InputError):
            changed = with_settings(spec, {setting.key: value})
            checked_seconds(changed)
            valid.append(value)
    if knob.low is None or not valid:
        return valid
    picked = {valid[round(at * (len(valid) - 1) / (_SUGGESTED - 1))] for at in range(_SUGGESTED)}
    return [
        knob.zero if knob.zero and not one else f"{one:.10g}"
        for one in sorted(picked | {setting.value}, key=knob.order)
    ]
