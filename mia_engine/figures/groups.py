"""Leakage group by group."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.style import Chart


def by_group(rows: Sequence[dict[str, Any]], attack: str) -> Chart:
    """Each row has its `group`, `auc`, `auc_interval`, and whether it is `flagged`."""
    data = pd.DataFrame(
        [(row["group"], row["auc"], *row["auc_interval"], row["flagged"]) for row in rows],
        columns=["group", "auc", "low", "high", "leaks"],
    )
    names, colour = (
        [style.text(name).replace(" and ", "<br>and ") for name in data["group"]],
        style.colour(attack),
    )
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": data["auc"],
        "y": names,
        "marker": {
            "color": [style.faded(colour, float(leaks)) for leaks in data["leaks"]],
            "line": {"color": colour, "width": 2},
            "size": 12,
        },
        "error_x": style.error_bars(data["auc"], data[["low", "high"]], colour),
        "hovertemplate": "AUC %{x:.2f}<extra></extra>",
    }
    chance = {"type": "line", "yref": "paper", "x0": 0.5, "x1": 0.5, "y0": 0, "y1": 1}
    figure = style.figure(
        [trace],
        height=90 + sum(16 + 18 * (1 + name.count("<br>")) for name in names),
        xaxis=style.axis(
            f"AUC of {style.attack_title(attack)}",
            range=[min(0.4, data["low"].min() - 0.02), 1.02],
            showgrid=True,
        ),
        yaxis=style.axis("", autorange="reversed", type="category"),
        shapes=[chance | {"line": {"color": style.GREY, "dash": "dash", "width": 1.3}}],
    )
    how = "A filled point marks a group that leaks, after correcting for the number of groups."
    return Chart("Leakage by group", figure, how, data)
