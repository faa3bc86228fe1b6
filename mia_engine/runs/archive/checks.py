"""Whether an archive's parts agree with each other, and can be shown."""

from typing import Any

import numpy as np

from mia_engine.review.side_tables import side_tables
from mia_engine.review.tables import attack_rows, ensemble_sentence, target_facts, working
from mia_engine.review.verdict import verdict
from mia_engine.runs.archive.layout import SHADOW_ARRAYS
from mia_engine.runs.archive.unpacking import require
from mia_engine.spec import Spec

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]

_RATES = ("fpr", "tpr", "tpr_low", "tpr_high", "rta", "rta_low", "rta_high", "rta_chance")
_MOST_POINTS = 1000


def check_result(result: Json, spec: Spec) -> None:
    worked, said = working(result), result["verdict"]
    require(set(result["attacks"]) == set(spec.attacks), "its result is not of its spec's attacks")
    require(
        not worked or result.get("groups", {}).get("attack") in worked, "its groups are missing"
    )
    due = verdict(
        result["attacks"],
        result.get("baselines", {}),
        result["warnings"],
        non_members=result["target"]["non_members"],
        own_split=spec.data.own_split,
    )
    require(
        (said["level"], said["attack"]) == (due["level"], due["attack"]),
        "its verdict does not follow from its figures",
    )
    # Making the pages' tables and plots once is the surest test of the parts that few runs have.
    for table in (target_facts, attack_rows, side_tables):
        table(result)
    if "ensemble" in worked:
        ensemble_sentence(worked["ensemble"])
    if "transfer" in result:
        from mia_engine.figures.curves import transfer_chart

        transfer_chart(result["transfer"])


def check_records(records: Arrays, target: Json) -> None:
    size = target["members"] + target["non_members"]
    numbers = target["task"] == "regression"
    require(
        set(records) == {"row", "member", "label", "classes", "image"}
        and _is(records["row"], "iu", (size,))
        and _is(records["member"], "b", (size,))
        and _is(records["label"], "iuf" if numbers else "iu", (size,))
        and _is(records["classes"], "U", (records["classes"].size,))
        and (_is(records["image"], "i", (0,)) or _is(records["image"], "i", (4,)))
        and 0 < records["member"].sum() == target["members"] < size,
        "its records do not match its result",
    )
    labels, classes = records["label"], max(1, len(records["classes"]))
    require(numbers or 0 <= labels.min() <= labels.max() < classes, "its classes are damaged")


def check_attack_arrays(name: str, arrays: Arrays, size: int) -> None:
    if name.endswith("scores.npz"):
        half = arrays.get("half", np.arange(size) % 2)
        fits = (
            set(arrays) - {"half"} == {"scores"}
            and _is(arrays["scores"], "fiu", (size,))
            and _is(half, "biu", (size,))
            and set(np.unique(half).tolist()) == {0, 1}
        )
    elif name.endswith("curves.npz"):
        fits = (
            set(arrays) == {"false_alarms", *_RATES}
            and 2 <= (points := arrays["fpr"].size) <= _MOST_POINTS
            and all(_is(one, "fi", (points,)) for one in arrays.values())
            and all(np.abs(arrays[key] - 0.5).max() <= 0.5 + 1e-6 for key in _RATES)
            and arrays["fpr"][0] == 0
            and np.diff(arrays["fpr"]).min() > 1e-12
        )
    else:
        fits = (
            set(arrays) == set(SHADOW_ARRAYS)
            and (shadows := arrays["shadow_phi"].size // size) > 0
            and _is(arrays["target_phi"], "f", (size,))
            and _is(arrays["shadow_phi"], "f", (shadows, size))
            and _is(arrays["shadow_member"], "b", (shadows, size))
        )
    require(fits, f"{name} does not match its records")


def check_subsets(details: Json, spec: Spec, size: int) -> None:
    from mia_engine.figures import subsets

    table, cell = subsets.pair_table(details), details["experiments"][0]
    counts = [details[key] for key in ("done", "planned", "fits", "skipped")]
    require(
        all(type(count) is int for count in counts)
        and all(
            pair["records"] and all(type(at) is int and 0 <= at < size for at in pair["records"])
            for pair in details["pairs"]
        ),
        "its subsets do not match its records",
    )
    subsets.per_subset(table, cell["band"])
    subsets.wins(table, list(spec.attacks["ensemble"].classifiers))
    subsets.instances(cell)
    for metric in ("auc", "accuracy", "tpr"):
        subsets.single_against_many(details["experiments"], metric, "")
    if details["groups"]:
        subsets.per_group(details["groups"])


def _is(array: np.ndarray, kinds: str, shape: tuple[int, ...]) -> bool:
    return (
        array.dtype.kind in kinds
        and array.dtype.isnative
        and array.shape == shape
        and (array.dtype.kind != "f" or bool(np.isfinite(array).all()))
    )
