"""A control for each declared setting."""

from collections.abc import Collection, Mapping
from typing import Any

import streamlit as st

from mia_engine.attacks.attack import Need, obstacle
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.drafts import Draft
from mia_engine.settings import Knob, Settings, knobs


def control(knob: Knob, value: Any, key: str, options: Collection[str] = ()) -> Any:
    """`options` turn a text box into a list."""
    common: dict[str, Any] = {
        "label": knob.label,
        "key": key,
        "help": knob.help,
        "persist_state": "page",
    }
    if knob.type == "switch":
        return st.toggle(value=value, **common)
    if knob.type == "choices":
        return st.pills(
            options=knob.choices, default=list(value), selection_mode="multi", wrap=True, **common
        )
    if choices := list(knob.choices or options):
        return st.selectbox(
            options=choices, index=choices.index(value) if value in choices else 0, **common
        )
    if knob.type == "text":
        return st.text_input(value=value, **common)
    number = int if knob.type == "integer" else float
    if knob.stops:
        stops = sorted({number(stop) for stop in (*knob.stops, value)})
        return st.select_slider(
            options=stops, value=number(value), format_func="{:,.10g}".format, **common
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
    columns: int = 1,
    table_columns: Collection[str] = (),
) -> dict[str, Any]:
    """The controls of one section of a spec, starting from `start` or else from the defaults."""
    shown = [knob for knob in knobs(kind) if only is None or knob.name in only]
    values = {}
    for at, knob in enumerate(shown):
        if at % columns == 0:
            places = st.columns(columns, gap="medium")
        options = ["", *table_columns] if knob.name == "column" and table_columns else ()
        with places[at % columns]:
            values[knob.name] = control(
                knob, start.get(knob.name, knob.default), f"{key}.{knob.name}", options
            )
    if values.get("column") and values.get("subsets_by") == "random":
        values["subsets_by"] = "column"
    return values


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
                f"{key}.{name}.{bool(reason)}",
                help=reason or attack.summary,
                disabled=bool(reason),
                width=170,
            ):
                picked.append(name)
    for reason, titles in reasons.items():
        st.caption(f"**{', '.join(titles)}**: {reason}")
    return picked


def attack_sections(
    names: list[str], start: Draft, key: str, table_columns: Collection[str]
) -> Draft:
    """A tab of controls for each chosen attack that has settings."""
    names = [name for name in names if ATTACKS[name].settings.model_fields]
    draft = {}
    tabs = st.tabs([ATTACKS[name].title for name in names]) if names else []
    for name, tab in zip(names, tabs, strict=True):
        with tab:
            st.caption(ATTACKS[name].summary)
            draft[name] = section(
                ATTACKS[name].settings,
                start.get(name, {}),
                f"{key}.{name}",
                columns=3,
                table_columns=table_columns,
            )
    return draft
