"""Reasons to doubt a result. Each warning has a stable code."""

from collections.abc import Iterator
from typing import Any

from mia_engine.data.records import Records
from mia_engine.metrics.intervals import difference_interval
from mia_engine.shadows.bank import Shadows

Json = dict[str, Any]

ENOUGH_RECORDS = 100
_SIZE_TOLERANCE = 0.1
_ACCURACY_TOLERANCE = 0.03

_SHIFTS = {
    "records": "can be told apart from the records alone",
    "difficulty": "differ in how hard they are to predict",
}


def _warning(code: str, message: str) -> Json:
    return {"code": code, "message": message}


def record_warnings(records: Records, baselines: dict[str, Json]) -> Iterator[Json]:
    members, others = int(records.member.sum()), int((~records.member).sum())
    twins = records.in_both
    if any(twins):
        yield _warning(
            "duplicates",
            f"{twins[1]:,} of the {others:,} non-members also occur among the members. The model "
            "has seen them, so they hide leakage. Remove them and audit again.",
        )
    if min(members - twins[0], others - twins[1]) < ENOUGH_RECORDS:
        yield _warning(
            "few-records",
            f"There are {members - twins[0]:,} members and {others - twins[1]:,} non-members"
            f"{' that occur in one group only' if any(twins) else ''}. "
            f"It takes at least {ENOUGH_RECORDS} of each to bound a leak.",
        )
    if fired := {name: one for name, one in baselines.items() if one["fired"]}:
        ways = " and ".join(
            f"{_SHIFTS[name]} (AUC {one['tests']['auc']['value']:.2f})"
            for name, one in fired.items()
        )
        yield _warning(
            "distribution-shift",
            f"Members and non-members {ways}, without asking the model. An attack can pick up "
            "that difference and mistake it for a leak. Draw both groups at random from one pool.",
        )


def shadow_warnings(shadows: Shadows, target: Json) -> Iterator[Json]:
    size, accuracy, tested = target["trained_on"], target["test_score"], target["non_members"]
    differences = []
    if abs(shadows.training_size - size) > _SIZE_TOLERANCE * size:
        differences.append(f"train on {shadows.training_size:,} records to its {size:,}")
    theirs = shadows.test_accuracy
    low, high = difference_interval(
        round(accuracy * tested), tested, round(theirs * tested), tested
    )
    if abs(accuracy - theirs) > _ACCURACY_TOLERANCE and not low <= 0 <= high:
        differences.append(f"score {theirs:.1%} on unseen records to its {accuracy:.1%}")
    if differences:
        yield _warning(
            "shadow-mismatch",
            f"The shadow models differ from the target: they {' and '.join(differences)}. "
            "The shadow attacks may understate the leak.",
        )
