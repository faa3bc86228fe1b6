"""Attacks that ran in a weaker form than they might have, which flatters the model."""

from typing import get_args

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.review.figures import Counted
from mia_engine.review.findings import Finding
from mia_engine.review.result import Strength
from mia_engine.review.synthetic import GIVE_GENERATE, strength_of_shadows
from mia_engine.spec.sections import ToleranceSettings


def stopped_early(counted: Counted, limit: ToleranceSettings) -> Finding:
    """Say that some shadows were not trained. That is slight if no pass could rest on it."""
    result = counted.result
    is_beyond = limit.tpr and any(one.low > limit.tpr for one in counted.records.values())
    return Finding(
        "stopped-early",
        f"Training stopped at {result.shadows_stopped_at} of {result.spec.shadows.count} shadow "
        "models, as the model was surely beyond the tolerance set at launch. More may find more.",
        "To train every shadow model, audit it again with “Stop once beyond the tolerance” off "
        "(shadows.stop_early=false).",
        slight=bool(is_beyond) or not limit.is_set,
        attacks=tuple(filter(result.spec.on_shadows, result.spec.attacks)),
    )


def handicaps(which: str, one: Counted, other: Counted) -> dict[str, str]:
    """The shared attacks that were weaker in `one`, which is "old" or "new", and why."""
    own, rival, found = one.result, other.result, {}
    stopped, theirs = own.shadows_stopped_at, rival.shadows_stopped_at or rival.spec.shadows.count
    for name in (name for name in one.working if name in other.working):
        if stopped and stopped < theirs and own.spec.on_shadows(name):
            found[name] = (
                f"The {which} run stopped at {stopped} shadow models, and the other had {theirs}. "
                f"Audit the {which} version again, with shadows.stop_early=false."
            )
        elif rival.working[name].used_the_others and not own.working[name].used_the_others:
            found[name] = (
                f"In the {which} run, {ATTACKS[name].title} did not use the other records’ "
                f"answers. Audit the {which} version again, with the same attacks and columns."
            )
        elif own.spec.on_shadows(name) and _has_poorer_shadow_tables(one, other, name):
            found[name] = (
                f"The {which} run’s shadow tables are less like its table, and in the other run "
                f"they mattered. {GIVE_GENERATE}, for both."
            )
    return found


def _has_poorer_shadow_tables(one: Counted, other: Counted, name: str) -> bool:
    """Whether the other's are closer to the truth, and let this attack clearly beat the rest."""
    if not (one.result.synthetic and name in other.records):
        return False
    own, rival = (get_args(Strength).index(strength_of_shadows(it.result)) for it in (one, other))
    rest = [found.value for at, found in other.records.items() if at != name]
    return own < rival and other.records[name].low > max(rest, default=other.fpr)
