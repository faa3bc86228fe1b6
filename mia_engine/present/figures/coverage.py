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
    "95% interval. Members missing from the list blur the sums."
)


def coverage_chart(
    measured: Sequence[Coverage],
    attack: str,
    marked: Coverage | None = None,
    before: Sequence[Coverage] = (),
    listless: tuple[str, float] | None = None,
) -> Chart:
    """The `marked` point is ringed, and the last step's curve, from `before`, is a ghost.

    `listless` is an attack that needs no other member on the list, and what it finds.
    """
    data, rate, colour = _table(measured), measured[0].fpr, style.colour(attack)
    # The lists are evenly spaced, or the labels of the first two would collide.
    place = {one.listed: at for at, one in enumerate(measured)}
    ends = [-0.25, len(measured) - 0.75]
    traces = [style.guide(ends, [rate, rate])]
    if ghost := {place[one.listed]: one.tpr for one in before if one.listed in place}:
        traces.append(style.curve([*ghost], [*ghost.values()], "Last step", style.GREY, "dot"))
    if marked:
        ring = style.dots([place[marked.listed]], [marked.tpr], "", style.faded(colour, 0.3), 24)
        traces.append(ring | {"showlegend": False, "hoverinfo": "skip"})
    points = {
        "mode": "lines+markers",
        "marker": {"size": 9},
        "error_y": style.error_bars(data["found"], data[["low", "high"]], colour),
    }
    title = style.attack_title(attack)
    traces.append(style.curve(data.index, data["found"], title, colour, "solid", **points))
    top = max(0.05, data["high"].max(), *(one or 0 for one in ghost.values()))
    if listless:
        name, level = listless
        label = f"{style.attack_title(name)}, with any list"
        traces.append(style.curve(ends, [level, level], label, style.colour(name), "dashdot"))
        top = max(top, level)
    figure = style.figure(
        traces,
        height=320,
        xaxis=style.axis(
            "Members on the attacker’s list",
            range=ends,
            tickvals=list(place.values()),
            ticktext=list(map(percent, place)),
        ),
        yaxis=style.share_axis(f"Found at {percent(rate)} false alarms", 0, top),
    )
    return Chart(TITLE, figure, _HOW_TO_READ, data)


def _table(measured: Sequence[Coverage]) -> pd.DataFrame:
    return pd.DataFrame(
        [(one.listed, one.fpr, one.tpr, *(one.tpr_interval or (None, None))) for one in measured],
        columns=["listed", "false alarms", "found", "low", "high"],
    )
