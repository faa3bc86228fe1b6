"""ROC and RTA curves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.review.result.studies import Transfer

ROUGH_ALARMS = 3.999
# The opacity of what is left from an earlier step.
PALE = 0.35
# It stands in the corner under the diagonal, where no curve goes.
_ON_THE_STRIP = {
    "text": "Grey strip: too few<br>non-members",
    **{"xref": "paper", "x": 1, "xanchor": "right", "align": "right"},
    **{"yref": "paper", "y": 0, "yanchor": "bottom"},
    "font": {"size": 11},
    "showarrow": False,
}
_WORDS = {
    "tpr": (
        "ROC curve",
        "Members caught (TPR)",
        "Above the dashed line is a leak. The left side matters most: there, an accusation is "
        "rarely wrong.",
    ),
    "rta": (
        "Running TPR average (RTA)",
        "Mean members caught (RTA)",
        "The ROC curve averaged from the left, which steadies it where few records decide.",
    ),
}


@dataclass(frozen=True)
class Series:
    """One line. `curve` has `fpr`, and `tpr` or `rta` with its `_low` and `_high`."""

    key: str
    name: str
    line: dict[str, Any]
    curve: dict[str, np.ndarray]


def of_attack(attack: str, curve: dict[str, np.ndarray]) -> Series:
    return Series(attack, style.attack_title(attack), style.line(attack), curve)


def ghost(attack: str, curve: dict[str, np.ndarray]) -> Series:
    """An attack's curve from before the last move."""
    line = {"color": style.faded(style.GREY, 0.55), "dash": "solid", "width": 5}
    return Series("before", f"{style.attack_title(attack)}, before", line, curve)


def awaited(attack: str, curve: dict[str, np.ndarray]) -> Series:
    """An attack's earlier curve, which stands in for the one that is being measured."""
    line = style.line(attack) | {"color": style.faded(style.colour(attack), PALE)}
    return Series("awaited", f"{style.attack_title(attack)}, earlier step", line, curve)


def on_ties(series: Sequence[Series]) -> str:
    if not any("tpr_by_lot" in one.curve for one in series):
        return ""
    return " Across a tie, the attacker draws lots, which the tables leave out."


def rate_chart(
    kind: Literal["tpr", "rta"], series: Sequence[Series], *, log: bool, banded: Collection[str]
) -> Chart:
    """Plot ROC or RTA curves, with the rates that the sample cannot resolve shaded."""
    title, y_title, how_to_read = _WORDS[kind]
    finest = min((one.curve for one in series), key=lambda curve: curve["fpr"][curve["fpr"] > 0][0])
    resolved = finest["fpr"][finest["fpr"] > 0][0]
    lowest = resolved / 1.5 if log else None

    def placed(values: np.ndarray, floor: float) -> np.ndarray:
        """Zero has no place on a log axis, so it goes just off the edge."""
        return np.maximum(values, lowest * floor if lowest else 0).astype(np.float32)

    chance = finest["rta_chance"] if kind == "rta" else finest["fpr"]
    traces = [style.guide(placed(finest["fpr"], 1), placed(chance, 1))]
    for one in series:
        x, curve = placed(one.curve["fpr"], 1), one.curve
        is_tied = f"{kind}_by_lot" in curve
        y = curve[f"{kind}_by_lot" if is_tied else kind]
        if one.key in banded and not is_tied:
            # Under a few false alarms the lower bound is 0, and a band would only flood the plot.
            firm = curve["fpr"] >= (ROUGH_ALARMS * resolved if log else 0)
            low, high = (placed(curve[f"{kind}_{end}"][firm], 0.5) for end in ("low", "high"))
            traces.append(style.band(x[firm], low, high, one.line["color"], legendgroup=one.key))
        traces.append(
            {
                "x": x,
                "y": placed(y, 0.5),
                "customdata": np.column_stack([y, curve["fpr"]]).astype(np.float32),
                "mode": "lines",
                "name": style.text(one.name),
                "legendgroup": one.key,
                "line": one.line | {"shape": "hv" if kind == "tpr" and not is_tied else "linear"},
                "hovertemplate": "%{customdata[0]:.1%} at an FPR of %{customdata[1]:.2%}",
            }
        )
    grey = style.faded(style.GREY, 0.13)
    figure = style.figure(
        traces[1:] + traces[:1],
        height=380,
        xaxis=style.rate_axis("Non-members wrongly accused (FPR)", lowest),
        yaxis=style.rate_axis(y_title, lowest),
        shapes=[style.shade(lowest or 0, ROUGH_ALARMS * resolved, grey)],
        annotations=[_ON_THE_STRIP] if log else [],
    )
    columns = ["fpr", kind, f"{kind}_low", f"{kind}_high"]
    names = np.repeat([one.name for one in series], [len(one.curve["fpr"]) for one in series])
    values = {name: np.concatenate([one.curve[name] for one in series]) for name in columns}
    data = pd.DataFrame({"curve": names} | values)
    return Chart(title, figure, how_to_read + (on_ties(series) if kind == "tpr" else ""), data)


def transfer_chart(study: Transfer) -> Chart:
    """Plot each attack's RTA on newly trained models (Ali et al., Figures 8 and 9)."""
    shared = {"fpr": study.fpr, "rta_chance": study.chance}
    series = []
    for name, one in study.attacks.items():
        curve = shared | {"rta": one.mean, "rta_low": one.low, "rta_high": one.high}
        series.append(of_attack(name, {key: np.array(values) for key, values in curve.items()}))
    private = f", trained with DP-SGD at ε = {study.epsilon:.2f}" if study.epsilon else ""
    return replace(
        rate_chart("rta", series, log=True, banded=study.attacks),
        title="Transfer to new models",
        how_to_read=f"The mean over {study.models} new models{private}, which score "
        f"{study.test_score:.1%} on non-members. Bands span the models.",
    )
