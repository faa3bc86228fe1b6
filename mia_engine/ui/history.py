"""One named model, version by version."""

import streamlit as st

from mia_engine.core.wording import percent
from mia_engine.present.changes import HOW_COMPARED
from mia_engine.present.history import Version, history_charts, history_rate, history_rows
from mia_engine.ui import widgets


def history_view(versions: list[Version]) -> None:
    rate = history_rate(versions)
    charts = zip(
        ("leak-by-version", "score-by-version"), history_charts(versions, rate), strict=False
    )
    for place, (key, chart) in zip(st.columns(2, gap="large"), charts, strict=False):
        with place:
            widgets.chart(chart, key)
    widgets.figure_table(history_rows(versions, rate))
    st.caption(f"Members are found at {percent(rate)} false alarms. {HOW_COMPARED}")
