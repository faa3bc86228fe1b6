"""A control for each declared setting."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.settings import Knob, Settings, knobs
from mia_engine.models.capability import obstacle
from mia_engine.models.catalogue import MODELS
from mia_engine.present.answer import ATTACKERS, TABLE_ATTACKERS
from mia_engine.present.ladder import attacker_has
from mia_engine.present.naming import is_for_users
from mia_engine.spec.drafts import Draft
from mia_engine.spec.spec import Spec
from mia_engine.spec.table_knobs import ONLY_FOR_A_MODEL, for_a_table
from mia_engine.ui.state import Form
from mia_engine.ui.text import message

# How the keys of the attack picker's boxes start.
PICKED = "attack."


def as_shown(knob: Knob, value: Any) -> Any:
    """A setting's value, of the type that its control has."""
    if knob.type == "choices":
        return list(value)
    if knob.type == "text" and not isinstance(value, str):
        return ", ".join(value)
    return float(value) if knob.type == "number" else value


def control(knob: Knob, value: Any, options: Sequence[Any] = (), **common: Any) -> None:
    """Draw one setting at a value that is `as_shown`. `options` stand in for its own choices."""
    common = {"label": knob.label, "help": message(knob.help)} | common
    if knob.type == "switch":
        st.toggle(value=value, wrap=True, **common)
    elif knob.type == "choices":
        st.pills(options=knob.choices, default=value, selection_mode="multi", wrap=True, **common)
    elif knob.low is None and (choices := list(options or knob.choices)):
        common = {"format_func": knob.word} | common if knob.form == "column" else common
        st.selectbox(options=choices, index=choices.index(value), **common)
    elif knob.type == "text":
        (st.text_area if knob.form == "lines" else st.text_input)(value=value, **common)
        if knob.examples:
            with st.expander("Examples"):
                st.code("\n".join(knob.examples), None, wrap_lines=True)
    elif knob.stops:
        stops = [type(value)(stop) for stop in options or knob.stops]
        stops = stops if value in stops else sorted([*stops, value], key=knob.order)
        st.select_slider(options=stops, value=value, format_func=knob.word, **common)
    else:
        low, high = (type(value)(end) for end in (knob.low, knob.high))
        st.slider(min_value=low, max_value=high, value=value, **common)


def _allows(knob: Knob, options: Sequence[str], value: Any) -> bool:
    if knob.low is not None and knob.high is not None:
        return bool(knob.low <= value <= knob.high)
    listed = options or knob.choices
    return not listed or set(value if isinstance(value, list) else [value]) <= set(listed)


def section(
    form: Form,
    name: str,
    kind: type[Settings],
    start: Mapping[str, Any],
    *,
    only: Collection[str] | None = None,
    columns: int = 3,
    options: Mapping[str, Sequence[str]] | None = None,
    table_columns: Callable[[], list[str]] = list,
    optional: Collection[str] = (),
    of_a_table: bool = False,
) -> dict[str, Any]:
    """Draw the settings of one section that apply: as edited, or as in `start`, or the defaults.

    A column that is `optional` may be left unchosen, or be one that `table_columns` lacks.
    """
    values: dict[str, Any] = {}
    first = {knob.name: knob.default for knob in knobs(kind)} | dict(start)
    for knob in _knobs_for(name, kind, of_a_table):
        if (only is not None and knob.name not in only) or not knob.applies(first | values):
            continue
        if len(values) % columns == 0:
            places = st.columns(columns, gap="medium") if columns > 1 else [st.container()]
        listed = table_columns() if knob.form == "column" else (options or {}).get(knob.name, ())
        key, before = f"{name}.{knob.name}", as_shown(knob, first[knob.name])
        if listed and knob.form == "column" and knob.name in optional:
            listed = list(dict.fromkeys(["", "label", *listed, before]))
        before = before if not listed or before in listed else listed[0]
        if listed and knob.form == "column":
            value = form.among(key, listed, before)
            field = form.coded(key, value)
        else:
            value = form.value(key, before, partial(_allows, knob, listed))
            field = form.field(key, value)
        if key == "tolerance.attacker":
            field["format_func"] = (TABLE_ATTACKERS if of_a_table else ATTACKERS).__getitem__
        with (place := places[len(values) % columns]):
            control(knob, value, listed, **field)
        form.note_place(key, knob.label, place, f"model.{knob.name}" if name in MODELS else "")
        values[knob.name] = value
    return values


