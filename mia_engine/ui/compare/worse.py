"""The answer to "is the new version worse?", as `mia compare` gives it."""

import streamlit as st

from mia_engine.present.answer import TONES
from mia_engine.present.changes import HOW_COMPARED, change_caveats, change_figures, short_answer
from mia_engine.review.change import MARGIN
from mia_engine.runs.manager import Runs
from mia_engine.runs.versions import compare_versions
from mia_engine.ui import widgets
from mia_engine.ui.frame import link
from mia_engine.ui.text import message


def is_it_worse(
    runs: Runs, old: str, new: str, question: str = "Is the new version worse?"
) -> None:
    """Draw the answer, the figures behind it, and the margin by which it is judged."""
    answer = st.container()
    with st.expander("How this is judged, and the margin", icon=":material/balance:"):
        st.caption(HOW_COMPARED)
        st.caption(
            "A rise that is shown always fails. Where none is shown, the new version passes once a "
            "rise of more than the margin is ruled out."
        )
        margin = st.slider(
            "Margin",
            1,
            100,
            round(100 * MARGIN),
            format="%d%%",
            width=360,
            **widgets.in_url("margin"),
        )
    change = compare_versions(runs, old, new, margin / 100)
    with answer:
        widgets.cards((TONES[change.outcome], question, short_answer(change), change.why))
        with st.container(horizontal=True, vertical_alignment="center"):
            if figures := change_figures(change):
                widgets.readout(figures)
            link("results", "Open the new version’s audit", ":material/monitoring:", run=new)
        if figures:
            results = (runs.folder(run).result() for run in (old, new))
            st.caption(message(" ".join(change_caveats(change, *results))))
