"""The papers' studies: sweeps, indicators, transfer and overfitting."""

from typing import Any

import numpy as np
import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.drafts import merged
from mia_engine.figures import curves, style, training
from mia_engine.presets import model_defaults
from mia_engine.review.settings import StudySettings
from mia_engine.review.side_tables import indicator_rows
from mia_engine.review.tables import working
from mia_engine.settings import Knob, knobs
from mia_engine.spec import SECTIONS, Spec
from mia_engine.ui import controls, widgets
from mia_engine.ui.frame import go_to, problems_shown
from mia_engine.ui.launch import agreed_to, seconds_for, with_setting
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import my_runs

Json = dict[str, Any]

_SUGGESTED_VALUES = 5
_LIKELY_SWEEPS = ("model.prompt", "amia.epsilon", "e-amia.epsilon")
_OTHER_PROMPT = "Describe this in one word: {sentence}"


@st.fragment
def studies_view(spec: Spec, result: Json) -> None:
    keys = {
        _sweep: "",
        _indicators: "indicators",
        _transfer: "transfer",
        _overfitting: "overfitting",
    }
    for study in sorted(keys, key=lambda study: keys[study] not in result):
        with st.container(border=True), problems_shown():
            study(spec, result)
    if curve := result["target"].get("loss_curve"):
        widgets.chart(training.loss_curve(curve), "loss-curve")


def _again(spec: Spec, study: Json) -> Spec:
    return Spec.from_draft(merged(spec.to_draft(), {"study": study}))


def _sweep(spec: Spec, result: Json) -> None:
    st.subheader("Sweep a setting", anchor=False)
    st.caption("Repeats this audit for each value, and trains only the models that are not cached.")
    sections = {"model": spec.recipe.settings} if spec.recipe else {}
    sections |= {
        name: SECTIONS[name] for name in (("shadows", "data", "defence") if spec.recipe else ())
    }
    sections |= {name: ATTACKS[name].settings for name in spec.attacks}
    options = {
        f"{section}.{knob.name}": knob
        for section, kind in sections.items()
        for knob in knobs(kind)
        if (knob.type != "text" or knob.name == "prompt")
        and knob.name not in ("task", "split", "match")
    }
    keys = sorted([*options, "seed"], key=lambda key: key not in _LIKELY_SWEEPS)
    left, right = st.columns([2, 3])
    key = left.selectbox("Setting", keys)
    if key == "model.prompt":
        prompts = [" ".join(result["target"].get("prompt", "").splitlines()), _OTHER_PROMPT]
        values = right.text_area("Prompts, one a line", "\n".join(prompts)).splitlines()
    else:
        suggested = _near_default(options[key]) if key in options else [0, 1, 2, 3]
        values = right.text_input(
            "Values, with commas", ", ".join(map(str, suggested)), key=f"values.{key}"
        ).split(",")
    values = [value.strip() for value in values if value.strip()]
    if key in options:
        st.caption(plain(options[key].help))
    specs = [with_setting(spec, key, one) for one in values]
    if st.button("Run the sweep", disabled=not agreed_to(sum(map(seconds_for, specs)), "sweep")):
        go_to("compare", batch=my_runs().sweep(spec, key, values))


def _near_default(knob: Knob) -> list[Any]:
    values = knob.some_values(max(len(knob.stops), 11))
    if knob.low is None:
        return values
    nearest = int(np.argmin(np.abs(np.array(values) - knob.default)))
    return values[max(0, min(nearest - 2, len(values) - _SUGGESTED_VALUES)) :][:_SUGGESTED_VALUES]


def _overfitting(spec: Spec, result: Json) -> None:
    st.subheader("Overfitting and leakage", anchor=False)
    if study := result.get("overfitting"):
        overfitting_charts(study)
    if not (spec.recipe and spec.trains_target) or spec.recipe.needs_text:
        st.caption("This needs a model of tables or images that is trained here.")
        return
    st.caption("Varies the model's strength over repeated 75/25 splits, as Yeom et al. do.")
    usual = spec.study.sweep or model_defaults("paper-overfitting", spec.recipe)["study"]["sweep"]
    names = [knob.name for knob in knobs(spec.recipe.settings) if knob.low is not None]
    chosen = controls.section(
        StudySettings,
        spec.study.model_dump() | {"sweep": usual},
        "overfitting",
        only=["sweep", "values", "splits", "leave_one_out"],
        columns=4,
        options={"sweep": names},
    )
    _launcher("Run the splits", _again(spec, chosen), "overfitting")


def overfitting_charts(study: Json) -> None:
    left, right = st.columns(2, gap="large")
    place = left.container()
    by_setting = left.toggle(f"Plot against {plain(study['setting'])}", key="by_setting")
    with place:
        widgets.chart(
            training.advantage_chart(study, attribute=False, by_setting=by_setting), "advantage"
        )
    if "attribute-4" in study["points"][0]["advantage"]:
        with right:
            widgets.chart(
                training.advantage_chart(study, attribute=True, by_setting=by_setting), "attribute"
            )
        right = st.container()
    if points := {f"{point['value']:g}": point for point in study["points"] if "errors" in point}:
        with right.container():
            place, values = st.container(), list(points)
            value = st.selectbox(
                f"At {plain(study['setting'])}", values, len(values) // 2, width=200
            )
        with place:
            widgets.chart(training.error_histogram(study, points[value]), "errors")


def _launcher(label: str, spec: Spec, key: str) -> None:
    if st.button(label, disabled=not agreed_to(seconds_for(spec), key)):
        go_to("results", run=my_runs().launch(spec))


def _indicators(spec: Spec, result: Json) -> None:
    st.subheader("Preparations against indicators", anchor=False)
    if rows := result.get("indicators"):
        table = [
            row | {"Preparation": style.attack_title(row["Preparation"])}
            for row in indicator_rows(rows)
        ]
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
        _launcher("Compare indicators", _again(spec, {"indicators": True}), "indicators")


def _transfer(spec: Spec, result: Json) -> None:
    if not (spec.recipe and spec.trains_target):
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
    _launcher("Run the transfer", _again(spec, chosen), "transfer")
