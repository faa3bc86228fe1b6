"""How a generative model's memory grows: with repeats, and with epochs."""

import numpy as np
import pandas as pd

from mia_engine.data.canaries import MOST_BITS
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.recitation import HOW_CANARIES_WORK, times_planted
from mia_engine.review.result.recitation import CanaryRow, Epoch

_DOTTED = "lines+markers"


def exposure_chart(rows: list[CanaryRow]) -> Chart:
    data = pd.DataFrame(
        [(one.repeats, bits) for one in rows for bits in one.each], columns=["repeats", "exposure"]
    )
    places = list(range(len(rows)))
    spread = np.concatenate(
        [at + np.linspace(-0.16, 0.16, len(one.each) + 2)[1:-1] for at, one in enumerate(rows)]
    )
    means = style.curve(places, [one.exposure for one in rows], "Mean", style.ACCENT, mode=_DOTTED)
    figure = style.figure(
        [style.dots(spread, data["exposure"], "One canary", style.MEMBER, 7), means],
        height=340,
        xaxis=style.axis(
            "Planted",
            range=[-0.4, len(rows) - 0.6],
            tickvals=places,
            ticktext=[times_planted(one.repeats) for one in rows],
        ),
        yaxis=style.axis("Exposure, in bits", range=[-0.4, MOST_BITS + 0.4]),
    )
    return Chart("Exposure against repeats", figure, HOW_CANARIES_WORK, data)


def epoch_charts(points: list[Epoch]) -> tuple[Chart, Chart]:
    """Leakage, and the perplexity that it buys."""
    data = pd.DataFrame([one.to_json() for one in points])
    intervals, x = data.pop("auc_interval").tolist(), data["epoch"]
    ends = [-0.04 * x.max(), 1.04 * x.max()]
    epochs = style.axis("Epochs", range=ends, tickvals=list(x), ticktext=list(map(str, x)))

    def line(column: str, name: str, colour: str) -> style.Trace:
        return style.curve(x, data[column], name, colour, mode=_DOTTED)

    bars = {"error_y": style.error_bars(data["auc"], intervals, style.ACCENT)}
    leakage = style.figure(
        [line("auc", "Against the base model", style.ACCENT) | bars, style.guide(ends, [0.5, 0.5])],
        height=340,
        xaxis=epochs,
        yaxis=style.axis("AUC", range=[min(0.45, np.min(intervals) - 0.02), 1.02]),
    )
    perplexity = style.figure(
        [
            line("train_perplexity", "Members", style.MEMBER),
            line("test_perplexity", "Non-members", style.NON_MEMBER),
        ],
        height=340,
        xaxis=epochs,
        yaxis=style.axis("Perplexity", range=[0, 1.06 * data.filter(like="perp").max(axis=None)]),
    )
    how = (
        f"The model as this one tuning went on, read on {points[0].texts:,} texts with one simple "
        "attack. To compare shorter tunings in full, try the defences."
    )
    worth = "Lower is better. Once the non-members' line stops falling, more epochs only memorise."
    return (
        Chart("Leakage against epochs", leakage, how, data),
        Chart("Perplexity against epochs", perplexity, worth, data),
    )
