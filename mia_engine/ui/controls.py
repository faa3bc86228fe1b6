"""A control for each declared setting."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import streamlit as st

from mia_engine.attacks.attack import Need, obstacle
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.drafts import Draft
from mia_engine.review.wording import percent
from mia_engine.settings import Knob, Settings, knobs
from mia_engine.ui.text import plain

_SHARES = ("tpr", "fpr", "drop_exposed", "pool_share")


def shown_value(knob: Knob, value: float) -> str:
    if value == 0 and knob.zero:
        return knob.zero
    return percent(value) if knob.name in _SHARES else f"{value:,.10g}"


def control(
    knob: Knob, value: Any, key: str, options: Sequence[str] = (), *, idle: bool = False
) -> Any:
    """`options` turn a text box into a list, or shorten a list."""
    common: dict[str, Any] = {
        "label": knob.label,
        "key": key,
        "help": plain(knob.help),
        "disabled": idle,
        "persist_state": "page",
    }
    if knob.type == "switch":
        return st.toggle(value=value, **common)
    if knob.type == "choices":
        return st.pills(
            options=knob.choices, default=list(value), selection_mode="multi", wrap=True, **common
        )
    if choices := list(options or knob.choices):
        return st.selectbox(
            options=choices, index=choices.index(value) if value in choices else 0, **common
        )
    if knob.type == "text":
        return (st.text_area if knob.name == "prompt" else st.text_input)(value=value, **common)
    number = int if knob.type == "integer" else float
    if knob.stops:
        stops = [number(stop) for stop in knob.stops]
        return st.select_slider(
            options=stops if value in stops else sorted([*stops, number(value)]),
            value=number(value),
            format_func=lambda stop: shown_value(knob, stop),
            **common,
        )
    assert knob.low is not None and knob.high is not None
    return st.slider(
        min_value=number(knob.low), max_value=number(knob.high), value=number(value), **common
    )


def section(
    kind: type[Settings],
    start: Mapping[str, Any],
    key: str,
    *,
    only: Collection[str] | None = None,
    idle: Collection[str] = (),
    columns: int = 3,
    options: Mapping[str, Sequence[str]] | None = None,
) -> dict[str, Any]:
    """The controls of one section of a spec, starting from `start` or else from the defaults."""
    values = {}
    for at, knob in enumerate(one for one in knobs(kind) if only is None or one.name in only):
        if at % columns == 0:
            places = st.columns(columns, gap="medium") if columns > 1 else [st.container()]
        with places[at % columns]:
            value, listed = start.get(knob.name, knob.default), (options or {}).get(knob.name, ())
            values[knob.name] = control(
                knob, value, f"{key}.{knob.name}", listed, idle=knob.name in idle
            )
    return values


def is_picked(attack: str, start: Draft, key: str) -> bool:
    """What `attack_picker` will answer, for a part of the page that is drawn before it."""
    return bool(st.session_state.get(f"{key}.pick.{attack}.False", attack in start["attacks"]))


def attack_picker(chosen: Collection[str], met: set[Need], key: str) -> list[str]:
    """A box for each attack. One that cannot run is greyed out, with the reason."""
    picked = []
    reasons: dict[str, list[str]] = {}
    with st.container(horizontal=True, gap="small"):
        for name, attack in ATTACKS.items():
            reason = obstacle(attack.needs(attack.settings()), met)
            if reason:
                reasons.setdefault(reason, []).append(attack.title)
            if st.checkbox(
                attack.title,
                name in chosen and not reason,
                f"{key}.pick.{name}.{bool(reason)}",
                help=reason or attack.summary,
                disabled=bool(reason),
                width=170,
            ):
                picked.append(name)
    if reasons:
        st.caption(
            "  \n".join(f"**{', '.join(titles)}**: {why}" for why, titles in reasons.items())
        )
    return picked


def attack_sections(
    names: list[str], start: Draft, key: str, table_columns: Callable[[], list[str]]
) -> Draft:
    """A tab of controls for each chosen attack that has settings."""
    names = [name for name in names if ATTACKS[name].settings.model_fields]
    draft = {}
    tabs = st.tabs([ATTACKS[name].title for name in names]) if names else []
    for name, tab in zip(names, tabs, strict=True):
        kind, before, own = ATTACKS[name].settings, start.get(name, {}), f"{key}.{name}"
        follows = st.session_state.get(
            f"{own}.subsets_by", before.get("subsets_by", "column" if before.get("column") else "")
        )
        wants_column = name == "attribute" or follows == "column"
        with tab:
            st.caption(ATTACKS[name].summary)
            draft[name] = section(
                kind,
                before,
                own,
                only=[field for field in kind.model_fields if wants_column or field != "column"],
                options={"column": table_columns()} if wants_column else {},
            )
        if "column" in kind.model_fields:
            draft[name].setdefault("column", "")
    return draft
