"""Whom the leak hurts: groups, and the most exposed records."""

from pathlib import Path
from typing import Literal

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data.labels import fold
from mia_engine.present import exposed, groups
from mia_engine.present.figures import groups as group_figures
from mia_engine.present.figures import style
from mia_engine.present.protected import (
    ON_REQUEST,
    can_reveal,
    group_columns,
    groups_of,
    is_stored,
    revealed,
    with_protected,
)
from mia_engine.review.notes import listed, on_small_groups, small_groups
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Groups
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, problems_shown
from mia_engine.ui.results import review
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.records import contents_toggle, with_contents
from mia_engine.ui.results.small_print import small_print
from mia_engine.ui.state import shows
from mia_engine.ui.text import plain

_LISTED = 500
_NAMED = 5
_PLOTTED = 12
_UNSCROLLED = 8


def risk_view(opened: OpenRun) -> None:
    _groups_view(opened)
    _exposed_view(opened.folder, opened.result)


def _groups_view(opened: OpenRun) -> None:
    folder, protected = opened.folder, opened.review.groups.columns
    result, notes = with_protected(folder, opened.result, protected)
    if (found := result.groups) is None:
        st.caption("Groups are compared once every attack has ended.")
        return
    columns = group_columns(folder, opened.result)
    title, worst = groups.standing_out(result)
    if worst:
        names = plain(listed([row.group for row in worst], len(worst), _NAMED))
        st.warning(f"**{title}:** {names}.", icon=":material/groups:")
    _small_groups(result)
    if columns:
        first = columns.index(worst[0].column) if worst else 0
        with (controls := st.container(horizontal=True, vertical_alignment="bottom", gap="medium")):
            column = st.selectbox("Group by", columns, first, **widgets.in_url("by"), width=300)
            _protect(opened, column, found.asked)
        with problems_shown():
            _column_view(opened, found, column, controls)
        if rows := [row for row in found.rows if row.column in set(found.asked) - {column}]:
            st.subheader("The groups that you asked for", anchor=False)
            widgets.figure_table(groups.group_rows(rows))
    else:
        st.caption("There is no class or column to group these records by.")
    if lines := notes + groups.not_tested_lines(found):
        st.caption("  \n".join(map(plain, lines)))


def _small_groups(result: Result) -> None:
    if not (rows := [row for row, _ in small_groups(result)]):
        return
    with st.expander(on_small_groups(result, with_names=False), type="compact"):
        order = "They may be exposed all the same, and those that stand out most come first."
        st.caption(f"{order} {groups.how_to_read(rows)}")
        height: Literal["content"] | int = 385 if len(rows) > _UNSCROLLED else "content"
        with st.container(height=height, width=560, border=len(rows) > _UNSCROLLED):
            widgets.figure_table(groups.count_rows(rows))


def _protect(opened: OpenRun, column: str, asked: list[str]) -> None:
    others = [one for one in opened.review.groups.columns if fold(one) != fold(column)]
    st.toggle(
        "Protected: always in the report",
        column in asked,
        **shows(
            f"protect.{opened.run.id}.{column}",
            column in asked,
            lambda on: review.save(opened, "groups.columns", [*others, column] if on else others),
        ),
    )


def _column_view(opened: OpenRun, found: Groups, column: str, controls: DeltaGenerator) -> None:
    with st.spinner("Comparing groups…"):
        rows = groups_of(opened.folder, opened.result, column)
    notes = [groups.how_to_read(rows)]
    if not rows:
        st.caption("This column has no groups that can be compared.")
        return
    if not is_stored(opened.result, column):
        notes.append(f"This column is {ON_REQUEST}.")
    elif unlisted := found.unlisted.get(column):
        notes.append(groups.unlisted_sentence(unlisted))
    if any(row.withheld for row in rows):
        notes.insert(0, groups.WHY_WITHHELD)
        if can_reveal(opened.folder) and controls.toggle(
            "Show withheld values", key="groups.contents"
        ):
            rows = revealed(opened.folder, rows)
    # A long list starts with the groups that leak, and its chart stops where they would crowd.
    if len(rows) > _PLOTTED:
        rows = sorted(rows, key=lambda row: (not row.above_rest, not row.flagged, row.small))
    if judged := [row for row in rows[:_PLOTTED] if not row.small]:
        left, right = st.columns([2, 3], gap="large")
        with left:
            widgets.chart(group_figures.by_group(judged, found.attack), "groups")
            if len(rows) > _PLOTTED:
                st.caption(
                    f"These are the first {_PLOTTED} of {len(rows):,}. Scroll the table for all."
                )
    else:
        right = st.container(width=760)
    with right:
        with st.container(height=500 if len(rows) > _PLOTTED else "content", border=False):
            widgets.figure_table(groups.group_rows(rows))
        st.caption(" ".join(notes))
        small_print("How a group is judged", groups.HOW_JUDGED)


@st.cache_data(show_spinner=False, max_entries=4)
def _exposed(path: str, state: object, of_class: str | None, _result: Result) -> pd.DataFrame:
    """List the most exposed members. A new `state` of the run renews the cached table."""
    folder, result = RunFolder(Path(path)), _result
    found = exposed.most_exposed(folder, result, _LISTED, of_class)
    columns = {exposed.CATCHING: found.catching, **found.shares()}
    return exposed.record_table(folder, result, found.places).assign(**columns)


@fragment
def _exposed_view(folder: RunFolder, result: Result) -> None:
    attacks, leading = tuple(result.working), result.leading_attack
    classes = folder.records()["classes"].tolist()
    st.subheader("The most exposed members", anchor=False)
    if result.verdict.level != "leak":
        st.warning(exposed.NO_LEAK_SHOWN, icon=":material/warning:")
    again = "table by the same generator" if result.synthetic else "training run"
    st.caption(
        f"Those whom {style.attack_title(leading)} is surest about. Read them as examples: "
        f"another {again} would put others first."
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        of_class = (
            st.selectbox("Class", classes, None, placeholder="All", width=200)
            if len(classes) > 1
            else None
        )
        least = st.number_input("Attacks that catch it, at least", 0, len(attacks), 0, width=200)
        table = _exposed(str(folder.path), (attacks, folder.has_raw_data), of_class, result)
        table = table[table[exposed.CATCHING] >= least]
        if contents_toggle(folder, "exposed"):
            table = with_contents(folder, table, "exposed", list(table).index(exposed.CATCHING))
        widgets.csv_button(lambda: table, "exposed-records")
    shares = st.column_config.NumberColumn(format="percent")
    widgets.record_rows(table, column_config={style.attack_title(name): shares for name in attacks})
    st.caption(
        "Under each attack is the share of non-members whom it would accuse along with this "
        f"record. At 1% or less, it catches the record. {exposed.how_named(table)}"
    )
