"""Charts, tables and cards, drawn the same way on every page."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import streamlit as st

from mia_engine.ui.frame import asset, problems_shown, tip
from mia_engine.ui.plot import OnClick, plot
from mia_engine.ui.text import csv, in_words

if TYPE_CHECKING:
    import pandas as pd

    from mia_engine.present.figures.style import Chart

# A cell of more letters than this is a sentence, and wraps. So do names, on a phone.
_SENTENCE = 40
_MOST_WRAPPED = 100
_WRAPPED = ("Defence", "Repair", "Mend", "Run")


def in_url(key: str) -> dict[str, Any]:
    """The arguments that keep a control's value in the URL, and nowhere else."""
    # Streamlit would bring back the value that the control had on another run's page.
    if key not in st.query_params:
        st.session_state.pop(key, None)
    return {"key": key, "bind": "query-params"}


def is_on(key: str) -> bool:
    """Whether a switch that is kept `in_url` is on, before it has been drawn."""
    return st.query_params.get(key, "").lower() == "true"


def chart(drawn: Chart, key: str, *, small: bool = False, on_click: OnClick | None = None) -> None:
    """Draw a figure with its title, its data, and its line on how to read it."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        st.html(f'<h3 class="chart">{_term(drawn.title)}</h3>')
        csv_button(lambda: drawn.data, key)
    plot(drawn, key, small=small, on_click=on_click)
    st.caption(drawn.how_to_read)


def chart_pair(keys: tuple[str, str], charts: Sequence[Chart]) -> None:
    """Draw two figures side by side. One alone takes the left half."""
    for place, key, drawn in zip(st.columns(2, gap="large"), keys, charts, strict=False):
        with place:
            chart(drawn, key)


def download(label: str, content: Callable[[], bytes | str], name: str) -> None:
    """Offer a file, whose content is made only when it is asked for."""
    st.download_button(
        label,
        content,
        name,
        key=f"download-{name}",
        icon=":material/download:",
        type="tertiary",
        on_click="ignore",
    )


def download_after_saving(
    label: str, content: Callable[[], bytes], name: str, kind: Any = "tertiary", *, of: str = ""
) -> None:
    """Offer a file that must hold what was typed just before the click.

    A plain download would start before the server had that. So the file is made in answer to the
    click, and a script then presses the real download button, which is out of sight. Buttons
    with one label on a page each say which run they are `of`.
    """
    # The file's name may change with that very click, which a key that held it would lose.
    if not st.button(label, f"make-{label}-{of}", icon=":material/download:", type=kind):
        return
    with problems_shown():
        made, key = content(), f"made-{secrets.token_hex(8)}"
        with st.container(key=f"unseen-{key}"):
            st.download_button(name, made, name, key=key, on_click="ignore")
            script = asset("press.js").replace("KEY", key)
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def record_rows(table: pd.DataFrame, **options: Any) -> None:
    """Draw a table of records. One with sentences wraps them, which Streamlit's own cannot."""
    words = table.select_dtypes(exclude=["number", "bool"]).astype(str)
    if not len(table) or not any(one.str.len().max() > _SENTENCE for _, one in words.items()):
        st.dataframe(table, hide_index=True, **options)
        return
    shares = set(options.get("column_config", ()))

    def cell(name: str, value: object) -> str:
        if isinstance(value, float):
            return f"{value:.1%}" if name in shares else f"{value:.4g}"
        return str(value)

    rows = table.head(_MOST_WRAPPED).to_dict("records")
    with st.container(height=480 if len(rows) > 6 else "content", border=False):
        figure_table(
            [{str(name): cell(str(name), one) for name, one in row.items()} for row in rows]
        )
    if len(table) > len(rows):
        st.caption(f"These are the first {len(rows)}. The CSV file has all {len(table):,}.")


def csv_button(table: Callable[[], pd.DataFrame], name: str, label: str = "CSV") -> None:
    download(label, lambda: csv(table()), f"{name}.csv")


def _term(name: str) -> str:
    meaning = tip(name)
    return f'<abbr title="{escape(meaning)}">{escape(name)}</abbr>' if meaning else escape(name)


def figure_table(
    rows: Sequence[Mapping[str, str]], dots: Sequence[str] = (), headings: Sequence[str] = ()
) -> None:
    """Draw a table of figures, with what is in brackets set small.

    `dots` colour the rows' names. Rows with the same one of `headings` are set under it.
    """
    lines = ["<tr>" + "".join(f'<th scope="col">{_term(name)}</th>' for name in rows[0])]
    prose = {name for row in rows for name, one in row.items() if len(one) > _SENTENCE}
    for at, row in enumerate(rows):
        if headings and (at == 0 or headings[at] != headings[at - 1]):
            lines.append(
                f'<tr class="heading"><td colspan="{len(row)}">{escape(headings[at])}</td>'
            )
        line = "<tr>"
        for column, (name, text) in enumerate(row.items()):
            kind, cell = "prose", escape(text)
            if name not in prose:
                kind = "name" if name in _WRAPPED else ""
                cell = re.sub(r"(?<= )(\(.*)", r"<small>\1</small>", cell)
            if dots and column == 0:
                cell = f'<span class="dot" style="background:{dots[at]}"></span>{cell}'
            line += f'<td class="{kind}">{cell}</td>'
        lines.append(line)
    st.html(f'<div class="figures" tabindex="0"><table>{"</tr>".join(lines)}</tr></table></div>')


def attack_rows(rows: Sequence[Mapping[str, str]], headings: Sequence[str] = ()) -> None:
    """Draw a table whose first column names attacks, with their titles and colours."""
    from mia_engine.present.figures import style

    first = next(iter(rows[0]))
    titled = [{**row, first: style.attack_title(row[first])} for row in rows]
    figure_table(titled, [style.colour(row[first]) for row in rows], headings)


def cards(*each: tuple[str, str, str, str]) -> None:
    """Draw findings side by side, each from its tone, top line, headline and text."""
    sections = [
        f'<section class="verdict {escape(tone)}" role="status">'
        f'<div class="level">{escape(level)}</div>'
        f"<h2>{escape(headline)}</h2><p>{escape(in_words(summary))}</p></section>"
        for tone, level, headline, summary in each
    ]
    st.html(f'<div class="verdicts">{"".join(sections)}</div>')


def readout(figures: Mapping[str, str], markup: str = "") -> None:
    """Draw a few large figures, after any `markup`, with what is in brackets set small."""
    parts = [markup]
    for name, figure in figures.items():
        meaning = tip(name)
        hint = f' title="{escape(meaning)}"' if meaning else ""
        value, bracket, interval = escape(figure).partition("(")
        parts.append(
            f"<div><span{hint}>{escape(name)}</span>"
            f"<b>{value}<small>{bracket}{interval}</small></b></div>"
        )
    st.html(f'<div class="readout">{"".join(parts)}</div>')
