"""Changing how a run is scored, and taking its results away."""

import json
from typing import Any

import streamlit as st

from mia_engine.attacks.attack import Need
from mia_engine.presets import build_spec
from mia_engine.review.settings import DecisionSettings
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.spec import Spec
from mia_engine.ui import controls, widgets
from mia_engine.ui.frame import go_to, problems_shown
from mia_engine.ui.launch import agreed_to, seconds_for
from mia_engine.ui.source import columns_of


@st.fragment
def rescore_view(spec: Spec, run: str) -> None:
    st.caption(
        "The models are cached, so these settings need no training. The outcome is a new run."
    )
    start, key = spec.to_draft(), f"rescore.{run}"
    with problems_shown():
        names = controls.attack_picker(spec.attacks, spec.abilities(), key)
        draft = start | controls.attack_sections(names, start, key, columns_of(start["data"]))
        draft["decision"] = controls.section(DecisionSettings, start["decision"], key, columns=3)
        changed = build_spec(draft | {"attacks": names})
        if any(
            changed.uses(need) and not spec.uses(need) for need in (Need.SHADOWS, Need.OWN_SHADOWS)
        ):
            st.caption("An attack that you added needs shadow models, which will be trained.")
        agreed = agreed_to(seconds_for(changed), "rescore")
        if st.button("Re-score", type="primary", icon=":material/refresh:", disabled=not agreed):
            go_to("results", run=Runs().launch(changed))


def export_view(folder: RunFolder, spec: Spec, result: dict[str, Any]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for label, name, content in (
            ("Result (JSON)", "result.json", json.dumps(result, indent=2)),
            ("Spec (TOML)", "spec.toml", spec.to_toml()),
        ):
            st.download_button(
                label,
                content,
                f"{result['run']}-{name}",
                icon=":material/download:",
                type="tertiary",
                on_click="ignore",
            )
        widgets.csv_button(
            folder.score_table, f"{result['run']}-scores", "Every record's scores (CSV)"
        )
    st.caption("`mia audit spec.toml` repeats this audit with the same scores.")
    st.code(spec.to_toml(), "toml", height=420)
