"""A result as it bears on a release: without the attacks on the file, if nobody is given that."""

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.review.result import Attacker, IfKept, Result
from mia_engine.review.result.attacks import NotRun
from mia_engine.spec.review import Review

# Every attack that needs the file. Only some of them, `READ_THE_FILE`, read its parts.
ON_THE_FILE = frozenset(name for name, one in ATTACKS.items() if one.knows is Knowledge.FILE)
_NOT_COUNTED = "It is not counted, as the model’s file is not released."


def attacker_asked(review: Review, result: Result) -> Attacker:
    """Whom the review asks about. A table shows no recipe, whatever it says of the release."""
    return review.tolerance.attacker if result.spec.data.synthesises else review.attacker


def as_released(result: Result, review: Review) -> Result:
    """A run of an earlier release has one verdict only, and keeps it."""
    kept = result.if_kept
    return without_the_file(result, kept) if kept and review.keeps_the_file else result


def without_the_file(result: Result, kept: IfKept) -> Result:
    """The result as if the attacks on the file had been skipped, and `kept` had been found."""
    skipped = NotRun(status="skipped", reason=_NOT_COUNTED, gap=False)
    every = result.attacks | dict.fromkeys(ON_THE_FILE, skipped)
    attacks = {name: every[name] for name in result.spec.attacks if name in every}
    changes: dict[str, object] = {"attacks": attacks, "verdict": kept.verdict}
    if people := result.people:
        own = {name: one for name, one in people.attacks.items() if name not in ON_THE_FILE}
        changes["people"] = people.replace(attacks=own, verdict=kept.of_people)
    if ON_THE_FILE & result.working.keys():
        changes["groups"] = kept.groups
    return result.without("if_kept").replace(**changes)
