"""Looking a real row up in a table's audit. The URL holds its place in the run, never its name."""

from functools import partial

import streamlit as st

from mia_engine.present import exposed
from mia_engine.present.figures import style
from mia_engine.ui import widgets
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.records import contents_toggle, with_contents
from mia_engine.ui.state import shows
from mia_engine.ui.text import plain

_IN_URL, _REFUSED = "looked-up", "refused look-up"


def look_up_view(opened: OpenRun) -> None:
    folder, result = opened.folder, opened.result
    names = exposed.ways_to_look_up(folder, result)
    way, _, place = st.query_params.get(_IN_URL, "").rpartition("-")
    known = way in names and place.isdecimal() and int(place) < len(names[way])
    way, typed = (way, names[way].iloc[int(place)] or "") if known else ("", "")
    way, typed = st.session_state.get(refused := f"{_REFUSED}.{opened.run.id}") or (way, typed)

    def chosen(way: str, typed: str) -> None:
        st.query_params.pop(_IN_URL, None)
        st.session_state.pop(refused, None)
        if len(places := exposed.places_of(names[way], typed)):
            st.query_params[_IN_URL] = f"{way}-{places[0]}"
        elif typed.strip():
            st.session_state[refused] = way, typed

    with st.container(horizontal=True):
        for one in names:
            value = typed if one == way else ""
            st.text_input(
                one, value, width=240, **shows(f"look-up.{one}", value, partial(chosen, one))
            )
    if not typed:
        st.caption("See whether the attacks pick out one person’s row.")
        return
    if not len(places := exposed.places_of(names[way], typed)):
        st.warning(f"“{plain(typed)}” is not among the audited rows.", icon=":material/warning:")
        return
    found = exposed.standing_of(folder, result, places)
    st.markdown(f"**{exposed.on_looked_up(folder, result, found)}**")
    table = exposed.record_table(folder, result, places)
    table = table.assign(Member=folder.records()["member"][places], **found.shares())
    if contents_toggle(folder, "looked-up"):
        table = with_contents(folder, table, "looked-up", after=table.shape[1])
    shares = st.column_config.NumberColumn(format="percent")
    widgets.record_rows(
        table, column_config={style.attack_title(one): shares for one in found.rivals}
    )
    st.caption(
        "Under each attack is the share of non-members who would be accused along with the row. "
        "Another table by the same generator would expose other people."
    )
