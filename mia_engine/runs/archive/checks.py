"""Whether an archive's parts agree with each other. Its verdict is never judged again."""

import re

import numpy as np

from mia_engine.review.own_aucs import Figures, OwnFigures
from mia_engine.review.people import WholePeople
from mia_engine.review.release import without_the_file
from mia_engine.review.result import Result, TargetFacts
from mia_engine.review.result.own_risk import Spread
from mia_engine.review.result.people import People
from mia_engine.review.result.subsets import Subsets
from mia_engine.runs.archive.layout import SHADOW_ARRAYS
from mia_engine.runs.archive.unpacking import require
from mia_engine.spec.spec import Spec

Arrays = dict[str, np.ndarray]

_RATES = ("fpr", "tpr", "tpr_low", "tpr_high", "rta", "rta_low", "rta_high", "rta_chance")
_MOST_POINTS = 1000
_MOST_WARNINGS = 50


def check_result(result: Result, spec: Spec) -> None:
    require(
        re.fullmatch(r"[0-9]{8}-[0-9a-f]{8}", result.run)
        and result.target
        and len(result.warnings) <= _MOST_WARNINGS,
        "its result is not one of ours",
    )
    require(set(result.attacks) == set(spec.attacks), "its result is not of its spec's attacks")
    of_a_table = (result.synthetic, result.copies, result.fidelity)
    require(
        all(bool(one) == spec.data.synthesises for one in of_a_table),
        "its result is not of its spec's subject",
    )
    if result.if_kept:
        check_result(without_the_file(result, result.if_kept), spec)
    require(result.groups or not result.working, "its groups are missing")
    named = [one.attack for one in (result.verdict, result.groups, *result.indicators) if one]
    named += result.transfer.attacks if result.transfer else []
    named += result.people.attacks if result.people else []
    require(
        not result.verdict.of_people
        or (result.people and result.verdict.attack in result.people.attacks),
        "it quotes people who have no figures",
    )
    require(set(named) - {None} <= set(result.working), "it quotes an attack that has no figures")
    stored, asked = result.tolerance, spec.tolerance
    require(
        not stored
        or (stored.tpr, stored.fpr, stored.attacker) == (asked.tpr, asked.fpr, asked.attacker),
        "its tolerance is not its spec's",
    )


def check_records(records: Arrays, target: TargetFacts) -> None:
    size, coded = target.records, target.task == "classification"
    classes = records.get("classes", np.array([], dtype=str))
    require(
        set(records) - {"classes", "person"} == {"row", "member", "label", "image"}
        and _is(records["row"], "iu", (size,))
        and _is(records["member"], "b", (size,))
        and _is(records["label"], "iu" if coded else "iuf", (size,))
        and _is(classes, "U", (classes.size,))
        and (_is(records["image"], "i", (0,)) or _is(records["image"], "i", (4,)))
        and 0 < records["member"].sum() == target.members < size,
        "its records do not match its result",
    )
    labels, count = records["label"], max(1, len(classes))
    require(not coded or 0 <= labels.min() <= labels.max() < count, "its classes are damaged")
    person = records.get("person", np.arange(size))
    require(
        _is(person, "i", (size,)) and 0 <= person.min() <= person.max() < size,
        "its people are damaged",
    )


def check_people(records: Arrays, people: People | None) -> None:
    """Call this after `check_records`."""
    require(("person" in records) == (people is not None), "its people are missing")
    if people:
        whole = WholePeople.of(
            records["member"], np.unique(records["person"], return_inverse=True)[1]
        )
        counts = whole.member.sum(), (~whole.member).sum(), (~whole.kept).sum()
        require(
            counts == (people.members, people.non_members, people.on_both_sides),
            "its people do not match its result",
        )


def check_attack_arrays(name: str, arrays: Arrays, size: int, scored: int) -> None:
    """Of the `size` records, the attack has `scored` all, or a sample."""
    if name.endswith("scores.npz"):
        half = arrays.get("half", np.arange(size) % 2)
        fits = (
            set(arrays) - {"half"} == {"scores"}
            and _is(np.nan_to_num(arrays["scores"], posinf=np.inf, neginf=-np.inf), "fiu", (size,))
            and np.isfinite(arrays["scores"]).sum() == scored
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


def check_own_risk(arrays: Arrays, result: Result, records: Arrays) -> None:
    """Call this after `check_records`."""

    def fits(figures: Figures | None, spread: Spread | None, size: int) -> bool:
        if not (figures and spread):
            return not (figures or spread)
        if any(one.dtype != np.float32 or one.shape != (size,) for one in vars(figures).values()):
            return False
        own = figures.at(figures.worst_first())
        in_order = (own.low >= 0) & (own.low <= own.auc) & (own.auc <= own.high) & (own.high <= 1)
        return 0 < len(own.auc) == spread.count and bool(in_order.all())

    stored, found, size = OwnFigures.from_arrays(arrays), result.own_risk, result.facts.records
    require(
        found
        and set(arrays) == {"format", *stored.to_arrays()}
        and _is(arrays["format"], "i", ())
        and _is(stored.surprising, "b", (size,))
        and _is(stored.later_gap, "f", (size,))
        and fits(stored.records, found.records, size)
        and fits(stored.people, found.people, int(np.max(records.get("person", -1))) + 1),
        "its own risks do not match its records",
    )


def check_subsets(subsets: Subsets, size: int) -> None:
    require(
        subsets.experiments[0].paper
        and subsets.pairs
        and all(max(pair.records) < size for pair in subsets.pairs),
        "its subsets do not match its records",
    )


def _is(array: np.ndarray, kinds: str, shape: tuple[int, ...]) -> bool:
    return (
        array.dtype.kind in kinds
        and array.dtype.isnative
        and array.shape == shape
        and (array.dtype.kind != "f" or bool(np.isfinite(array).all()))
    )
