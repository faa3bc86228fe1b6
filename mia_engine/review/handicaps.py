"""Where one of two runs ran the same attack in a weaker form, which flatters its model."""

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.review.figures import Counted
from mia_engine.review.result import Result


def handicaps(which: str, one: Counted, other: Counted) -> dict[str, str]:
    """The shared attacks that were weaker in `one`, which is "old" or "new", and why."""
    own, rival, found = one.result, other.result, {}
    stopped, theirs = own.shadows_stopped_at, rival.shadows_stopped_at or rival.spec.shadows.count
    for name in (name for name in one.working if name in other.working):
        if stopped and stopped < theirs and own.spec.on_shadows(name):
            found[name] = (
                f"The {which} run stopped at {stopped} shadow models, and the other had {theirs}. "
                f"Audit the {which} version again, with shadows.stop_early off."
            )
        elif _used_the_others(rival, name) and not _used_the_others(own, name):
            found[name] = (
                f"In the {which} run, {ATTACKS[name].title} did not use the other records’ "
                f"answers. Audit the {which} version again, with the same attacks and columns."
            )
    return found


def _used_the_others(result: Result, attack: str) -> bool:
    others = result.working[attack].others
    return bool(others and others.kernel)
