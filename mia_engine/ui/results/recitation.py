"""What a generative model remembers of single texts, and what it recites."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.core.tokens import TokenScores
from mia_engine.core.wording import two_digits
from mia_engine.present import exposed, recitation
from mia_engine.present.figures import style
from mia_engine.present.figures.recitation import epoch_charts, exposure_chart
from mia_engine.present.recitation import Continuation
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain

# A token that gained so many nats gets the deepest shade.
_DEEPEST = 5.0
_NO_TEXTS = "This run does not hold the texts: it has no raw data, or its file had no tokens."


def applies(opened: OpenRun) -> bool:
    return opened.spec.data.generates


def extraction_view(opened: OpenRun) -> None:
    """Will it recite? One text beside the model's version of it, and then the counts."""
    if not (found := opened.result.extraction):
        st.info(". ".join((recitation.finding(opened.result) or "")[1:]))
        return
    folder, tokens = opened.folder, opened.folder.tokens()
    reveal = _ask_it_to_go_on(opened, tokens) if tokens else False
    st.subheader("How many texts it completes", anchor=False)
    widgets.figure_table(recitation.extraction_rows(found))
    st.caption(recitation.on_extraction(found))
    st.subheader(recitation.DETAILS, anchor=False)
    if rows := recitation.detail_rows(found):
        widgets.figure_table(rows)
        if tokens and (
            listed := recitation.completed_details(folder, opened.result, tokens, reveal=reveal)
        ):
            widgets.record_rows(pd.DataFrame(listed))
        st.caption(recitation.HOW_DETAILS_ARE_FOUND)
    else:
        none = "These texts hold no e-mail address, telephone number or account number."
        st.caption(_NO_TEXTS if found.details is None else none)


@fragment
def tokens_view(opened: OpenRun) -> None:
    folder, attack = opened.folder, opened.result.leading_attack
    if (tokens := folder.tokens()) is None or tokens.pieces is None:
        st.info(_NO_TEXTS)
        return
    records, names = folder.records(), recitation.known_names(folder)
    order = exposed.ranked(folder, attack, np.flatnonzero(tokens.lengths))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        help = f"1 is the text on each side that {style.attack_title(attack)} suspects most."
        most = int(min(records["member"][order].sum(), (~records["member"][order]).sum()))
        rank = st.number_input("Rank", 1, most, **widgets.in_url("rank"), width=180, help=help)
        reveal = _asks_to_reveal(opened)
    for place, name, side in zip(st.columns(2), ("member", "non-member"), (1, 0), strict=True):
        at = int(order[records["member"][order] == side][rank - 1])
        with place.container(border=True, height="stretch"):
            [where] = recitation.text_names(folder, opened.result, [at], reveal=reveal)
            st.markdown(f"**A {name}**: {plain(where)}")
            st.html(_shaded(recitation.shaded(tokens, at, reveal=reveal, names=names), tokens))
    st.caption(
        "Orange tokens became likelier in tuning, and blue ones less likely. The deepest shade is "
        "150 times or more. Grey text was read but not scored. Point at a token for its figure."
        if tokens.base
        else "The deeper the orange, the likelier the model finds a token. Grey was not scored."
    )


def growth_view(opened: OpenRun) -> None:
    result = opened.result
    if result.canaries:
        left, right = st.columns([3, 2], gap="large", vertical_alignment="center")
        with left:
            widgets.chart(exposure_chart(result.canaries), "exposure")
        with right:
            widgets.figure_table(recitation.canary_rows(result.canaries))
            st.caption(recitation.on_canaries(result.canaries))
    else:
        st.info(
            "No canaries were planted. For a model that is tuned here, run it again with some. "
            "For your own training, `mia canaries` writes and scores them, in a terminal."
        )
    if result.epochs:
        widgets.chart_pair(("leak-by-epoch", "perplexity"), epoch_charts(result.epochs))
    else:
        st.caption("Leakage against epochs is shown for a model tuned here for two or more.")


def _asks_to_reveal(opened: OpenRun) -> bool:
    help = recitation.WHAT_IS_MASKED
    return st.toggle("Unmask personal details", key=f"reveal.{opened.run.id}", help=help)


def _ask_it_to_go_on(opened: OpenRun, tokens: TokenScores) -> bool:
    """Show a text of the reader's choice, and return whether personal details are unmasked."""
    row = st.container(horizontal=True, vertical_alignment="bottom", gap="medium")
    chooser = row.container(width=480)
    with row:
        reveal = _asks_to_reveal(opened)
    names = recitation.known_names(opened.folder)
    if each := recitation.continuations(tokens, reveal=reveal, names=names):
        with chooser:
            chosen = _choose_a_text(opened, each)
        _side_by_side(chosen)
    return reveal


def _choose_a_text(opened: OpenRun, each: list[Continuation]) -> Continuation:
    records, places = opened.folder.records(), [one.place for one in each]
    # These stay masked, since a box whose options change forgets which was chosen.
    names = recitation.text_names(opened.folder, opened.result, places, reveal=False)

    def name(at: int) -> str:
        one = each[at]
        side = "member" if records["member"][one.place] else "non-member"
        return f"A {side}: {names[at]}{' · recited' if one.is_whole else ''}"

    label = "Ask it to go on with a text (the longest recitals first)"
    return each[st.selectbox(label, range(len(each)), format_func=name)]


def _side_by_side(one: Continuation) -> None:
    def marked(text: str) -> str:
        return f"<mark>{escape(text[: one.shared])}</mark>{escape(text[one.shared :])}"

    boxes = {
        "The model is given": escape(one.prompt),
        "The true text goes on": marked(one.true),
        "The model writes": marked(one.generated),
    }
    for place, (title, html) in zip(st.columns(3), boxes.items(), strict=True):
        with place.container(border=True, height="stretch"):
            st.markdown(f"**{plain(title)}**")
            st.html(f'<div class="passage">{html}</div>')
    st.caption("The highlight runs as far as the two agree.")


def _shaded(pieces: list[tuple[str, float | None]], tokens: TokenScores) -> str:
    spans = []
    for piece, value in pieces:
        if value is None:
            spans.append(f'<span class="unscored">{escape(piece)}</span>')
            continue
        depth, figure = value, f"probability {value:.2g}"
        if tokens.base:
            depth = value / _DEEPEST
            figure = f"{two_digits(np.exp(min(value, 50)))} times as likely"
        colour = style.MEMBER if depth > 0 else style.NON_MEMBER
        shade = style.faded(colour, round(0.7 * min(1, abs(depth)), 2))
        spans.append(f'<span style="background:{shade}" title="{figure}">{escape(piece)}</span>')
    return f'<div class="passage">{"".join(spans)}</div>'
