"""The screen's charts as SVG, for paper and for notebooks: their lines, bars and points.

Plotly needs a browser to do that. There is no pyplot here, as the dashboard draws in many threads.
"""

import html
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mia_engine.present.figures.style import Chart

_INK, _GRID = "#3b4054", "#e6e8ef"
_DASHES = {"dot": ":", "dash": "--", "longdash": (0, (8, 2)), "dashdot": "-."}
_SYMBOLS = {"diamond": "D", "square": "s", "star": "*", "x": "X"}
# Lines and points are smaller on paper.
_SCALE = 0.6
_MOST_TICKS = 20
_USUAL_PIXELS = 400


def svg(charts: Sequence[Chart]) -> str:
    """The charts side by side, above one legend."""
    height = 3.3 + 0.17 * (len(charts[0].figure.data) // 5)
    if len(charts) == 1 and charts[0].figure.layout.height <= _USUAL_PIXELS:
        height = 2.4
    figure = Figure(figsize=(7.2, height), layout="constrained")
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        for shape in chart.figure.layout.shapes:
            if shape.type == "rect":
                axes.axvspan(shape.x0, shape.x1, color=_colour(shape.fillcolor), lw=0)
        for trace in chart.figure.data:
            _draw(axes, trace)
        _frame(axes, chart)
    keys = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if keys:
        legend = figure.legend(
            keys.values(), keys, loc="outside lower center", ncols=4, frameon=False, fontsize=8
        )
        for text in legend.get_texts():
            text.set(parse_math=False, color=_INK)
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    drawn = out.getvalue()
    return drawn[drawn.index("<svg") :]


def _draw(axes: Axes, trace: Any) -> None:
    label = "" if trace.showlegend is False else _plain(trace.name)
    x, y = np.asarray(trace.x), np.asarray(trace.y)
    if trace.type == "bar":
        ends = trace.error_x
        axes.barh(y, x, 0.7, color=[_colour(one) for one in trace.marker.color])
        axes.hlines(y, x - ends.arrayminus, x + ends.array, color=_colour(ends.color), lw=1)
    elif trace.mode == "text":
        for place, line, words in zip(x, y, trace.text, strict=True):
            axes.text(place, line, _plain(words), va="center", fontsize=8, color=_INK)
    elif trace.fill == "toself":
        axes.fill(x, y, color=_colour(trace.fillcolor), lw=0, label=label)
    elif trace.mode in ("lines", "markers", "lines+markers", "markers+text"):
        if "lines" in trace.mode:
            _line(axes, trace, x, y, label)
        if "markers" in trace.mode:
            _points(axes, trace, x, y, "" if "lines" in trace.mode else label)
    else:
        raise NotImplementedError(f"A trace of mode {trace.mode} cannot be drawn on paper.")


def _line(axes: Axes, trace: Any, x: np.ndarray, y: np.ndarray, label: str) -> None:
    axes.plot(
        x,
        y,
        color=_colour(trace.line.color),
        linestyle=_DASHES.get(trace.line.dash, "-"),
        drawstyle="steps-post" if trace.line.shape == "hv" else "default",
        lw=_SCALE * trace.line.width,
        label=label,
    )


def _points(axes: Axes, trace: Any, x: np.ndarray, y: np.ndarray, label: str) -> None:
    marker = trace.marker
    for draw, bars, at, ends in (
        (axes.vlines, trace.error_y, x, y),
        (axes.hlines, trace.error_x, y, x),
    ):
        if bars.array is not None and bars.visible is not False:
            draw(at, ends - bars.arrayminus, ends + bars.array, color=_colour(bars.color), lw=1)
    axes.scatter(
        x,
        y,
        (_SCALE * (marker.size or 7)) ** 2,
        facecolors=[
            _colour(one)
            for one in np.atleast_1d(trace.line.color if marker.color is None else marker.color)
        ],
        edgecolors=_colour(marker.line.color or "none"),
        marker=_SYMBOLS.get(marker.symbol, "o"),
        label=label,
        zorder=3,
    )
    for *place, words in zip(x, y, trace.text, strict=True) if "text" in trace.mode else ():
        axes.annotate(
            _plain(words),
            tuple(place),
            (4, 4),
            textcoords="offset points",
            fontsize=7.5,
            color=_INK,
        )


def _frame(axes: Axes, chart: Chart) -> None:
    layout = chart.figure.layout
    words: dict[str, Any] = {"color": _INK, "parse_math": False}
    for side, axis, given in (("x", axes.xaxis, layout.xaxis), ("y", axes.yaxis, layout.yaxis)):
        log = given.type == "log"
        axes.set(**{f"{side}scale": "log" if log else "linear"})
        if given.tickvals is not None:
            every = 1 + len(given.tickvals) // _MOST_TICKS
            labels = [_plain(one) for one in given.ticktext[::every]]
            axis.set_ticks(given.tickvals[::every], labels, parse_math=False)
        if given.range is not None:
            axes.set(**{f"{side}lim": np.power(10.0, given.range) if log else given.range})
        axis.set_label_text(_plain(given.title.text), fontsize=8, **words)
    axes.set_title(chart.title, loc="left", fontsize=9, weight="bold", **words)
    axes.minorticks_off()
    axes.tick_params(length=0, labelsize=7.5, labelcolor=_INK, pad=4)
    axes.grid(color=_GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[:].set_color(_GRID)


def _colour(css: str) -> Any:
    if not css.startswith("rgba"):
        return str(css)
    *channels, opacity = map(float, re.findall(r"[\d.]+", css))
    return (*(one / 255 for one in channels), opacity)


def _plain(text: object) -> str:
    """Plotly's text is HTML."""
    return html.unescape(str(text or "").replace("<br>", "\n"))
