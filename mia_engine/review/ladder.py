"""The ladder of access: how many members an attacker finds with each thing that they are given."""

from dataclasses import dataclass

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.review.attackers import is_true_recipe
from mia_engine.review.figures import Counted
from mia_engine.review.file import is_wholly_read
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate

RUNGS = (Knowledge.LABELS, Knowledge.ANSWERS, Knowledge.EXAMPLES, Knowledge.RECIPE, Knowledge.FILE)


@dataclass(frozen=True)
class Rung:
    """The best `attack` at this level or below it, if any at this level was measured.

    It is `weak` where only attacks ran that are known to find far less than the best at this level.
    """

    knows: Knowledge
    attack: str | None = None
    found: Estimate | None = None
    weak: bool = False


def level_of(result: Result, name: str) -> Knowledge:
    """What the attacker had in this run. Shadows by a guess need only similar data."""
    knows = ATTACKS[name].knows
    if knows is Knowledge.ANSWERS and result.facts.labels_only:
        knows = Knowledge.LABELS
    if knows in (Knowledge.FILE, Knowledge.INSIDE) or not result.spec.on_shadows(name):
        return knows
    told = knows is not Knowledge.EXAMPLES and is_true_recipe(result)
    return Knowledge.RECIPE if told else Knowledge.EXAMPLES


def ladder_rate(result: Result) -> float:
    """The rate of false alarms at which the ladder is read: 1%, unless records are too few."""
    return 0.01 if Counted.every_attack(result, 0.01).records else 0.1


def ladder(result: Result) -> list[Rung]:
    found = Counted.every_attack(result, ladder_rate(result)).records
    rungs, open_to_them = [], list[str]()
    for knows in RUNGS:
        own = [name for name in found if level_of(result, name) is knows]
        open_to_them += own
        if not own:
            rungs.append(Rung(knows))
            continue
        best = max(open_to_them, key=lambda name: (found[name].value, result.working[name].auc))
        rungs.append(Rung(knows, best, found[best], _is_weak(result, knows, own)))
    return rungs


def _is_weak(result: Result, knows: Knowledge, names: list[str]) -> bool:
    of_labels = [name for name in names if ATTACKS[name].knows is Knowledge.LABELS]
    if knows is Knowledge.LABELS:
        return not any(ATTACKS[name].leads for name in of_labels)
    if knows is Knowledge.FILE:
        return EQUATIONS.name not in names and not is_wholly_read(result)
    # Where the scores are there to be read, an attack that ignores them falls short.
    short = [] if result.facts.labels_only else of_labels
    strong = [name for name in names if name not in short and result.spec.on_shadows(name)]
    strong += [name for name in names if ATTACKS[name].leads and ATTACKS[name].knows is knows]
    return knows in (Knowledge.EXAMPLES, Knowledge.RECIPE) and not strong
