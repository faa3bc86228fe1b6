"""Where a slider's move leads, and which of those stops are worth computing ahead."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.data.download import find
from mia_engine.review.result import Result
from mia_engine.runs import trail
from mia_engine.runs.ahead.wishes import Wish
from mia_engine.runs.family import origin_of
from mia_engine.runs.folder import RunFolder, require_raw_data
from mia_engine.runs.line import State
from mia_engine.runs.store import Store
from mia_engine.spec.estimate import attack_step, rough_steps
from mia_engine.spec.keys import Setting, settings_in, with_settings
from mia_engine.spec.spec import Spec

# No stop is computed ahead that is estimated to take longer.
QUICK_SECONDS = 30
# An attack's own settings leave these steps to the cache, or to the earlier result.
_TRAINING = ("target", "shadows", "baselines", "copies", "fidelity", "risks")


@dataclass(frozen=True)
class Stop:
    """The `step` that a move of the slider `key` leads to, from the run of a `wish`."""

    step: str
    key: str
    spec: Spec
    seconds: float
    wish: Wish


def moved_spec(result: Result, changes: dict[str, Any]) -> Spec:
    """The spec that these changes of the sliders lead to, from a run with this result."""
    spec = result.spec
    if "shadows.count" in changes and result.shadows_stopped_at:
        changes = changes | {"shadows.stop_early": False}
    # A setting of the model that is no longer read goes back to its default, or it might forbid it.
    values = {key.removeprefix("model."): one for key, one in changes.items()}
    unread = {
        one.key: one.knob.default
        for one in settings_in(spec)
        if one.section == "model" and not one.knob.applies(vars(spec.model) | values)
    }
    return with_settings(spec, changes | unread)


def stops_for(store: Store, wish: Wish) -> list[Stop]:
    """The quick stops that no run has: the last moved slider's first, and then the cheapest."""
    run = store.get(wish.run)
    if run.state != State.FINISHED or run.scheduler:
        return []
    folder, origin = RunFolder(store.folder(run.id)), origin_of(run)
    result, at_origin = folder.result(), None
    require_raw_data(result.spec)
    if result.spec.dataset and not find(result.spec.dataset):
        return []
    if store.has(origin):
        at_origin = trail.step_id(origin, RunFolder(store.folder(origin)).spec())
    is_cached, stops = all(one.folder.exists() for one in folder.caches()), []
    for setting in (one for one in settings_in(result.spec) if one.key in wish.sliders):
        highest = wish.highest.get(setting.key)
        for value in (one for one in _values(setting) if highest is None or one <= highest):
            with suppress(InputError):
                spec = moved_spec(result, {setting.key: value})
                step = trail.step_id(origin, spec)
                seconds = _seconds(result, spec, cached=is_cached and setting.section in ATTACKS)
                if seconds <= QUICK_SECONDS and step != at_origin and not store.has(step):
                    stops.append(Stop(step, setting.key, spec, seconds, wish))
    moved = _last_moved(store, wish, result.spec)
    return sorted(stops, key=lambda one: (one.key not in moved, one.seconds))


def _values(setting: Setting) -> Iterator[Any]:
    """The positions beside a slider's, the nearest first: all of them, if it trains nothing."""
    knob, now = setting.knob, setting.value
    if knob.stops:
        each = sorted({*knob.stops, now}, key=knob.order)
    else:
        each = [one for one in knob.choices if one != "none" or one == now]
    if now not in each:
        return
    at, attack = each.index(now), ATTACKS.get(setting.section)
    for distance in range(1, len(each) if attack and not attack.slow else 2):
        yield from (each[to] for to in (at + distance, at - distance) if 0 <= to < len(each))


def _seconds(earlier: Result, spec: Spec, *, cached: bool) -> float:
    """The estimate, less the attacks that are taken over, and the models if they are `cached`."""
    spared = [*map(attack_step, trail.unchanged_attacks(earlier, spec)), *(_TRAINING * cached)]
    return sum(seconds for step, seconds in rough_steps(spec).items() if step not in spared)


def _last_moved(store: Store, wish: Wish, spec: Spec) -> set[str]:
    with suppress(InputError):
        before = RunFolder(store.folder(store.get(wish.before).id)).spec()
        was = {one.key: one.value for one in settings_in(before)}
        return {one.key for one in settings_in(spec) if was.get(one.key) != one.value}
    return set()
