"""Leakage group by group."""

from collections.abc import Sequence

import pandas as pd

from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.review.result.groups import Group


def by_group(rows: Sequence[Group], attack: str) -> Chart:
    return auc_by_group(
        [(one.group, one.auc, *one.auc_interval, one.leaks) for one in rows], attack
    )


def auc_by_group(rows: Sequence[tuple[str, float, float, float, bool]], attack: str) -> Chart:
    """Plot each group's AUC and interval, and whether it leaks."""
    data = pd.DataFrame(rows, columns=["group", "auc", "low", "high", "leaks"])
    names = [style.text(name).replace(" and ", "<br>and ") for name in data["group"]]
    colour = style.colour(attack)
    fills = [style.faded(colour, float(leaks)) for leaks in data["leaks"]]
    ring = {"line": {"color": colour, "width": 2}}
    trace = style.dots(data["auc"], names, "", fills, 12, marker=ring) | {
        "error_x": style.error_bars(data["auc"], data[["low", "high"]], colour),
        "hovertemplate": "AUC %{x:.2f}<extra></extra>",
    }
    figure = style.figure(
        [trace],
        height=90 + sum(16 + 18 * (1 + name.count("<br>")) for name in names),
        xaxis=style.axis(
            f"AUC of {style.attack_title(attack)}",
            range=[min(0.4, data["low"].min() - 0.02), 1.02],
            showgrid=True,
        ),
        yaxis=style.axis("", autorange="reversed", type="category"),
        shapes=[style.upright(0.5, style.GREY, dash="dash", width=1.3)],
    )
    how = "A filled point marks a group that leaks, after correcting for the number of groups."
    return Chart("Leakage by group", figure, how, data)
