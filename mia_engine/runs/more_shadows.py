"""The same audit with more shadows. It is a new run, since a finished one never changes."""

import hashlib

from mia_engine.core.errors import InputError
from mia_engine.models.capability import Capability
from mia_engine.review.attackers import shadow_attack_to_add
from mia_engine.review.own_bound import how_to_get_shadows
from mia_engine.review.result import Result
from mia_engine.review.result.own_risk import FEWEST_FOR_OWN_RISK
from mia_engine.runs.family import MORE_SHADOWS
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.shadows.settings import MOST_SHADOWS
from mia_engine.spec.drafts import merged
from mia_engine.spec.presets import more_attacks
from mia_engine.spec.spec import Spec


def with_more_shadows(spec: Spec, result: Result, count: int) -> Spec:
    """The run's spec with `count` shadows, and an attack that trains them if it has none."""
    used = result.own_risk.shadows if result.own_risk else 0
    fewest = max(FEWEST_FOR_OWN_RISK, used + 2)
    if not fewest <= count <= MOST_SHADOWS or count % 2:
        has = f"Run {result.run} has {used} shadows. " if used else ""
        raise InputError(
            f"{has}Ask for an even number of shadows, from {fewest} to {MOST_SHADOWS}."
        )
    if spec.data.shadows:
        raise InputError(f"This run's shadows are your own. {how_to_get_shadows(result)}")
    draft = merged(spec.to_draft(), {"shadows": {"count": count, "stop_early": False}})
    if not any(Capability.SHADOWS in spec.needs(name) for name in result.working):
        if not (name := shadow_attack_to_add(result, "any")):
            raise InputError(
                "No shadow model can be trained for this run. Audit it again with the model's "
                "recipe, or with the outputs of your own shadows."
            )
        draft |= more_attacks(spec, [name])
    return Spec.from_draft(draft)


def launch_more_shadows(runs: Runs, run: str, count: int, workers: int | None = None) -> str:
    """Queue it, unless that was done before, and return its ID.

    The cache serves the first shadows, and attacks that need none are taken from this run.
    """
    folder, state = runs.folder(run), runs.get(run).state
    if state != State.FINISHED:
        raise InputError(f"Run {run} has not finished: it is {state}. See it through first.")
    spec = with_more_shadows(folder.spec(), folder.result(), count)
    new = f"{run[:8]}-{hashlib.sha256(f'{run} {count}'.encode()).hexdigest()[:8]}"
    columns = {"batch": MORE_SHADOWS + run, "note": f"{count} shadows"}
    runs.launch(spec, run_id=new, workers=workers, reusing=run, scheduler=None, **columns)
    runs.resume(new)
    runs.hand_on(run, new)
    return new
