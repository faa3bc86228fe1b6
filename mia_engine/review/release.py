"""The standing against a tolerance, for the way in which the model will be released."""

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.review.result import Attacker, Result, ToleranceFinding
from mia_engine.review.tolerance import judge_tolerance, standing


def as_released(result: Result, release: str) -> Result:
    """The result without the attacks that need a file which nobody will be given."""
    if release not in ("internal", "served"):
        return result
    kept = {
        name: one
        for name, one in result.attacks.items()
        if ATTACKS[name].knows is not Knowledge.FILE
    }
    if len(kept) == len(result.attacks):
        return result
    names = [one for one in result.spec.attacks if one in kept or one in result.pending]
    return result.replace(attacks=kept, spec=result.draft | {"attacks": names}, tolerance=None)


def attacker_for(attacker: Attacker, release: str) -> Attacker:
    """Whoever has a model's file can read its recipe."""
    return "recipe" if release == "published" else attacker


def standing_for(
    result: Result, tpr: float, fpr: float, attacker: Attacker, release: str
) -> ToleranceFinding:
    attacker, counted = attacker_for(attacker, release), as_released(result, release)
    if counted is not result:
        found = judge_tolerance(counted, tpr, fpr, attacker)
        note = "Attacks that need the model’s file are not counted, since it is not released."
        return found.replace(summary=f"{found.summary} {note}")
    found = standing(result, tpr, fpr, attacker)
    if release == "published" and result.target and result.target.stores_rows:
        summary = "The model’s file holds training rows outright, and would be published."
        return found.replace(standing="beyond", summary=summary, records_needed=None, group=None)
    return found
