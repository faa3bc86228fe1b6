"""What the model's file gives away, as the attacker's list covers fewer of the members."""

from collections.abc import Sequence

import pandas as pd

from mia_engine.core.wording import percent
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.review.result.file import Coverage

TITLE = "As the attacker’s list gets shorter"
_HOW_TO_READ = (
    "Each point is the share of the listed members that solving the file’s sums finds, with its "
    "95% interval. Members missing from the list blur the sums. The dashed line is guessing."
)


def coverage_chart(
    measured: Sequence[Coverage],
    colour: str,
    marked: Coverage | None = None,
    before: Sequence[Coverage] = (),
) -> Chart:
    """The `marked` point is ringed, and the last step's curve, from `before`, is a ghost."""
    data, rate = _table(measured), measured[0].fpr
    traces = [style.guide([0, 1.05], [rate, rate]) | {"showlegend": False}]
    if before and before[0].fpr == rate:
        earlier = _table(before)
        traces.append(
            style.curve(earlier["listed"], earlier["found"], "Last step", style.GREY, "dot")
        )
    if marked:
        ring = style.faded(style.ACCENT, 0.4)
        unnamed = {"showlegend": False, "hoverinfo": "skip"}
        traces.append(style.dots([marked.listed], [marked.tpr], "", ring, 24) | unnamed)
    traces.append(
        style.curve(
            data["listed"],
            data["found"],
            "Members found",
            colour,
            mode="lines+markers",
            marker={"size": 9},
            error_y=style.error_bars(data["found"], data[["low", "high"]], colour),
            showlegend=False,
        )
    )
    top = max(0.05, data["high"].max(), *(one.tpr or 0 for one in before))
    figure = style.figure(
        traces,
        height=300,
        xaxis=style.axis(
            "Members on the attacker’s list",
            range=[1.04, 0.04],
            tickvals=list(data["listed"]),
            ticktext=[percent(one) for one in data["listed"]],
            hoverformat=".0%",
        ),
        yaxis=style.share_axis(f"Found at {percent(rate)} false alarms", 0, top),
    )
    return Chart(TITLE, figure, _HOW_TO_READ, data)


def _table(measured: Sequence[Coverage]) -> pd.DataFrame:
    return pd.DataFrame(
        [(one.listed, one.fpr, one.tpr, *(one.tpr_interval or (None, None))) for one in measured],
        columns=["listed", "false alarms", "found", "low", "high"],
    )
