"""The warnings about a split that we did not draw."""

from collections.abc import Iterator, Mapping

from mia_engine.core.wording import some_names
from mia_engine.review.checks import warning
from mia_engine.review.result import Caution
from mia_engine.review.result.attacks import Baseline
from mia_engine.review.result.drift import Drift

_ADD_COLUMNS = "Add the columns that the model was given, so that the two groups can be compared."
_DRAWN = {
    "random": "The verdict rests on your word that they were drawn at random.",
    "by-time": "They were split by time, and any change over time can pass for a leak.",
    "other": "Any difference between them can pass for a leak.",
    "unknown": "Any difference between them can pass for a leak.",
}


def split_warnings(
    drift: Drift, baselines: Mapping[str, Baseline], thing: str = "model"
) -> Iterator[Caution]:
    """`thing` is what is audited: a model, or a table."""
    if columns := drift.split_columns:
        yield warning(
            "distribution-shift",
            f"Membership can be read from {'any of ' * (len(columns) > 1)}{some_names(columns)} "
            "alone, so no member has a non-member like it.",
            f"If that only records the split, as a month or a batch does, and the {thing} did not "
            f"use it, set it aside (data.ignore={','.join(columns)}).",
        )
    elif any(one.fired for one in baselines.values()):
        columns = baselines["records"].columns
        named = f" They differ in {some_names(columns)}." if columns else ""
        yield warning(
            "distribution-shift",
            f"Members and non-members can be told apart without the {thing}.{named} An attack "
            "can mistake such a difference for a leak, or it can hide one.",
            "Draw both groups at random from one pool, or audit matched groups (data.match)."
            + (f" Remove any column that came from the {thing} or the split." if columns else ""),
        )
    if not drift.checked:
        unknown = " If you drew them at random, say so (data.drawn=random)."
        yield warning(
            "unchecked-split",
            "The records have no columns that describe them, so nothing checked that members and "
            f"non-members are alike. {_DRAWN[drift.drawn]}",
            _ADD_COLUMNS + (unknown if drift.drawn == "unknown" else ""),
        )
