"""A synthetic table's copies, risks and likeness, each beside its control."""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from mia_engine.core.wording import percent
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart, Trace
from mia_engine.review.result.table_measures import Copies, Likeness, Risk

MOST_PLOTTED = 15
_LETTERS_A_LINE, _MOST_LINES = 18, 3
_SURE = "#D55E00"


def copies_chart(found: Copies) -> Chart:
    kinds = {"Exact": found.exact, "Exact or near": found.near}
    data = pd.DataFrame(
        [(name, one.members / found.members, one.chance) for name, one in kinds.items()],
        columns=["copy", "members", "chance"],
    )
    control = "Non-members" if found.control == "non-members" else "By chance"
    figure = _paired_bars(data, {"members": "Members", "chance": control}, "Share with a copy")
    how = "Blue is what chance gives. Only a lead over it can be the table’s doing."
    return Chart("Copies against chance", figure, how, data)


def success_chart(risks: Mapping[str, Risk]) -> Chart:
    data = _risk_table(risks)
    series = {"members": "Members", "control": "Control: non-members"}
    figure = _paired_bars(data, series, "Attacks that succeed")
    how = "What succeeds on non-members too is true of people in general, and is no leak."
    return Chart("Members against the control", figure, how, data)


def risk_chart(risks: Mapping[str, Risk], title: str) -> Chart:
    """Each risk with its interval. Only the first of very many are drawn."""
    data = _risk_table(risks)
    drawn = data.head(MOST_PLOTTED)
    fills = [style.faded(_SURE, float(low > 0)) for low in drawn["low"]]
    ring = {"line": {"color": _SURE, "width": 2}}
    trace = style.dots(drawn["risk"], drawn.index, "", fills, 12, marker=ring) | {
        "error_x": style.error_bars(drawn["risk"], drawn[["low", "high"]], _SURE),
        "hovertemplate": "Risk %{x:.1%}<extra></extra>",
    }
    across = style.share_axis("Risk", 0, max(0.1, drawn["high"].max()))
    zero = style.upright(0, style.GREY, dash="dash", width=1.3)
    figure = _by_row([trace], drawn["attack"], across, shapes=[zero], showlegend=False)
    how = "Bars are 95% intervals. A filled point is surely above the control, which is at 0."
    return Chart(title, figure, how + _on_the_rest(data), data)


def likeness_chart(each: Sequence[Likeness], title: str) -> Chart:
    """The table's likeness beside fresh real rows', in the order given."""
    data = pd.DataFrame(
        [(" and ".join(one.columns), one.synthetic, one.real) for one in each],
        columns=["columns", "this table", "fresh real rows"],
    )
    drawn = data.head(MOST_PLOTTED)
    hover = {"hovertemplate": "%{x:.1%}"}
    tick = {"symbol": "line-ns", "line": {"color": style.GREY, "width": 3}}
    traces = [
        style.dots(drawn["this table"], drawn.index, "This table", style.ACCENT, 11, **hover),
        style.dots(
            drawn["fresh real rows"],
            drawn.index,
            "Fresh real rows",
            style.GREY,
            15,
            marker=tick,
            **hover,
        ),
    ]
    lowest = drawn[["this table", "fresh real rows"]].min(axis=None)
    figure = _by_row(traces, drawn["columns"], style.share_axis("Likeness", lowest, 1))
    how = "A point left of its mark is less like the members than fresh real rows would be."
    return Chart(title, figure, how + _on_the_rest(data), data)


def _risk_table(risks: Mapping[str, Risk]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (name, one.members_rate, one.control_rate, one.risk, *one.interval)
            for name, one in risks.items()
        ],
        columns=["attack", "members", "control", "risk", "low", "high"],
    )


def _on_the_rest(data: pd.DataFrame) -> str:
    return f" The CSV file has all {len(data):,}." if len(data) > MOST_PLOTTED else ""


def _paired_bars(data: pd.DataFrame, series: Mapping[str, str], title: str) -> go.Figure:
    """A bar for the members and one for their control, in each row that the first column names."""
    traces = [
        style.bars(data[column], data.index, name, colour, orientation="h")
        | {
            "text": [percent(one) for one in data[column]],
            "textposition": "outside",
            "cliponaxis": False,
            "hoverinfo": "skip",
        }
        for (column, name), colour in zip(
            series.items(), (style.MEMBER, style.NON_MEMBER), strict=True
        )
    ]
    highest = max(0.02, data[list(series)].max(axis=None))
    across = style.share_axis(title, 0, min(1, 1.1 * highest))
    across["range"][0] = 0
    return _by_row(traces, data.iloc[:, 0], across, bargap=0.3)


def _by_row(
    traces: list[Trace], names: pd.Series, across: dict[str, Any], **layout: Any
) -> go.Figure:
    """A figure with a row for each name, the first on top. Long names wrap, for a phone."""
    lines = [wrap(name, _LETTERS_A_LINE, max_lines=_MOST_LINES, placeholder="…") for name in names]
    down = style.axis(
        "",
        range=[len(names) - 0.5, -0.5],
        tickvals=list(names.index),
        ticktext=["<br>".join(map(style.text, one)) for one in lines],
        showgrid=False,
    )
    each = 12 + 17 * max(map(len, lines))
    height = max(260, 110 + each * len(names))
    return style.figure(
        traces, height=height, xaxis=across | {"showgrid": True}, yaxis=down, **layout
    )
