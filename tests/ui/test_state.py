import pytest
import streamlit as st

from mia_engine.ui.state import pass_on_missed_changes, shows


def test_only_a_real_change_of_a_widget_is_passed_on(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    heard = []
    widget = shows("depth", 4, heard.append)
    for value in (4, 5, 5, 4):
        st.session_state[widget["key"]] = value
        widget["on_change"]()
    assert heard == [5, 4]


def test_a_change_whose_callback_was_dropped_or_cut_short_is_still_heard(monkeypatch):
    monkeypatch.setattr(st, "session_state", {})
    heard, interruptions = [], [KeyboardInterrupt]

    def interrupted_once(value):
        if interruptions:
            raise interruptions.pop()
        heard.append(value)

    first, second = shows("owner", "", interrupted_once), shows("notes", "", heard.append)
    st.session_state |= {first["key"]: "Risk", second["key"]: "None"}
    with pytest.raises(KeyboardInterrupt):
        first["on_change"]()
    for _ in range(2):
        pass_on_missed_changes()
    assert heard == ["Risk", "None"]
    assert shows("owner", "Risk", heard.append)["key"] == first["key"]
