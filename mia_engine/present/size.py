"""How large a leak is, which sets the words and the colour of its answer. It decides no gate.

A leak is as large as the largest of its figures, for records, whole people or one group:

                                          moderate from   large from
    members found at 0.1% false alarms          1%            10%
    members found at 1% false alarms            5%            20%
    members found at 10% false alarms          20%            50%
    AUC                                        0.60           0.80

Recited texts, or a file that holds the training rows, make it large. Recited canaries, or copies
of some rows or of their values, make it moderate at least.

To call a leak faint reassures, so that takes more than small figures: no interval may reach a
large one, and no finding may hide more. Otherwise its size is unsettled.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from mia_engine.attacks.file_contents import FILE_CONTENTS
from mia_engine.review import canaries
from mia_engine.review.assessment import Assessment
from mia_engine.review.figures import Counted, figure_of_test
from mia_engine.review.findings import Out
from mia_engine.review.proof import Proof, tested_people
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.groups import Group, Picked


class Size(IntEnum):
    FAINT = 1
    UNSETTLED = 2
    MODERATE = 3
    LARGE = 4

    @property
    def word(self) -> str:
        return "Size not settled" if self is Size.UNSETTLED else self.name.capitalize()


class Scale(NamedTuple):
    """The values from which a figure is moderate, and large."""

    moderate: float
    large: float

    def size(self, figure: Estimate) -> Size:
        if figure.value >= self.large:
            return Size.LARGE
        if figure.value >= self.moderate:
            return Size.MODERATE
        return Size.UNSETTLED if figure.high >= self.large else Size.FAINT


AUC = Scale(0.6, 0.8)
# By the rate of false alarms.
FOUND = {0.001: Scale(0.01, 0.1), 0.01: Scale(0.05, 0.2), 0.1: Scale(0.2, 0.5)}
_USUAL_RATE = 0.01


def size_of(found: Assessment) -> Size | None:
    """The size of the leak, if the verdict is that there is one."""
    if found.level != "leak":
        return None
    result = found.counted.result
    sizes = [_of_the_whole(result), *_of_contents(found)]
    if group := most_exposed_group(found):
        sizes.append(_of_group(group[1]))
    if found.against(Out.NO_EVIDENCE) or _shows_only_in_a_group(result):
        sizes.append(Size.UNSETTLED)
    return max(sizes)


def most_exposed_group(found: Assessment) -> tuple[Group, Picked] | None:
    """The group that surely leaks the most, if its leak is of a larger size than the whole's."""
    result = found.counted.result
    if found.level != "leak" or not result.groups_can_be_judged:
        return None
    each = Counted.every_attack(result, _USUAL_RATE).groups_beyond(0)
    worst = next((one for one in each if not one[0].differs), None)
    return worst if worst and _of_group(worst[1]) > _of_the_whole(result) else None


def releases_its_rows(found: Assessment) -> bool:
    """Whether the model's file holds training rows outright, and is not said to be kept."""
    target = found.result.target
    return bool(target and target.stores_rows) and not found.review.keeps_the_file


def _of_the_whole(result: Result) -> Size:
    sizes = [AUC.size(figure_of_test(result, name, "auc")) for name in result.working]
    people = tested_people(result)
    for one in people.attacks.values() if people else ():
        sizes.append(AUC.size(Estimate(one.auc, *one.auc_interval)))
    for rate, scale in FOUND.items():
        counted = Counted.every_attack(result, rate)
        sizes += map(scale.size, counted.records.values())
        sizes += map(scale.size, counted.people.values() if people else ())
        if rate == _USUAL_RATE and not counted.records:
            sizes.append(Size.UNSETTLED)
    return max(sizes)


def _of_group(picked: Picked) -> Size:
    """By its lower bound, since the worst of many groups looks worse than it is."""
    return FOUND[_USUAL_RATE].size(Estimate(*[picked.at_least] * 3))


def _shows_only_in_a_group(result: Result) -> bool:
    proof = Proof(result)
    return not (proof.of_records or proof.of_people) and bool(proof.group)


def _of_contents(found: Assessment) -> Iterator[Size]:
    """What is given away word for word is worse than being recognised."""
    result = found.result
    if result.verdict.recited or releases_its_rows(found):
        yield Size.LARGE
    parts = result.file.parts if result.file and not found.review.keeps_the_file else []
    if (
        canaries.recited(result.canaries)
        or (result.copies and result.copies.beyond_chance)
        or any(one.members_copied for one in parts)
        or result.verdict.attack == FILE_CONTENTS.name
    ):
        yield Size.MODERATE
