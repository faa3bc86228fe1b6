"""Ali et al.'s studies: indicators, sweeps and transfer."""

from typing import Any

import numpy as np
import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.drafts import from_keys, merged
from mia_engine.figures import curves, style
from mia_engine.review.settings import StudySettings
from mia_engine.review.side_tables import indicator_rows
from mia_engine.review.tables import working
from mia_engine.runs.manager import Runs
from mia_engine.settings import Knob, knobs
from mia_engine.spec import SECTIONS, Spec
from mia_engine.ui import controls, widgets
from mia_engine.ui.frame import go_to, problems_shown
from mia_engine.ui.launch import agreed_to, seconds_for

Json = dict[str, Any]

_SUGGESTED_VALUES = 4


@st.fragment
def studies_view(spec: Spec, result: Json) -> None:
    for study in (_sweep, _indicators, _transfer):
        with st.container(border=True), problems_shown():
            study(spec, result)


def _again(spec: Spec, study: Json) -> Spec:
    return Spec.from_draft(merged(spec.to_draft(), {"study": study}))


def _sweep(spec: Spec, _: Json) -> None:
    st.subheader("Sweep a setting", anchor=False)
    st.caption("Repeats this audit for each value, and trains only the models that are not cached.")
    sections = {"model": spec.recipe.settings} if spec.recipe else {}
    sections |= {name: SECTIONS[name] for name in (("shadows", "data") if spec.recipe else ())}
    sections |= {name: ATTACKS[name].settings for name in spec.attacks}
    options = {
        f"{section}.{knob.name}": knob
        for section, kind in sections.items()
        for knob in knobs(kind)
        if knob.type != "text"
    }
    left, right = st.columns([2, 3])
    key = left.selectbox("Setting", [*options, "seed"])
    suggested = _suggested(options[key]) if key in options else [0, 1, 2, 3]
    typed = right.text_input(
        "Values, with commas", ", ".join(map(str, suggested)), key=f"values.{key}"
    )
    values = [value.strip() for value in typed.split(",") if value.strip()]
    if key in options:
        st.caption(options[key].help)
    specs = [Spec.from_draft(merged(spec.to_draft(), from_keys([(key, one)]))) for one in values]
    if st.button("Run the sweep", disabled=not agreed_to(sum(map(seconds_for, specs)), "sweep")):
        go_to("compare", batch=Runs().sweep(spec, key, values))


def _suggested(knob: Knob) -> list[Any]:
    if knob.type == "switch":
        return ["false", "true"]
    if knob.choices:
        return list(knob.choices)
    stops = list(knob.stops) or np.linspace(knob.low or 0, knob.high or 1, 9).tolist()
    stops = sorted({round(stop) if knob.type == "integer" else stop for stop in stops})
    start = max(0, min(np.searchsorted(stops, knob.default) - 2, len(stops) - _SUGGESTED_VALUES))
    return stops[start : start + _SUGGESTED_VALUES]


def _indicators(spec: Spec, result: Json) -> None:
    st.subheader("Preparations against indicators", anchor=False)
    if rows := result.get("indicators"):
        table = indicator_rows(rows)
        widgets.figure_table(table, [style.colour(row["attack"]) for row in rows])
        st.caption(
            "Ali et al.'s Table I, with 95% intervals: where they overlap, a difference is noise. "
            "The best of these cells is partly luck, so none of them feeds the verdict."
        )
    elif not set(working(result)) & set(PREPARATIONS):
        st.caption("This needs a LiRA, EMIA or AMIA attack.")
    else:
        st.caption(
            "Scores each LiRA, EMIA and AMIA preparation with every indicator that suits it."
        )
        if st.button("Compare indicators"):
            go_to("results", run=Runs().launch(_again(spec, {"indicators": True})), view="Studies")


def _transfer(spec: Spec, result: Json) -> None:
    if spec.recipe is None:
        st.caption("A study of transfer needs a model that can be trained.")
        return
    if (study := result.get("transfer")) and study["attacks"]:
        widgets.chart(curves.transfer_chart(study), "transfer")
    else:
        st.subheader("Transfer to new models", anchor=False)
    st.caption("Does what the attacker prepared for this model also work on newly trained ones?")
    only = [
        "transfer_models",
        *(("transfer_l2", "transfer_epsilon") if spec.recipe.restore else ()),
    ]
    start = spec.study.model_dump() | {"transfer_models": spec.study.transfer_models or 5}
    chosen = controls.section(StudySettings, start, "transfer", only=only, columns=3)
    again = _again(spec, chosen)
    agreed = agreed_to(seconds_for(again), "transfer")
    if st.button("Run the transfer", disabled=not (agreed and chosen["transfer_models"])):
        go_to("results", run=Runs().launch(again), view="Studies")
