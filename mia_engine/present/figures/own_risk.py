"""The share of people above each level of own risk."""

import pandas as pd

from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.own_risk.words import spreads
from mia_engine.review.result.own_risk import OwnRisk
from mia_engine.spec.sections import ToleranceSettings

_COLOURS = (style.ACCENT, style.SERIES[1])
_LOWEST = 0.001


def share_above(found: OwnRisk, limit: ToleranceSettings) -> Chart:
    each, traces = spreads(found), []
    first = next(iter(each))
    data = pd.DataFrame(
        [
            (unit, one.level, one.share, *one.interval)
            for unit, spread in each.items()
            for one in spread.above
        ],
        columns=["of", "own_auc_above", "share", "low", "high"],
    )
    for unit, colour in zip(each, _COLOURS, strict=False):
        own = data[data["of"] == unit]
        levels = own["own_auc_above"].to_numpy()
        share, low, high = own[["share", "low", "high"]].clip(lower=_LOWEST).to_numpy().T
        hover = "Above %{x}: %{customdata[0]:.1%} (%{customdata[1]:.1%} to %{customdata[2]:.1%})"
        if unit == first:
            traces.append(style.band(levels, low, high, colour))
        line = style.curve(levels, share, unit.capitalize(), colour)
        traces.append(line | {"customdata": own[["share", "low", "high"]], "hovertemplate": hover})
    if limit.own_share:
        at = [limit.own_auc], [max(limit.own_share, _LOWEST)]
        traces.append(style.dots(*at, "The bound", style.GREY, 13, marker={"symbol": "diamond"}))
    figure = style.figure(
        traces,
        height=340,
        showlegend=len(each) > 1 or bool(limit.own_share),
        xaxis=style.axis("Own AUC", range=[0.59, 1], showgrid=True),
        yaxis=style.rate_axis("Share above it", 0.9 * _LOWEST),
    )
    how = (
        "The share whose own AUC is above each level, with noise taken out. The band is the 95% "
        f"interval for {first}. Shares below 0.1% lie on the bottom edge."
    )
    return Chart("How many are at each level of risk", figure, how, data)
