"""The views of an attack that searches many small subsets of the records."""

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.metrics.people import of_rows
from mia_engine.metrics.summary import curves as rate_curves
from mia_engine.present import remarks
from mia_engine.present.figures import curves, subsets
from mia_engine.present.side_tables import experiment_rows
from mia_engine.present.tables import ensemble_sentence
from mia_engine.review.result.subsets import Experiment, SubsetPair, Subsets
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, tip
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.records import record_table
from mia_engine.ui.text import message, plain

_ORDERS = {"Subset number": "subset", "Held-out figure": "held_out", "Paper's figure": "paper"}
_METRICS = {"AUC": "auc", "Accuracy": "accuracy", "TPR at 1% FPR": "tpr"}


def searches(opened: OpenRun) -> list[str]:
    return [name for name, one in opened.result.working.items() if one.experiments]


def subsets_summary(opened: OpenRun) -> None:
    """Draw what a search found besides its plot of subsets, which stands by the sliders."""
    for attack in searches(opened):
        found = opened.result.working[attack]
        st.caption(f"{ensemble_sentence(found)} {subsets.FLOOR_SENTENCE}")
        if found.groups:
            widgets.chart(subsets.per_group(found.groups, attack), "groups")


@fragment
def subsets_view(opened: OpenRun) -> None:
    attack = searches(opened)[0]
    details, settings = opened.folder.subsets(attack), opened.result.draft[attack]
    assert details is not None
    everything, cell = subsets.pair_table(details), details.experiments[0]
    figures = {"Paper's protocol": cell.paper, "Noise floor": cell.floor, "Held out": cell.held_out}
    widgets.readout({name: f"{one.auc:.2f}" for name, one in figures.items() if one})
    if settings.get("mode") == "attack" and cell.held_out:
        st.caption(
            "Attack mode: the paper's figure is measured on shadow models, and the winners then "
            f"vote on the target. Their majority is right {cell.held_out.accuracy:.0%} of the time."
        )
    table = _filtered(everything)
    if table.empty:
        st.info("No subset passes these filters.")
    else:
        _subset(opened, attack, details, table)
    if details.groups:
        widgets.chart(subsets.per_group(details.groups, attack), "groups")
    wins = subsets.wins(everything, settings.get("classifiers", []))
    widgets.chart_pair(("wins", "instances"), [wins, subsets.instances(cell)])
    _experiments(details.experiments, attack)
    st.caption(
        f"{details.fits:,} candidates were tried. {details.skipped:,} of them could not be "
        "fitted, and were skipped."
    )


def _filtered(table: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        order = _ORDERS[st.selectbox("Sort by", list(_ORDERS), **widgets.in_url("sort"), width=190)]
        for column, label in (("classifier", "Winner"), ("who", "Group"), ("instance", "Instance")):
            values = sorted(table[column].unique())
            if len(values) > 1 and (
                kept := st.multiselect(label, values, placeholder="All", width=230)
            ):
                table = table[table[column].isin(kept)]
        if st.toggle("Only those that leak", help="After correcting for the number of subsets."):
            table = table[table["leaks"]]
    return table.sort_values(order, ascending=order == "subset", kind="stable")


def _subset(opened: OpenRun, attack: str, details: Subsets, table: pd.DataFrame) -> None:
    """Draw the plot and the table of pairs. A click on either opens that subset."""

    def clicked_point(index: list[int]) -> None:
        st.query_params["subset"] = str(index[0] + 1)

    def clicked_row() -> None:
        if cells := st.session_state["pairs"].selection.cells:
            st.query_params["subset"] = str(table["subset"].iloc[cells[0][0]])

    drawn = subsets.per_subset(table, details.experiments[0].band, attack)
    widgets.chart(drawn, "subsets", on_click=clicked_point)
    wanted = table.index[table["subset"].astype(str) == st.query_params.get("subset")]
    pair = details.pairs[wanted[0] if len(wanted) else table.index[0]]
    with st.container(border=True):
        _one_subset(opened, attack, pair)
    number = st.column_config.NumberColumn
    st.dataframe(
        table,
        hide_index=True,
        key="pairs",
        on_select=clicked_row,
        selection_mode="single-cell",
        height=min(388, 38 + 35 * len(table)),
        column_config={name: name.capitalize() for name in table}
        | {
            "paper": number("Paper's AUC", format="%.2f"),
            "held_out": number("Held out", format="%.2f", help=tip("Held out")),
            "low": number("95% from", format="%.2f"),
            "high": number("to", format="%.2f"),
        },
    )


def _one_subset(opened: OpenRun, attack: str, pair: SubsetPair) -> None:
    places = np.array(pair.records)
    records = opened.folder.records()
    member, person = records["member"][places], of_rows(records.get("person"), places)
    st.subheader(f"Subset {pair.pair}: {plain(pair.group or 'drawn at random')}", anchor=False)
    st.markdown(f"{plain(remarks.on_subset(pair))} Click a point or a row to open another.")
    left, right = st.columns(2, gap="large")
    if member.any() and not member.all():
        curve = rate_curves(member, opened.folder.scores(attack)[places], None, 0, person)
        drawn = curves.rate_chart(
            "tpr", [curves.of_attack(attack, curve)], log=False, banded=[attack]
        )
        with left:
            widgets.chart(drawn, "subset-roc")
    with right:
        record_table(opened, attack, places, "subset-records")


def _experiments(cells: list[Experiment], attack: str) -> None:
    if len(cells) == 1:
        st.caption("To set one large attack beside these many, run again with more Experiments.")
        return
    label = st.segmented_control("Measure", list(_METRICS), default="AUC", required=True)
    widgets.chart(subsets.single_against_many(cells, _METRICS[label], label, attack), "experiments")
    widgets.figure_table(experiment_rows(cells))
    st.caption(
        "As in the paper's Table 2, each cell is TPR at 1% FPR | AUC | accuracy, in percent."
    )
    for cell in cells:
        if cell.reason:
            st.caption(f"**{cell.name}** did not run. {message(cell.reason)}")
