"""Plots as SVG, for paper and for notebooks. No pyplot: the dashboard draws in many threads."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mia_engine.figures import style
from mia_engine.figures.curves import ROUGH_ALARMS

_INK, _GRID, _PAPER = "#3b4054", "#e6e8ef", "#5c7cc9"
_DASHES = {"solid": "-", "dot": ":", "dash": "--", "longdash": (0, (8, 2)), "dashdot": "-."}
_PANELS = {"tpr": "Members found (ROC)", "rta": "Members found, running average (RTA)"}


def curves_svg(curves: Mapping[str, dict[str, np.ndarray]], banded: str | None = None) -> str:
    """ROC and RTA on log-log axes, with the 95% band of the attack `banded`."""
    figure = Figure(figsize=(7.2, 3.3 + 0.17 * (len(curves) // 4)), layout="constrained")
    finest = min(curves.values(), key=lambda curve: curve["fpr"][1])
    lowest = finest["fpr"][1] / 1.5
    rough = min(1, ROUGH_ALARMS * finest["fpr"][1])
    for axes, (kind, title) in zip(figure.subplots(1, 2), _PANELS.items(), strict=True):
        _rate_axes(axes, title, lowest)
        axes.axvspan(lowest, rough, color=style.GREY, alpha=0.16, linewidth=0)
        for name, curve in curves.items():
            _curve(axes, name, curve, kind, lowest, banded=name == banded)
        chance = finest["rta_chance" if kind == "rta" else "fpr"]
        axes.plot(finest["fpr"][1:], chance[1:], "--", color=style.GREY, lw=1, label="Guessing")
    return _finished(figure)


def subsets_svg(table: pd.DataFrame, floor_band: Sequence[float] | None) -> str:
    figure = Figure(figsize=(7.2, 2.4), layout="constrained")
    axes, x = figure.subplots(), table["subset"].to_numpy()
    held, size = style.colour("ensemble"), 22 if len(table) <= 60 else 6
    if floor_band:
        axes.axhspan(
            floor_band[0], floor_band[2], color=_PAPER, alpha=0.14, lw=0, label="Noise floor"
        )
    axes.axhline(0.5, linestyle="--", color=style.GREY, lw=1, label="Guessing")
    axes.scatter(x - 0.12, table["paper"], size, _PAPER, marker="D", label="Paper’s protocol")
    axes.vlines(x + 0.12, table["low"], table["high"], color=held, alpha=0.5, lw=1)
    fills = np.where(table["leaks"], held, "#ffffff").tolist()
    axes.scatter(
        x + 0.12, table["held_out"], size, fills, edgecolors=held, label="Held out (filled: leaks)"
    )
    axes.set_ylim(min(0.3, table["low"].min() - 0.02), 1.02)
    axes.set_xticks(x[:: 1 + len(x) // 20])
    _plain(axes, "AUC of each subset", "Subset")
    return _finished(figure)


def _curve(
    axes: Axes, name: str, curve: dict[str, np.ndarray], kind: str, lowest: float, *, banded: bool
) -> None:
    # Zero has no place on a log axis, so it goes just off the edge.
    x, line = np.maximum(curve["fpr"], lowest), style.line(name)
    y, low, high = (np.maximum(curve[kind + end], lowest / 2) for end in ("", "_low", "_high"))
    if banded:
        axes.fill_between(
            x,
            low,
            high,
            where=x >= ROUGH_ALARMS * curve["fpr"][1],
            step="post" if kind == "tpr" else None,
            color=line["color"],
            alpha=0.17,
            lw=0,
        )
    axes.plot(
        x,
        y,
        color=line["color"],
        linestyle=_DASHES[line["dash"]],
        drawstyle="steps-post" if kind == "tpr" else "default",
        lw=1.5,
        label=style.attack_title(name),
    )


def _rate_axes(axes: Axes, title: str, lowest: float) -> None:
    axes.set(xscale="log", yscale="log", xlim=(lowest, 1), ylim=(lowest, 1.1))
    ticks = 10.0 ** np.arange(np.ceil(np.log10(lowest)), 1)
    labels = [f"{100 * tick:.8f}".rstrip("0").rstrip(".") + "%" for tick in ticks]
    axes.set_xticks(ticks, labels, parse_math=False)
    axes.set_yticks(ticks, labels, parse_math=False)
    axes.minorticks_off()
    _plain(axes, title, "Non-members wrongly accused (false alarms)")


def _plain(axes: Axes, title: str, x_title: str) -> None:
    axes.set_title(title, loc="left", color=_INK, fontsize=9, weight="bold", parse_math=False)
    axes.set_xlabel(x_title, color=_INK, fontsize=8, parse_math=False)
    axes.tick_params(length=0, labelsize=7.5, labelcolor=_INK, pad=4)
    axes.grid(color=_GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[:].set_color(_GRID)


def _finished(figure: Figure) -> str:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    legend = figure.legend(
        handles, labels, loc="outside lower center", ncols=4, frameon=False, fontsize=8
    )
    for text in legend.get_texts():
        text.set(parse_math=False, color=_INK)
    out = io.StringIO()
    figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = out.getvalue()
    return svg[svg.index("<svg") :]
