"""Changing how a run is scored."""

import streamlit as st

from mia_engine.attacks.attack import Need
from mia_engine.presets import build_spec
from mia_engine.review.settings import DecisionSettings
from mia_engine.spec import Spec
from mia_engine.ui import controls
from mia_engine.ui.frame import go_to, problems_shown
from mia_engine.ui.launch import agreed_to, seconds_for
from mia_engine.ui.setup.source import columns_of
from mia_engine.ui.visitor import my_runs


@st.fragment
def rescore_view(spec: Spec, run: str) -> None:
    st.caption(
        "The models are cached, so these settings need no training. The outcome is a new run."
    )
    start, key = spec.to_draft(), f"rescore.{run}"
    with problems_shown():
        names = controls.attack_picker(spec.attacks, spec.abilities(), key)
        decision = controls.section(DecisionSettings, start["decision"], key)
        draft = start | controls.attack_sections(
            names, start, key, lambda: columns_of(start["data"])
        )
        changed = build_spec(draft | {"attacks": names, "decision": decision})
        if any(
            changed.uses(need) and not spec.uses(need) for need in (Need.SHADOWS, Need.OWN_SHADOWS)
        ):
            st.caption("An attack that you added needs shadow models, which will be trained.")
        agreed = agreed_to(seconds_for(changed), "rescore")
        if st.button("Re-score", type="primary", icon=":material/refresh:", disabled=not agreed):
            go_to("results", run=my_runs().launch(changed))
