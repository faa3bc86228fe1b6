"""The table of attacks, and the ROC and RTA curves."""

from pathlib import Path
from typing import Any, Literal

import streamlit as st

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.figures import curves, style
from mia_engine.figures.style import Chart
from mia_engine.review import side_tables
from mia_engine.review.tables import attack_rows, leading_attack, working
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.text import plain

Json = dict[str, Any]


def attack_table(result: Json) -> None:
    """Grouped by what the attacker must know."""
    order = list(Knowledge)
    rows = sorted(attack_rows(result), key=lambda row: order.index(ATTACKS[row["Attack"]].knows))
    if rows:
        names = [row["Attack"] for row in rows]
        widgets.figure_table(
            [row | {"Attack": style.attack_title(row["Attack"])} for row in rows],
            [style.colour(name) for name in names],
            [f"The attacker has {ATTACKS[name].knows.value.lower()}" for name in names],
        )
    for name, attack in result["attacks"].items():
        if attack["status"] != "ok":
            said = "failed" if attack["status"] == "failed" else "was skipped"
            st.warning(f"**{style.attack_title(name)} {said}.** {plain(attack['reason'])}")


def special_findings(result: Json) -> None:
    """What the attribute and colluding attacks, and those with a fixed rule, have to add."""
    attacks = working(result)
    if "attribute" in attacks:
        found = result["attribute"]
        st.subheader(f"Can {plain(found['column'])} be guessed?", anchor=False)
        widgets.figure_table(side_tables.attribute_rows(found))
        st.caption(
            "What can be guessed without the model is not the model's leak: only the advantage is. "
            f"The column has {len(found['values'])} values, and its influence on the model's "
            f"answer, τ, is {found['influence']:.3g}."
        )
    if "colluding" in attacks:
        st.subheader("Honest and colluding training", anchor=False)
        widgets.figure_table(side_tables.colluding_rows(result))
        st.caption(
            "The model under audit is the colluding one. Only the key holder sees its marks."
        )
    if rows := side_tables.rule_rows(result):
        with st.expander("Precision and recall of the attacks with a fixed rule"):
            widgets.figure_table(
                [row | {"Attack": style.attack_title(row["Attack"])} for row in rows]
            )
            st.caption("As in Yeom et al.'s Table 1, with equally many members and non-members.")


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
