"""Charts, tables and cards, drawn the same way on every page."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import streamlit as st

from mia_engine.ui.frame import tip
from mia_engine.ui.text import csv

if TYPE_CHECKING:
    import pandas as pd

    from mia_engine.figures.style import Chart

# Columns of long names, which wrap on a phone so that the figures beside them stay in sight.
_WRAPPED = ("Defence", "Run")
_PLOTLY = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "sendChartToCloud"],
}


def chart(drawn: Chart, key: str, **options: Any) -> Any:
    """A figure with its title, its data, and its line on how to read it."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        st.html(f'<h3 class="chart">{_term(drawn.title)}</h3>')
        csv_button(lambda: drawn.data, key)
    event = st.plotly_chart(drawn.figure, key=key, config=_PLOTLY, alt=drawn.title, **options)
    st.caption(drawn.how_to_read)
    return event


def download(
    label: str, content: Callable[[], bytes | str], name: str, kind: Any = "tertiary"
) -> None:
    """The content is made only when it is asked for."""
    st.download_button(
        label,
        content,
        name,
        key=f"download-{name}",
        icon=":material/download:",
        type=kind,
        on_click="ignore",
    )


def csv_button(table: Callable[[], pd.DataFrame], name: str, label: str = "CSV") -> None:
    download(label, lambda: csv(table()), f"{name}.csv")


def _term(name: str) -> str:
    meaning = tip(name)
    return f'<abbr title="{escape(meaning)}">{escape(name)}</abbr>' if meaning else escape(name)


def figure_table(
    rows: Sequence[Mapping[str, str]], dots: Sequence[str] = (), headings: Sequence[str] = ()
) -> None:
    """A table of figures, with what is in brackets set small.

    `dots` colour the rows' names. Rows with the same one of `headings` are set under it.
    """
    lines = ["<tr>" + "".join(f'<th scope="col">{_term(name)}</th>' for name in rows[0])]
    for at, row in enumerate(rows):
        if headings and (at == 0 or headings[at] != headings[at - 1]):
            lines.append(
                f'<tr class="heading"><td colspan="{len(row)}">{escape(headings[at])}</td>'
            )
        cells = [re.sub(r"(?<= )(\(.*)", r"<small>\1</small>", escape(one)) for one in row.values()]
        if dots:
            cells[0] = f'<span class="dot" style="background:{dots[at]}"></span>{cells[0]}'
        tags = ['<td class="name">' if name in _WRAPPED else "<td>" for name in row]
        lines.append(
            "<tr>" + "".join(f"{tag}{cell}</td>" for tag, cell in zip(tags, cells, strict=True))
        )
    st.html(f'<div class="figures" tabindex="0"><table>{"</tr>".join(lines)}</tr></table></div>')


def card(tone: str, level: str, headline: str, summary: str) -> None:
    st.html(
        f'<section class="verdict {escape(tone)}" role="status">'
        f'<div class="level">{escape(level)}</div>'
        f"<h2>{escape(headline)}</h2><p>{escape(summary)}</p></section>"
    )


def metrics(facts: Mapping[str, str]) -> None:
    with st.container(horizontal=True, gap="medium"):
        for name, value in facts.items():
            st.metric(name, value, help=tip(name), width=150)
