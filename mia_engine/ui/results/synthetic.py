"""The views that only a synthetic table has: its copies, three risks, usefulness and making."""

from collections.abc import Sequence

import streamlit as st

from mia_engine.core.wording import percent, percent_with
from mia_engine.present.figures import table_measures as figures
from mia_engine.present.synthetic import carriers, copies, making, risks, usefulness
from mia_engine.present.tables import Rows
from mia_engine.review.result import Result
from mia_engine.ui import widgets
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import message, plain

MEND_VIEW = "Mend"


def at_a_glance(result: Result) -> None:
    """One figure from each view, beside its control."""
    each = {}
    if found := result.copies:
        share, chance = found.near.members / found.members, found.near.chance
        each["Members with a copy"] = f"{percent(share)} (by chance {percent(chance)})"
    if result.risks and (measured := risks.measured(result.risks)):
        surest = max(measured.values(), key=lambda one: (one.interval[0], one.risk))
        figure = percent_with(surest.risk, surest.interval) if surest.is_shown else "none shown"
        each["Surest of the three risks"] = figure
    if alike := result.fidelity:
        each["Likeness"] = f"{alike.pairs:.1%} (fresh real rows {alike.real_pairs:.1%})"
    if result.synthetic and (match := result.synthetic.match):
        each["Generator’s match"] = f"{match.value:.2f} ({'good' if match.good else 'poor'})"
    widgets.readout(each)


def carriers_in_brief(result: Result) -> None:
    if not (said := carriers.sentences(result)):
        return
    with st.container(border=True, key="brief"):
        left, right = st.columns([5, 1], vertical_alignment="center")
        left.markdown(f"**{carriers.TITLE}.** {plain(said[0])}")
        right.button(
            "What would fix it?",
            width="stretch",
            icon=":material/build:",
            on_click=lambda: st.query_params.update(view=MEND_VIEW),
        )


def copies_view(opened: OpenRun) -> None:
    result = opened.result
    if not (found := result.copies):
        _not_measured(opened)
        return
    _answer(copies.sentences(result))
    left, right = st.columns([2, 3], gap="large")
    with left:
        widgets.chart(figures.copies_chart(found), "copies")
    with right:
        _table(copies.rows(result), copies.caption(result))


def risks_view(opened: OpenRun) -> None:
    result = opened.result
    if not (found := result.risks):
        _not_measured(opened)
        return
    _answer(risks.sentences(result))
    if not (each := risks.measured(found)):
        return
    charts = [figures.success_chart(each), figures.risk_chart(each, "The risk beyond the control")]
    widgets.chart_pair(("successes", "risks"), charts)
    _table(risks.rows(result), risks.caption(result))
    left, right = st.columns(2, gap="large")
    if by_column := {one.column: one for one in found.inference}:
        with left:
            widgets.chart(figures.risk_chart(by_column, risks.BY_COLUMN), "inference")
    with right if by_column else left:
        st.html('<h3 class="chart">What the three mean</h3>')
        st.markdown("\n".join(f"- **{name}.** {text}" for name, text in risks.MEANINGS.items()))
        st.caption(plain(risks.on_halves(result)))


def usefulness_view(opened: OpenRun) -> None:
    result = opened.result
    if not (found := result.fidelity):
        _not_measured(opened)
        return
    _answer(usefulness.sentences(result))
    with st.container(width=760):
        _table(usefulness.rows(result), usefulness.caption(result))
    charts = [figures.likeness_chart(found.columns, "Column by column")]
    if found.worst_pairs:
        charts.append(figures.likeness_chart(found.worst_pairs, "The least alike pairs"))
    widgets.chart_pair(("margins", "worst-pairs"), charts)


def how_made(result: Result) -> None:
    if said := making.sentences(result):
        st.subheader(making.TITLE, anchor=False)
        st.markdown(message(" ".join(said)))
        st.caption(making.caption(result))


def _answer(sentences: Sequence[str]) -> None:
    st.markdown(f"**{plain(sentences[0])}** {plain(' '.join(sentences[1:]))}")


def _table(rows: Rows, caption: str) -> None:
    widgets.figure_table(rows)
    st.caption(plain(caption))


def _not_measured(opened: OpenRun) -> None:
    going = opened.run.state.active
    st.info("This appears once it is measured." if going else "This run did not measure it.")
