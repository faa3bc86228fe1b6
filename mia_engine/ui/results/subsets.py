"""The per-subset view of the ensemble."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mia_engine.figures import curves, subsets
from mia_engine.metrics.summary import curves as rate_curves
from mia_engine.review.side_tables import experiment_rows
from mia_engine.review.tables import working
from mia_engine.review.wording import number_with
from mia_engine.runs.folder import RunFolder
from mia_engine.ui import widgets
from mia_engine.ui.frame import tip
from mia_engine.ui.results.records import record_table
from mia_engine.ui.text import plain

Json = dict[str, Any]

_ORDERS = {"Subset number": "subset", "Held-out figure": "held_out", "Paper's figure": "paper"}
_METRICS = {"AUC": "auc", "Accuracy": "accuracy", "TPR at 1% FPR": "tpr"}


def subset_view(folder: RunFolder, result: Json, *, active: bool, full: bool) -> None:
    """While the ensemble works, its plots fill in."""
    if "ensemble" not in result["spec"]["attacks"]:
        st.caption("Add the Ensemble attack, under Re-score, to see leakage subset by subset.")
    elif "ensemble" in working(result):
        st.fragment(_explorer if full else _summary)(folder, result)
    elif "ensemble" not in result["attacks"]:
        st.fragment(_summary, run_every=1.5 if active else None)(folder, result)


def _summary(folder: RunFolder, result: Json) -> None:
    details = folder.details("ensemble")
    if not details or not details["pairs"]:
        st.caption("Leakage by subset appears here once the ensemble has searched its first pair.")
        return
    cell = details["experiments"][0]
    widgets.chart(subsets.per_subset(subsets.pair_table(details), cell.get("band")), "subsets")
    _three_figures(cell)
    if details["done"] < details["planned"]:
        st.caption(
            f"{details['done']} of {details['planned']} pairs searched. Held-out figures move "
            "as more winners vote."
        )
    if details["groups"]:
        widgets.chart(subsets.per_group(details["groups"]), "groups")


def _three_figures(cell: Json) -> None:
    if "paper" in cell:
        figures = {"Paper's protocol": "paper", "Noise floor": "floor", "Held out": "held_out"}
        widgets.metrics({name: f"{cell[key]['auc']:.2f}" for name, key in figures.items()})


def _explorer(folder: RunFolder, result: Json) -> None:
    details, settings = folder.details("ensemble"), result["spec"]["ensemble"]
    assert details is not None
    everything, cell = subsets.pair_table(details), details["experiments"][0]
    _three_figures(cell)
    if settings["mode"] == "attack":
        st.caption(
            "Attack mode: the paper's figure is measured on shadow models, and the winners then "
            "vote on the target. Their majority is right "
            f"{cell['held_out']['accuracy']:.0%} of the time."
        )
    table = _filtered(everything)
    if table.empty:
        st.info("No subset passes these filters.")
    else:
        _subset(folder, details, table, subsets.per_subset(table, cell["band"]))
    if details["groups"]:
        widgets.chart(subsets.per_group(details["groups"]), "groups")
    left, right = st.columns(2, gap="large")
    with left:
        widgets.chart(subsets.wins(everything, settings["classifiers"]), "wins")
    with right:
        widgets.chart(subsets.instances(cell), "instances")
    _experiments(details["experiments"])
    st.caption(
        f"{details['fits']:,} candidates were tried. {details['skipped']:,} of them could not be "
        "fitted, and were skipped."
    )


def _filtered(table: pd.DataFrame) -> pd.DataFrame:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        order = _ORDERS[
            st.selectbox("Sort by", list(_ORDERS), key="sort", bind="query-params", width=190)
        ]
        for column, label in (("classifier", "Winner"), ("who", "Group"), ("instance", "Instance")):
            values = sorted(table[column].unique())
            if len(values) > 1 and (
                kept := st.multiselect(label, values, placeholder="All", width=230)
            ):
                table = table[table[column].isin(kept)]
        if st.toggle("Only those that leak", help="After correcting for the number of subsets."):
            table = table[table["leaks"]]
    return table.sort_values(order, ascending=order == "subset", kind="stable")


def _subset(folder: RunFolder, details: Json, table: pd.DataFrame, drawn: Any) -> None:
    """The plot and the table of pairs. A click on either opens that subset below them."""

    def clicked_point() -> None:
        if points := st.session_state["subsets"].selection.points:
            st.query_params["subset"] = str(points[0]["customdata"][0] + 1)

    def clicked_row() -> None:
        if cells := st.session_state["pairs"].selection.cells:
            st.query_params["subset"] = str(table["subset"].iloc[cells[0][0]])

    widgets.chart(drawn, "subsets", on_select=clicked_point, selection_mode="points")
    wanted = table.index[table["subset"].astype(str) == st.query_params.get("subset")]
    pair = details["pairs"][wanted[0] if len(wanted) else table.index[0]]
    with st.container(border=True):
        _opened(folder, pair)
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


def _opened(folder: RunFolder, pair: Json) -> None:
    rows, winner, held_out = np.array(pair["records"]), pair["winner"], pair["held_out"]
    member, scores = folder.records()["member"][rows], folder.scores("ensemble")
    st.subheader(
        f"Subset {pair['pair']}: {plain(pair['group'] or 'drawn at random')}", anchor=False
    )
    st.markdown(
        f"Held out, its AUC is **{number_with(held_out['auc'], held_out['interval'])}**, which "
        f"{'is a leak' if held_out['leaks'] else 'does not stand out'} after correcting for the "
        f"number of subsets. Its winner, with {winner['auc']:.2f}, was {winner['classifier']} with "
        f"{winner['scaler']} scaling. Click a point or a row to open another."
    )
    left, right = st.columns(2, gap="large")
    if member.any() and not member.all():
        series = [curves.of_attack("ensemble", rate_curves(member, scores[rows], None, 0))]
        with left:
            widgets.chart(
                curves.rate_chart("tpr", series, log=False, banded=["ensemble"]), "subset-roc"
            )
    with right:
        record_table(folder, rows, scores, "subset-records")


def _experiments(cells: list[Json]) -> None:
    if len(cells) == 1:
        st.caption("To set one large attack beside these many, re-score with more Experiments.")
        return
    label = st.segmented_control("Measure", list(_METRICS), default="AUC", required=True)
    widgets.chart(subsets.single_against_many(cells, _METRICS[label], label), "experiments")
    widgets.figure_table(experiment_rows(cells))
    st.caption(
        "As in the paper's Table 2, each cell is TPR at 1% FPR | AUC | accuracy, in percent."
    )
    for cell in cells:
        if "reason" in cell:
            st.caption(f"**{cell['name']}** did not run. {plain(cell['reason'])}")