def _knobs_for(name: str, kind: type[Settings], of_a_table: bool) -> Sequence[Knob]:
    if not of_a_table:
        return knobs(kind)
    keyed = ((f"{name}.{knob.name}", knob) for knob in knobs(kind))
    return [for_a_table(key, knob) for key, knob in keyed if key not in ONLY_FOR_A_MODEL]


def is_picked(form: Form, attack: str, chosen: Collection[str]) -> bool:
    return bool(form.value(PICKED + attack, attack in chosen))


def attack_picker(form: Form, chosen: Collection[str], spec: Spec) -> list[str]:
    """Draw a box for each attack, by what its attacker has. One that cannot run is greyed out."""
    picked, met, of_a_table = [], spec.capabilities(), spec.data.synthesises
    reasons: dict[str, list[str]] = {}
    offered = [one for one in ATTACKS.values() if one.is_of_the_kind(met)]
    for knows in Knowledge:
        if not (attacks := [one for one in offered if one.knows is knows]):
            continue
        heading, boxes = st.columns([1, 4], vertical_alignment="center")
        is_guessed = of_a_table and knows is Knowledge.RECIPE and spec.may_guess
        has = attacker_has(Knowledge.EXAMPLES if is_guessed else knows, of_a_table=of_a_table)
        heading.caption(f"**{has}**")
        row = boxes.container(horizontal=True, gap="small")
        for attack in attacks:
            reason = obstacle(attack.needs(attack.settings()), met)
            if reason:
                reasons.setdefault(reason, []).append(attack.title)
            ticked = not reason and is_picked(form, attack.name, chosen)
            row.checkbox(
                attack.title,
                ticked,
                help=message(reason or attack.summary_for(of_a_table=of_a_table)),
                disabled=bool(reason),
                width=165,
                wrap=True,
                **form.field(PICKED + attack.name, ticked),
            )
            if ticked:
                picked.append(attack.name)
    if reasons:
        st.caption(
            "  \n".join(
                f"**{', '.join(titles)}**: {message(why)}" for why, titles in reasons.items()
            )
        )
    return picked


def attack_sections(
    form: Form,
    names: list[str],
    start: Draft,
    table_columns: Callable[[], list[str]],
    *,
    of_a_table: bool,
) -> Draft:
    """Draw a tab of controls for each chosen attack that has settings."""
    names = [name for name in ATTACKS if name in names and ATTACKS[name].settings.model_fields]
    draft = {}
    titles = [ATTACKS[name].title for name in names]
    to_mend = next((one for one in titles if one == form.notes.get("tab")), None)
    # Tabs heed their default only when they are new, which another key makes them.
    tabs = st.tabs(titles, default=to_mend, key=f"attack-tabs-{to_mend}") if names else []
    for name, tab in zip(names, tabs, strict=True):
        with tab:
            st.caption(ATTACKS[name].summary_for(of_a_table=of_a_table))
            kind, before = ATTACKS[name].settings, start.get(name, {})
            always_read = {knob.name for knob in knobs(kind) if not knob.when}
            optional = always_read - ATTACKS[name].needs_input.keys()
            only = [knob.name for knob in knobs(kind) if is_for_users(name, knob.name)]
            draft[name] = section(
                form,
                name,
                kind,
                before,
                only=only,
                table_columns=table_columns,
                optional=optional,
                of_a_table=of_a_table,
            )
        for setting in draft[name]:
            form.places[f"{name}.{setting}"].tab = ATTACKS[name].title
    return draft
