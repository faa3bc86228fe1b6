"""The leak against the usefulness of a synthetic table, at each step of its trail."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mia_engine.core.wording import percent
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.naming import changes_between, phrase
from mia_engine.review.assessment import Assessment
from mia_engine.runs.choices import rate_for
from mia_engine.spec.keys import settings_in

TITLE = "Leak against usefulness"
# The axis spans at least this much, so that a small change in likeness looks small.
_LEAST_SPAN = 0.05
# The room that a label takes, as a share of each axis.
_WIDE, _HIGH = 0.2, 0.06
_REAL = {"text": "fresh real rows", "textposition": "middle", "yanchor": "bottom"}


def trail_chart(steps: Sequence[Assessment], now: Assessment) -> Chart | None:
    """A point for each of the `steps` that has both figures. That of `now` stands out."""
    steps = [one for one in steps if one.result.fidelity and one.result.working and one.is_reliable]
    rate = rate_for(now.review, *(one.result for one in steps))
    data = pd.DataFrame(
        [
            (name, one.result.run, one.result.facts.test_score, *figure.estimate)
            for one, name in zip(steps, _names(steps), strict=True)
            if (figure := one.counted.at(rate).strongest())
        ],
        columns=["step", "run", "likeness", "found", "low", "high"],
    )
    if data.empty:
        return None
    measured = now.result.fidelity or steps[-1].result.fidelity
    assert measured is not None
    is_now, real = data["run"] == now.result.run, measured.real_pairs
    low, high = min(real, data["likeness"].min()), max(real, data["likeness"].max())
    room = max(0.1 * (high - low), (_LEAST_SPAN - high + low) / 2)
    top = float(np.clip(1.15 * data["high"].max(), 0.1, 1))
    points = {
        "x": data["likeness"],
        "y": data["found"],
        "mode": "markers+text",
        "marker": {
            "color": np.where(is_now, style.ACCENT, style.GREY),
            "size": np.where(is_now, 15, 9),
            "opacity": 1,
        },
        "text": _labels(data, is_now, high - low + 2 * room, top),
        "textposition": np.where(data["likeness"] > (low + high) / 2, "top left", "top right"),
        "cliponaxis": False,
        "error_y": style.error_bars(data["found"], data[["low", "high"]], style.GREY),
        "hovertext": [style.text(one) for one in data["step"]],
        "hovertemplate": "%{hovertext}: %{y:.1%} found, likeness %{x:.1%}<extra></extra>",
    }
    figure = style.figure(
        [points],
        xaxis=style.share_axis(
            "Likeness of pairs of columns", max(0, low - room), min(1, high + room)
        ),
        yaxis=style.share_axis(f"Members found at {percent(rate)} false alarms", 0, top),
        shapes=[style.upright(real, style.GREY, dash="dash", width=1.3) | {"label": _REAL}],
    )
    how = "Low and to the right is best: useful, and leaking little. Bars are 95% intervals."
    return Chart(TITLE, figure, how, data)


def _labels(data: pd.DataFrame, is_now: pd.Series, width: float, height: float) -> list[str]:
    """Each step's name, unless it would cover another. The open step has the first claim."""
    labels, taken = [""] * len(data), list[tuple[float, float]]()
    for at in np.argsort(~is_now.to_numpy(), kind="stable"):
        x, y = data["likeness"][at] / width, data["found"][at] / height
        if all(abs(x - left) > _WIDE or abs(y - low) > _HIGH for left, low in taken):
            labels[at] = style.text(data["step"][at])
            taken.append((x, y))
    return labels


def _names(steps: Sequence[Assessment]) -> list[str]:
    """Each by the settings in which the steps differ, and by its generator's slider."""
    specs = [one.result.spec for one in steps]
    moved = {now.key for spec in specs for _, now in changes_between(specs[0], spec)}
    return [
        ", ".join(
            phrase(one)
            for one in settings_in(spec)
            if one.key in moved or (one.section == "generator" and one.knob.main)
        )
        or ("The stand-in" if spec.data.resplit else "This table")
        for spec in specs
    ]
