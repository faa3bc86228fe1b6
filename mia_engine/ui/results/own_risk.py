"""Each person's own risk: how many are exposed, who they are, and the look-up of one."""

import pandas as pd
import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.wording import duration
from mia_engine.present.figures.own_risk import share_above
from mia_engine.present.own_risk import common, words
from mia_engine.present.own_risk.listing import Listing
from mia_engine.present.own_risk.rows import as_rows
from mia_engine.review.own_bound import how_to_get_shadows, shadows_to_try, why_unmeasured
from mia_engine.review.result.own_risk import WORST
from mia_engine.review.traits import Trait
from mia_engine.runs.more_shadows import launch_more_shadows, with_more_shadows
from mia_engine.spec.estimate import LONG_SECONDS, rough_seconds
from mia_engine.ui import widgets
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.results.look_up import look_up
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.records import contents_toggle, with_contents
from mia_engine.ui.results.small_print import small_print
from mia_engine.ui.text import message
from mia_engine.ui.visitor import in_demo

_LISTS = ("People", "Records")


def own_risk_view(opened: OpenRun) -> None:
    found = opened.result.own_risk
    if not (found and found.records):
        st.info(message(why_unmeasured(opened.result)), icon=":material/info:")
        if opened.run.verdict:
            _more_shadows(opened)
        return
    for line in words.cautions(opened.assessment):
        st.warning(message(line), icon=":material/warning:")
    st.markdown(f"**{words.headline(found)}**")
    st.caption(words.MEANING)
    left, right = st.columns(2, gap="large")
    with left:
        widgets.chart(share_above(found, opened.review.tolerance), "own-risk-shares")
    listing = None
    with right, problems_shown(st.info):
        listing = Listing.of(opened.folder, opened.result)
        with problems_shown(st.warning):
            look_up(listing)
        _in_common(listing)
    left, right = st.columns(2, gap="large")
    with left:
        st.caption(" ".join(words.basis(opened.result)))
        small_print("What own risk does not say", words.LIMITS)
    with right:
        if words.is_wide(found) or _is_undecided(opened):
            _more_shadows(opened, "The intervals are wide. ")
    if listing:
        with problems_shown():
            _worst(listing)


def _is_undecided(opened: OpenRun) -> bool:
    limit = opened.assessment.tolerance
    return bool(limit and limit.own_standing == "undecided")


def _more_shadows(opened: OpenRun, why: str = "") -> None:
    """Offer a new run with more shadows, or say how to get one."""
    count, result = shadows_to_try(opened.result), opened.result
    if in_demo() or opened.run.state.active or opened.is_repaired:
        return
    if not opened.can_run_again:
        st.caption(message(why + how_to_get_shadows(result, has_raw_data=False)))
        return
    try:
        seconds = rough_seconds(with_more_shadows(opened.spec, result, count))
    except InputError as error:
        st.caption(message(f"{why}{error}"))
        return
    with st.container(gap="xsmall"):
        pressed = st.button(f"Measure with {count} shadows", icon=":material/add_circle:")
        reuse = f" reuses these {result.own_risk.shadows}" if result.own_risk else " is made"
        long = f" It may take {duration(seconds)}." if seconds > LONG_SECONDS else ""
        st.caption(f"{why}A new run{reuse}.{long}")
    if pressed:
        with problems_shown():
            st.query_params["run"] = launch_more_shadows(opened.runs, opened.run.id, count)
            st.rerun()


@st.cache_data(show_spinner="Testing what they share…", max_entries=8)
def _traits(path: str, has_raw_data: bool, _listing: Listing) -> list[Trait]:
    return common.traits_of(_listing)


def _in_common(listing: Listing) -> None:
    traits = _traits(str(listing.folder.path), listing.folder.has_raw_data, listing)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        st.html(f'<h3 class="chart">{common.TITLE}</h3>')
        if traits:
            widgets.csv_button(lambda: pd.DataFrame(map(vars, traits)), "own-risk-in-common")
    if traits:
        widgets.figure_table(common.trait_rows(traits))
    st.caption(common.on_traits(listing, traits))


def _worst(listing: Listing) -> None:
    people = listing.people()
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.html('<h3 class="chart">The most exposed</h3>', width="content")
        if people is not None:
            options = {"required": True, "label_visibility": "collapsed", **widgets.in_url("list")}
            if st.segmented_control("List", _LISTS, default=_LISTS[0], **options) != _LISTS[0]:
                people = None
        shows_contents = people is None and contents_toggle(listing.folder, "own-risk")
        widgets.csv_button(listing.records if people is None else people.copy, "own-risk")
    worst = listing.figures.records.worst_first(WORST)
    table = listing.records(worst) if people is None else people.head(WORST)
    if shows_contents:
        shown = pd.DataFrame(as_rows(table), index=table.index)
        widgets.record_rows(with_contents(listing.folder, shown, "own-risk", shown.shape[1]))
    else:
        with st.container(width=760):
            widgets.figure_table(as_rows(table))
    st.caption(
        "The order is unsure where the intervals overlap. For a record that the model was not "
        "trained on, this is the risk that training on it would bring. Records are counted from "
        "0, and the CSV file has everyone."
    )
