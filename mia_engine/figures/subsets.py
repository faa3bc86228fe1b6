"""The ensemble's figures: each subset, each group, the winners, and single against many."""

from typing import Any

import numpy as np
import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.groups import by_group
from mia_engine.figures.style import Chart

Json = dict[str, Any]

FLOOR_SENTENCE = (
    "Keeping the best of many tries looks good by luck alone: the noise floor is what the same "
    "search scores when there is nothing to find, so trust the held-out figure."
)
_HELD_OUT = style.colour("ensemble")
_PAPER = "#5c7cc9"
_MOST_WITH_BARS = 200


def pair_table(details: Json) -> pd.DataFrame:
    """A row for each pair, indexed by its place in `details`."""
    return pd.DataFrame(
        {
            "subset": pair["pair"],
            "instance": pair["instance"],
            "who": pair["group"] or "drawn at random",
            "paper": pair["winner"]["auc"],
            "held_out": pair["held_out"]["auc"],
            "low": pair["held_out"]["interval"][0],
            "high": pair["held_out"]["interval"][1],
            "leaks": pair["held_out"]["leaks"],
            **{key: pair["winner"][key] for key in ("classifier", "scaler", "features")},
        }
        for pair in details["pairs"]
    )


def per_subset(table: pd.DataFrame, floor_band: list[float] | None) -> Chart:
    """The pairs from left to right, in the table's order. A point's custom data is its index."""
    x, few = np.arange(len(table)), len(table) <= _MOST_WITH_BARS
    words = [
        f"Subset {row.subset}: {style.text(row.who)}<br>{row.classifier}, {row.scaler}"
        f"<br>Paper's protocol {row.paper:.2f}<br>Held out {row.held_out:.2f} "
        f"({row.low:.2f}–{row.high:.2f})"
        for row in table.itertuples()
    ]
    points = {
        "type": "scatter",
        "mode": "markers",
        "customdata": [[index] for index in table.index],
        "text": words,
        "hovertemplate": "%{text}<extra></extra>",
        "unselected": {"marker": {"opacity": 0.45}},
    }
    ends = np.array([-0.6, len(table) - 0.4])
    size = 10 if len(table) <= 60 else 5
    traces = [
        points
        | {
            "x": x - 0.12,
            "y": table["paper"],
            "name": "Paper's protocol",
            "marker": {"color": _PAPER, "symbol": "diamond", "size": size},
        },
        points
        | {
            "x": x + 0.12,
            "y": table["held_out"],
            "name": "Held out (filled: leaks)",
            "marker": {
                "color": [style.faded(_HELD_OUT, float(leaks)) for leaks in table["leaks"]],
                "line": {"color": _HELD_OUT, "width": 2 if few else 1},
                "size": size,
            },
            "error_y": style.error_bars(table["held_out"], table[["low", "high"]], _HELD_OUT)
            | {"visible": few},
        },
        style.guide(ends, [0.5, 0.5]),
    ]
    if floor_band:
        low, _, high = (np.full(2, level) for level in floor_band)
        traces.insert(0, style.band(ends, low, high, _PAPER, name="Noise floor", showlegend=True))
    every = 1 + len(table) // 40
    figure = style.figure(
        traces,
        xaxis=style.axis(
            "Subset", tickvals=x[::every], ticktext=table["subset"][::every], range=ends
        ),
        yaxis=style.axis("AUC", range=[min(0.3, table["low"].min() - 0.02), 1.02]),
        clickmode="event+select",
    )
    return Chart("Leakage by subset", figure, FLOOR_SENTENCE, table)


def per_group(groups: list[Json]) -> Chart:
    found = ((one["group"], one["held_out"]) for one in groups)
    rows = [
        {"group": name, "auc": one["auc"], "auc_interval": one["interval"], "flagged": one["leaks"]}
        for name, one in found
    ]
    return by_group(rows, "ensemble")


def wins(table: pd.DataFrame, classifiers: list[str]) -> Chart:
    counts = table["classifier"].value_counts().reindex(classifiers, fill_value=0).sort_values()
    bars = {"type": "bar", "orientation": "h", "x": counts.to_numpy(), "y": counts.index}
    figure = style.figure(
        [bars | {"marker": {"color": _PAPER}, "hovertemplate": "%{x} pairs<extra></extra>"}],
        height=330,
        xaxis=style.axis("Pairs won", tickformat="d", dtick=max(1, int(counts.max()) // 5)),
        yaxis=style.axis("", dtick=1),
    )
    how = "Wins that are spread thinly over many classifiers are mostly luck."
    return Chart("How often each classifier wins", figure, how, counts.reset_index())


def instances(cell: Json) -> Chart:
    values = cell["instances"]
    x, ends = np.arange(1, len(values) + 1), [0.5, len(values) + 0.5]
    floor = style.guide(ends, [cell["floor"]["auc"]] * 2, "Noise floor")
    points = {"type": "scatter", "mode": "markers", "x": x, "y": values, "name": "Paper's protocol"}
    figure = style.figure(
        [points | {"marker": {"color": _PAPER, "symbol": "diamond", "size": 9}}, floor],
        height=330,
        xaxis=style.axis("Instance", dtick=max(1, len(values) // 10), range=ends),
        yaxis=style.axis("AUC", range=[0.5, 1.01]),
    )
    how = "Each instance repeats the whole search on a new sample of the records."
    return Chart("Spread over instances", figure, how, pd.DataFrame({"instance": x, "auc": values}))


def single_against_many(cells: list[Json], metric: str, label: str) -> Chart:
    """Shachor et al.'s Figure 2, with each bar's own floor and held-out figure."""
    data = pd.DataFrame(
        {"records": cell["title"], "attack": "Single" if cell["single"] else "Many"}
        | {key: cell[key][metric] for key in ("paper", "floor", "held_out")}
        for cell in cells
        if "paper" in cell
    )
    titles = list(dict.fromkeys(data["records"]))
    x = data["records"].map(titles.index) + np.where(data["attack"] == "Many", 0.19, -0.19)
    traces: list[Json] = [
        {
            "type": "bar",
            "x": x[chosen],
            "y": data["paper"][chosen],
            "width": 0.35,
            "name": f"{name}, paper's protocol",
            "marker": {"color": style.faded(colour, 0.5)},
        }
        for name, colour in (("Single", "#0072B2"), ("Many", "#009E73"))
        if (chosen := data["attack"] == name).any()
    ]
    for key, name, marker in (
        (
            "floor",
            "Noise floor",
            {"symbol": "line-ew", "size": 20, "line": {"width": 3, "color": style.GREY}},
        ),
        (
            "held_out",
            "Held out",
            {"size": 12, "color": _HELD_OUT, "line": {"width": 1, "color": "white"}},
        ),
    ):
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": x,
                "y": data[key],
                "name": name,
                "marker": marker,
            }
        )
    figure = style.figure(
        traces,
        xaxis=style.axis(
            "", tickvals=list(range(len(titles))), ticktext=[style.text(one) for one in titles]
        ),
        yaxis=style.axis(label, rangemode="tozero", hoverformat=".3f"),
    )
    how = "Many small attacks stand on a higher floor. Only the held-out dots compare fairly."
    return Chart("One attack against many", figure, how, data)
