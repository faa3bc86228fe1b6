"""Whom the leak hurts: groups, and the most exposed records."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.data.records import Records
from mia_engine.figures import groups as group_figures
from mia_engine.figures import style
from mia_engine.review import exposure
from mia_engine.review.side_tables import group_rows
from mia_engine.review.tables import leading_attack, working
from mia_engine.review.verdict import groups_are_alike
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.results.records import contents_toggle, feature_names, label_names, with_contents
from mia_engine.ui.text import plain

Json = dict[str, Any]

_LISTED = 500
_CAUGHT_AT = 0.01


@st.fragment
def groups_view(folder: RunFolder, result: Json) -> None:
    found = result.get("groups")
    if found is None:
        st.caption("Groups are compared once every attack has ended.")
        return
    usual = list(dict.fromkeys(row["column"] for row in found["rows"]))
    columns = usual + [name for name in feature_names(folder) if name not in usual]
    if not columns:
        st.caption("There is no class or column to group these records by.")
        return
    if worst := [row["group"] for row in found["rows"] if row["above_rest"]]:
        st.warning(
            f"These groups leak more than the rest: {plain('; '.join(worst))}.",
            icon=":material/groups:",
        )
    first = next((row["column"] for row in found["rows"] if row["above_rest"]), columns[0])
    column = st.selectbox(
        "Group by", columns, columns.index(first), key="by", bind="query-params", width=300
    )
    with problems_shown():
        rows = [row for row in found["rows"] if row["column"] == column]
        rows = rows or _asked_for(str(folder.path), column, found["attack"])
        left, right = st.columns(2, gap="large")
        with left:
            if judged := [row for row in rows if not row["small"]]:
                widgets.chart(group_figures.by_group(judged, found["attack"]), "groups")
        with right:
            widgets.figure_table(group_rows(rows))
            family = "all the usual groups" if column in usual else "this column's groups"
            st.caption(f"Findings are corrected for {family}, and for the number of attacks.")


@st.cache_data(show_spinner="Comparing groups…", max_entries=32)
def _asked_for(path: str, column: str, shown: str) -> list[Json]:
    folder = RunFolder(Path(path))
    result, saved = folder.result(), folder.records()
    records = Records(
        folder.features()[[column]],
        saved["label"],
        (),
        saved["row"],
        saved["member"],
        len(saved["row"]),
    )
    scores = {name: folder.scores_and_halves(name) for name in working(result)}
    valid = groups_are_alike(result.get("baselines", {}))
    groupings = {column: exposure.column_groups(records, column)}
    return exposure.group_leakage(saved["member"], scores, groupings, shown, valid=valid)


@st.cache_data(show_spinner=False, max_entries=4)
def _exposed(
    path: str, attacks: tuple[str, ...], leading: str, of_class: str | None
) -> pd.DataFrame:
    """The members that `leading` is surest of, indexed by their place among the records."""
    folder = RunFolder(Path(path))
    records = folder.records()
    member, labels = records["member"], label_names(records)
    places = np.flatnonzero(member if of_class is None else member & (labels == of_class))
    places = places[np.argsort(-folder.scores(leading)[places], kind="stable")[:_LISTED]]
    rates = pd.DataFrame(
        {
            style.attack_title(name): exposure.false_alarm_rates(member, folder.scores(name))[
                places
            ]
            for name in attacks
        },
        places,
    )
    agree = (rates <= _CAUGHT_AT).sum(axis=1)
    return pd.DataFrame(
        {"Row": records["row"][places], "Label": labels[places], "Attacks that catch it": agree}
    ).join(rates)


@st.fragment
def exposed_view(folder: RunFolder, result: Json) -> None:
    attacks, leading = tuple(working(result)), leading_attack(result)
    classes = folder.records()["classes"].tolist()
    st.subheader("The most exposed members", anchor=False)
    st.caption(
        f"Ranked by {style.attack_title(leading)}. Under each attack is the share of non-members "
        "who would be accused along with the record; it is caught if that is 1% or less. One "
        "record's rank is unstable: another seed, or another training run, would change it."
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        of_class = (
            st.selectbox("Class", classes, None, placeholder="All", width=200)
            if len(classes) > 1
            else None
        )
        least = st.number_input("Caught by at least", 0, len(attacks), 0, width=170)
        table = _exposed(str(folder.path), attacks, leading, of_class)
        table = table[table["Attacks that catch it"] >= least]
        if contents_toggle(folder, "exposed"):
            table = with_contents(folder, table, after=2)
        widgets.csv_button(lambda: table, "exposed-records")
    shares = st.column_config.NumberColumn(format="percent")
    st.dataframe(
        table, hide_index=True, column_config={style.attack_title(name): shares for name in attacks}
    )
