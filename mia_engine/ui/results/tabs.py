"""The tabs of Results: one for each of the user's questions, with the views that answer it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import streamlit as st

from mia_engine.ui.repair import repaired
from mia_engine.ui.results import (
    carriers,
    defences,
    look_up_row,
    model_file,
    overview,
    own_risk,
    recitation,
    records,
    report,
    risk,
    secret,
    studies,
    subsets,
    sweep,
    synthetic,
)
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.threshold import threshold_view
from mia_engine.ui.visitor import in_demo


@dataclass(frozen=True)
class View:
    """One screenful of a tab. Links carry its `name`, as `?view=`, so that never changes.

    It is offered only if `applies` finds something to show. An `early` one is drawn before any
    attack has ended, so that its sliders stay while a step starts.
    """

    name: str
    label: str
    draw: Callable[[OpenRun], None]
    applies: Callable[[OpenRun], object] = lambda _: True
    early: bool = False


TABS = {
    "Does it leak?": [
        View("Overview", "Can texts be recognised?", overview.overview, early=True),
        View("Recitation", "Will it recite them?", recitation.extraction_view, recitation.applies),
        View("Tokens", "Token by token", recitation.tokens_view, recitation.applies),
        View("Canaries", "Canaries and epochs", recitation.growth_view, recitation.applies),
    ],
    "The file": [View("The file", "The file", model_file.file_view, early=True)],
    "Who is at risk?": [
        View("Who is at risk", "Groups and records", risk.risk_view),
        View("Own risk", "Each person’s own risk", own_risk.own_risk_view),
        View("Who is caught", "Who is caught", threshold_view),
        View("Secret", "Guessing a secret", secret.secret_view, secret.applies),
    ],
    "What would fix it?": [
        View(
            "Defences",
            "Repairs and defences",
            defences.defences_view,
            lambda one: not (in_demo() or one.is_repaired),
        ),
        View(
            "Sweep",
            "Sweep a setting",
            sweep.sweep_view,
            lambda one: one.can_run_again and not in_demo(),
        ),
    ],
    "The repair": [
        View("Repair", "The repair", repaired.repair_view, lambda one: one.result.repair)
    ],
    "How was it measured?": [
        View("Set-up", "The set-up", overview.set_up_view),
        View("Subsets", "Subsets", subsets.subsets_view, subsets.searches),
        View("One record", "One record", records.one_record, records.has_one_record),
        View("Studies", "Studies", studies.studies_view, studies.on_offer),
    ],
    "Report": [View("Report", "Report", report.report_view)],
}

_OF_A_MODEL = {view.name: view for views in TABS.values() for view in views}
TABS_OF_A_TABLE = {
    "Does it leak?": [
        replace(_OF_A_MODEL["Overview"], label="Members found"),
        View("Copies", "Copies", synthetic.copies_view, early=True),
        View("Three risks", "The three risks", synthetic.risks_view, early=True),
    ],
    "Is it useful?": [View("Usefulness", "Usefulness", synthetic.usefulness_view, early=True)],
    "Who is at risk?": [
        _OF_A_MODEL["Who is at risk"],
        View(
            "Look up", "Look one up", look_up_row.look_up_view, lambda one: not one.result.imported
        ),
        _OF_A_MODEL["Who is caught"],
    ],
    "What would fix it?": [
        View(synthetic.MEND_VIEW, "Columns and mends", carriers.draw),
        _OF_A_MODEL["Sweep"],
    ],
    "The mend": [_OF_A_MODEL["Repair"]],
    "How was it measured?": [_OF_A_MODEL["Set-up"]],
    "Report": TABS["Report"],
}


def tabs(opened: OpenRun) -> None:
    """Draw the one view that the URL names. The controls follow the URL, and keep no state."""
    every = TABS_OF_A_TABLE if opened.is_of_a_table else TABS
    offered = {tab: [one for one in views if one.applies(opened)] for tab, views in every.items()}
    offered = {tab: views for tab, views in offered.items() if views}
    name = st.query_params.get("view", "")
    tab = next(
        (tab for tab in offered if name in (one.name for one in every[tab])), next(iter(offered))
    )
    views = {one.name: one for one in offered[tab]}
    view = views.get(name, offered[tab][0])

    def open_tab() -> None:
        st.query_params["view"] = offered[st.session_state["tab"]][0].name

    def open_view() -> None:
        st.query_params["view"] = st.session_state[f"view.{tab}"]

    st.session_state["tab"], st.session_state[f"view.{tab}"] = tab, view.name
    with st.tabs(list(offered), key="tab", on_change=open_tab)[list(offered).index(tab)]:
        if len(views) > 1:
            st.pills(
                "View",
                list(views),
                format_func=lambda one: views[one].label,
                required=True,
                wrap=True,
                key=f"view.{tab}",
                on_change=open_view,
                label_visibility="collapsed",
            )
        if name != view.name and name in [one.name for one in every[tab]]:
            st.caption(f"“{name}” has nothing to show for this run.")
        if opened.result.working or view.early:
            view.draw(opened)
        else:
            st.info("This appears once the first attack has ended.")
