"""Under the cards: what repairs or defences have found since, and the one next step."""

import streamlit as st

from mia_engine.present.answer import next_step_line
from mia_engine.present.follow_up import FollowUp, follow_up
from mia_engine.present.trials import words_of
from mia_engine.runs.trials import are_repairs
from mia_engine.ui import widgets
from mia_engine.ui.comparison import batch_progress
from mia_engine.ui.frame import go_to
from mia_engine.ui.repair.starting import offer_repair
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import message


def next_step(opened: OpenRun) -> None:
    found = opened.assessment
    if opened.is_repaired and not opened.run.confirms and opened.runs.is_a_repair(opened.run):
        fix = opened.spec.subject.words.fix
        st.caption(f"**Next step:** See the search. A trial only helps it to choose a {fix}.")
        return
    if tried := follow_up(opened.runs, found):
        card = tried.card
        with st.container(key="follow-up"):
            widgets.cards((card.tone, card.label, card.headline, card.summary))
            batch_progress(opened.runs, [one.run for one in tried.trials], can_cancel=False)
    with st.container(horizontal=True, vertical_alignment="center", key="next-step"):
        if step := (tried and tried.next_step) or next_step_line(found):
            st.caption(f"**Next step:** {message(step)}", width="content")
        if found.standing == "beyond" and not (opened.is_repaired or _is_settled(tried)):
            offer_repair(opened, "top", brief=True)
        if tried:
            _way_to(tried)


def _is_settled(tried: FollowUp | None) -> bool:
    return bool(tried and tried.card.tone == "clear" and are_repairs(tried.trials))


def _way_to(tried: FollowUp) -> None:
    words = words_of(tried.trials)
    if not are_repairs(tried.trials):
        pressed = st.button("See the defences", icon=":material/shield:", type="tertiary")
    elif _is_settled(tried):
        label = f"Get the {words.fixed} {words.thing}"
        pressed = st.button(label, icon=":material/download:", type="primary")
    else:
        label = f"See the {words.fix}s"
        pressed = st.button(label, icon=":material/compare_arrows:", type="tertiary")
    if pressed:
        go_to("compare", batch=tried.batch)
