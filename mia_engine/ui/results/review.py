"""The review's controls. Each change is stored at once."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.settings import knobs
from mia_engine.present.answer import ATTACKERS, TABLE_ATTACKERS
from mia_engine.present.protected import group_columns
from mia_engine.present.reviewed import records_sentence
from mia_engine.review.result import Result
from mia_engine.review.usefulness import measure_of, measures_of
from mia_engine.spec.keys import knob_for
from mia_engine.spec.review import RELEASES, Review
from mia_engine.spec.table_knobs import for_a_table
from mia_engine.ui import controls
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.state import shows
from mia_engine.ui.text import message
from mia_engine.ui.visitor import who

_WORDED = {"release": RELEASES, "tolerance.attacker": ATTACKERS}
_OF_A_TABLE = {"tolerance.attacker": TABLE_ATTACKERS}


def save(opened: OpenRun, key: str, value: Any) -> None:
    value = value.isoformat() if isinstance(value, date) else "" if value is None else value
    try:
        opened.runs.review(opened.run.id).change({key: value}, who())
    except InputError as error:
        st.session_state["review refused"] = str(error)


def field(opened: OpenRun, key: str, place: str = "", **look: Any) -> None:
    """Draw one key of the review. One that is drawn twice on a page needs a `place` each."""
    knob = knob_for({}, key) or next(one for one in knobs(Review) if one.name == key)
    knob = for_a_table(key, knob) if opened.is_of_a_table else knob
    value = controls.as_shown(knob, opened.review.by_key()[key])
    value = (value or None) if knob.examples else value
    look |= shows(
        f"review.{place}.{opened.run.id}.{key}", value, lambda now: save(opened, key, now)
    )
    if worded := (_OF_A_TABLE if opened.is_of_a_table else _WORDED).get(key):
        look["format_func"] = worded.__getitem__
    if knob.examples:
        options = list(dict.fromkeys(filter(None, [*knob.examples, value])))
        index = options.index(value) if value else None
        hint = "Choose one, or type your own"
        st.selectbox(knob.label, options, index, placeholder=hint, accept_new_options=True, **look)
        return
    if knob.type == "text" and knob.form != "date":
        look["max_chars"] = Review.longest(key)
    controls.control(knob, value, **look)


def fields(opened: OpenRun, keys: Sequence[str]) -> None:
    for place, key in zip(st.columns(len(keys), gap="medium"), keys, strict=True):
        with place:
            field(opened, key)


def tolerance_fields(opened: OpenRun, place: str) -> None:
    limit, target = opened.review.tolerance, opened.result.target
    for key in ("tolerance.tpr", "tolerance.fpr", "tolerance.attacker"):
        field(opened, key, place)
    if not opened.is_of_a_table:
        field(opened, "release", place)
    # A table has no own risk, but a bound that was set elsewhere must be possible to lift.
    if limit.own_share or not opened.is_of_a_table:
        field(opened, "tolerance.own_share", place)
    if limit.own_share:
        field(opened, "tolerance.own_auc", place)
    records, words = target.records if target else None, opened.spec.subject.words
    advice = records_sentence(limit, records, words) if limit.tpr else ""
    st.caption(f"There is no legal pass mark: this is your own policy. {advice}")


def measure_field(opened: OpenRun, result: Result) -> None:
    """Choose among the measures of usefulness that were taken in this `result`."""
    names = {one.key: one.name[0].upper() + one.name[1:] for one in measures_of(result)}
    if len(names) > 1:
        now = measure_of(result, opened.review).key
        st.selectbox(
            "Rank usefulness by",
            list(names),
            list(names).index(now),
            names.__getitem__,
            help="How usefulness is measured, here and in the report.",
            width=190,
            **shows(f"review.{opened.run.id}.measure", now, partial(save, opened, "measure")),
        )


def tolerance_menu(opened: OpenRun) -> None:
    label = "Your tolerance" if opened.review.tolerance.is_set else "Set your tolerance"
    policy = st.popover(label, icon=":material/balance:", key="policy", on_change="rerun")
    if policy.open:
        with policy, st.container(width=340):
            tolerance_fields(opened, "top")


def protected_field(opened: OpenRun) -> None:
    chosen = list(opened.review.groups.columns)
    st.multiselect(
        "Protected columns",
        list(dict.fromkeys([*chosen, *group_columns(opened.folder, opened.result)])),
        chosen,
        help="Their groups are always shown, here and in the report.",
        placeholder="None",
        **shows(
            f"review.{opened.run.id}.protected",
            chosen,
            lambda now: save(opened, "groups.columns", now),
        ),
    )


def show_refusal() -> None:
    if refusal := st.session_state.pop("review refused", None):
        st.toast(f"Not saved. {message(refusal)}", icon=":material/error:", duration="long")
