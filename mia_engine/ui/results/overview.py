"""The table of attacks, and the ROC and RTA curves."""

from pathlib import Path
from typing import Any, Literal

import streamlit as st

from mia_engine.figures import curves, style
from mia_engine.figures.style import Chart
from mia_engine.review.tables import attack_rows, leading_attack, working
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.text import plain

Json = dict[str, Any]


def attack_table(result: Json) -> None:
    if rows := attack_rows(result):
        dots = [style.colour(row["Attack"]) for row in rows]
        widgets.figure_table(
            [row | {"Attack": style.attack_title(row["Attack"])} for row in rows], dots
        )
    for name, attack in result["attacks"].items():
        if attack["status"] != "ok":
            said = "failed" if attack["status"] == "failed" else "was skipped"
            st.warning(f"**{style.attack_title(name)} {said}.** {plain(attack['reason'])}")


@st.cache_resource(show_spinner=False, max_entries=32)
def _rate_chart(
    folder: str,
    kind: Literal["tpr", "rta"],
    names: tuple[str, ...],
    log: bool,
    banded: tuple[str, ...],
) -> Chart:
    series = [curves.of_attack(name, RunFolder(Path(folder)).curves(name)) for name in names]
    return curves.rate_chart(kind, series, log=log, banded=banded)


def rate_charts(folder: RunFolder, result: Json) -> None:
    names, leading = tuple(working(result)), leading_attack(result)
    left, right = st.columns(2, gap="large")
    with st.container(horizontal=True, gap="medium"):
        log = not st.toggle("Linear axes", key="linear", bind="query-params")
        every = st.toggle(
            "95% bands for every attack",
            key="bands",
            bind="query-params",
            help=f"Otherwise only {style.attack_title(leading)} has its band.",
        )
    banded = names if every else (leading,)
    with left:
        widgets.chart(_rate_chart(str(folder.path), "tpr", names, log, banded), "roc")
    with right:
        widgets.chart(_rate_chart(str(folder.path), "rta", names, log, banded), "rta")
