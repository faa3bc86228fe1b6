"""The review's controls. Each change is stored at once."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.settings import knobs
from mia_engine.present.answer import ATTACKERS, ONCE_PUBLISHED, TABLE_ATTACKERS
from mia_engine.present.protected import group_columns
from mia_engine.present.reviewed import records_sentence
from mia_engine.review.result import Result
from mia_engine.review.usefulness import measure_of, measures_of
from mia_engine.spec.keys import knob_for
from mia_engine.spec.review import DATES, RELEASES, Review
from mia_engine.spec.table_knobs import for_a_table
from mia_engine.ui import controls
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.state import shows
from mia_engine.ui.text import message
from mia_engine.ui.visitor import who

_WORDED = {"release": RELEASES, "tolerance.attacker": ATTACKERS}
_OF_A_TABLE = {"tolerance.attacker": TABLE_ATTACKERS}
# A refusal stands under its field, so it need not repeat the key and the value.
_QUOTED_VALUE = re.compile(r"^[\w.]+ cannot be .*: ")


@dataclass(frozen=True)
class _Entry:
    """What was `typed` into a field. It stays there for as long as the review holds `stored`."""

    typed: Any
    stored: Any
    refusal: str = ""


def _entries(opened: OpenRun) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = st.session_state.setdefault(f"entries.{opened.run.id}", {})
    return entries


def save(opened: OpenRun, key: str, value: Any) -> None:
    """Store one key of the review. A value that is refused stays in its field, with the reason."""
    entries, review, by = _entries(opened), opened.runs.review(opened.run.id), who()

    def store(typed: dict[str, Any]) -> None:
        stored = review.change(typed, by).by_key()
        for name, one in typed.items():
            # A date is shown as it was read. Replacing any other field would take its focus away.
            entries[name] = _Entry(stored[name] if name in DATES else one, stored[name])

    # This change may be just what another, refused for the order of the dates, was waiting for.
    linked = ("decision", *DATES)
    waiting = {one: entries[one].typed for one in linked if one in entries and entries[one].refusal}
    if waiting and key in linked:
        with suppress(InputError):
            return store(waiting | {key: value})
    try:
        store({key: value})
    except InputError as error:
        why = _QUOTED_VALUE.sub("", str(error))
        entries[key] = _Entry(value, review.read().by_key()[key], why[0].upper() + why[1:])


def field(opened: OpenRun, key: str, place: str = "", **look: Any) -> None:
    """Draw one key of the review. One that is drawn twice on a page needs a `place` each."""
    knob = knob_for({}, key) or next(one for one in knobs(Review) if one.name == key)
    knob = for_a_table(key, knob) if opened.is_of_a_table else knob
    stored, entry = opened.review.by_key()[key], _entries(opened).get(key)
    if entry and entry.stored != stored:
        entry = None
    value = entry.typed if entry else controls.as_shown(knob, stored)
    look |= shows(f"review.{place}.{opened.run.id}.{key}", value, partial(save, opened, key))
    if worded := (_OF_A_TABLE if opened.is_of_a_table else _WORDED).get(key):
        look["format_func"] = worded.__getitem__
    if knob.type == "text":
        # Tab would stop at a help button, and what was typed next would go nowhere.
        hint = f"Such as {', '.join(knob.examples)}" if knob.examples else knob.help
        look = {"help": None, "placeholder": hint.removesuffix(".")} | look
    with st.container(gap="xsmall"):
        controls.control(replace(knob, examples=()), value, **look)
        if entry and entry.refusal:
            st.error(f"Not saved. {message(entry.refusal)}", icon=":material/error:")


def fields(opened: OpenRun, keys: Sequence[str], **look: Any) -> None:
    for place, key in zip(st.columns(len(keys), gap="medium"), keys, strict=True):
        with place:
            field(opened, key, **look)


def tolerance_fields(opened: OpenRun, place: str) -> None:
    limit, target = opened.review.tolerance, opened.result.target
    for key in ("tolerance.tpr", "tolerance.fpr", "tolerance.attacker"):
        field(opened, key, place)
    if not opened.is_of_a_table:
        if opened.review.release == "published":
            st.caption(ONCE_PUBLISHED)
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
