"""Looking one record or person up. The URL holds their number in the run, and never their name."""

from functools import partial

import numpy as np
import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.wording import number_with
from mia_engine.present.own_risk import words
from mia_engine.present.own_risk.listing import Column, Listing
from mia_engine.present.own_risk.rows import as_rows
from mia_engine.review.result.own_risk import WORST
from mia_engine.ui import widgets
from mia_engine.ui.state import shows
from mia_engine.ui.text import message, plain

_LABELS: dict[Column, str] = {"id": "ID", "person": "Person", "row": "Record"}
_IN_URL, _REFUSED = "looked-up", "refused look-up"


def look_up(listing: Listing) -> None:
    if listing.result.imported:
        return
    st.html('<h3 class="chart">Look one up</h3>')
    refused = st.session_state.get(f"{_REFUSED}.{listing.result.run}")
    column, typed, refusal = refused or (*_in_url(listing), "")
    with st.container(horizontal=True):
        for one in listing.columns:
            value = typed if one == column else ""
            field = shows(f"look-up.{one}", value, partial(_chosen, listing, one))
            st.text_input(_LABELS[one], value, width=240, **field)
    if refusal:
        st.warning(message(refusal), icon=":material/warning:")
    elif column:
        _answer(listing, listing.find(typed, column), of_person=column == "person")


def _chosen(listing: Listing, column: Column, typed: str) -> None:
    st.query_params.pop(_IN_URL, None)
    st.session_state.pop(refused := f"{_REFUSED}.{listing.result.run}", None)
    try:
        if typed.strip():
            st.query_params[_IN_URL] = f"{column}-{listing.find(typed, column)[0]}"
    except InputError as error:
        st.session_state[refused] = column, typed, str(error)


def _in_url(listing: Listing) -> tuple[Column | None, str]:
    """The column that was searched, and what it holds for the record that was found."""
    name, _, place = st.query_params.get(_IN_URL, "").partition("-")
    column = next((one for one in listing.columns if one == name), None)
    if not (column and place.isdecimal() and int(place) < listing.result.facts.records):
        return None, ""
    return column, str(listing.records(np.array([int(place)]))[column].iloc[0])


def _answer(listing: Listing, places: np.ndarray, *, of_person: bool) -> None:
    people, records = listing.people_at(places), listing.records(places)
    worst = records.iloc[0]
    figure = number_with(worst["auc"], (worst["low"], worst["high"]))
    said = f"{'Its' if len(places) == 1 else 'Its worst record’s'} own AUC is {figure}."
    if of_person and people is not None and len(places) > 1:
        whole = people.iloc[0]
        together = number_with(whole["auc"], (whole["low"], whole["high"]))
        said = f"Their own AUC is {together}. Their worst record alone has {figure}."
    elif "person" in records and not of_person:
        said += f" It is a record of the person {plain(str(worst['person']))}."
    st.markdown(f"**Under {words.under_what(listing.summary)}.** {said}")
    st.markdown(f"**In this one model.** {listing.on_this_model(places)}")
    if len(places) > 1:
        with st.expander(f"The {len(places):,} records"):
            widgets.figure_table(as_rows(records.head(WORST)))
            widgets.csv_button(lambda: records, "own-risk-looked-up")
