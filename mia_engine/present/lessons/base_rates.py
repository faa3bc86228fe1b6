"""Precision by counting heads: who is accused, among a thousand suspects."""

import numpy as np

from mia_engine.core.wording import percent
from mia_engine.metrics.threshold import Accusations
from mia_engine.present.figures import style
from mia_engine.present.lessons.view import View, figure

_ROWS, _COLUMNS = 25, 40
SUSPECTS = _ROWS * _COLUMNS
_GROUPS = {
    "Members caught": style.MEMBER,
    "Wrongly accused": style.NON_MEMBER,
    "Members missed": style.faded(style.MEMBER, 0.3),
    "Rightly left alone": style.faded(style.GREY, 0.2),
}


def measure(prior: float, tpr: float, fpr: float) -> Accusations:
    """The expected counts, in whole people."""
    members = round(prior * SUSPECTS)
    others = SUSPECTS - members
    return Accusations(round(tpr * members), members, round(fpr * others), others)


def view(prior: float, tpr: float, fpr: float) -> View:
    made = measure(prior, tpr, fpr)
    accused = made.caught + made.wrongly_accused
    counts = [
        made.caught,
        made.wrongly_accused,
        made.members - made.caught,
        made.non_members - made.wrongly_accused,
    ]
    crowd = {
        "type": "heatmap",
        "z": np.repeat(np.arange(4, dtype=np.int8), counts).reshape(_ROWS, _COLUMNS),
        "zmin": 0,
        "zmax": 3,
        "colorscale": [[at / 3, colour] for at, colour in enumerate(_GROUPS.values())],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
    }
    # A heatmap has no legend of its own.
    legend = [
        style.dots([None], [None], f"{name}: {count}", colour, 12, marker={"symbol": "square"})
        for (name, colour), count in zip(_GROUPS.items(), counts, strict=True)
    ]
    return View(
        figure([crowd, *legend], {"visible": False}, {"visible": False, "autorange": "reversed"}),
        {"group": list(_GROUPS), "people": counts},
        {
            "suspects": f"{SUSPECTS:,}",
            "prior": percent(prior),
            "tpr": percent(tpr),
            "fpr": percent(fpr),
            "members": str(made.members),
            "others": str(made.non_members),
            "caught": str(made.caught),
            "wrong": str(made.wrongly_accused),
            "accused": str(accused),
            "precision": percent(made.caught / accused),
        },
    )
