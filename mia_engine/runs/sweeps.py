"""The audits of a sweep: one for each value of one setting."""

from collections.abc import Sequence
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Knob
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.keys import knob_for
from mia_engine.spec.spec import Spec

MOST_IN_A_SWEEP = 50
_SEED = Knob("seed", "Seed", "integer", 0, "Decides every random choice.", 0, 2**32 - 1)


def swept_knob(spec: Spec, key: str) -> Knob | None:
    """The setting that a sweep of this key varies. Models and attacks go by name, and have none."""
    section, dot, name = key.strip().lower().partition(".")
    key = section + dot + name.replace("-", "_")
    return _SEED if key == "seed" else knob_for(spec.to_draft(), key)


def swept_specs(spec: Spec, key: str, values: Sequence[Any]) -> dict[str, Spec]:
    """The spec at each value, under a note that says which. Values that mean the same give one."""
    values = list(dict.fromkeys(values))
    if not 2 <= len(values) <= MOST_IN_A_SWEEP:
        given = f"“{values[0]}” is only one" if len(values) == 1 else f"there are {len(values)}"
        raise InputError(
            f"A sweep takes from 2 to {MOST_IN_A_SWEEP} different values, and {given}."
        )
    draft, knob = spec.to_draft(), swept_knob(spec, key)
    if key.lower() in ("model", "model.name"):
        # One model's settings mean nothing to another.
        draft.pop("model", None)
    if key.lower() == "attacks":
        draft.pop("optional_attacks", None)
    different: dict[str, tuple[str, Spec]] = {}
    for value in values:
        changed = Spec.from_draft(merged(draft, from_keys([(key, value)])))
        word = knob.zero if knob and knob.zero and value in (0, "0") else value
        different.setdefault(changed.to_toml(), (f"{key} {word}", changed))
    if len(different) == 1:
        raise InputError(f"These values of {key} change nothing in this audit.")
    return dict(different.values())
