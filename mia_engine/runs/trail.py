"""A run's trail: the same audit with other settings. Each step is a run that no list shows."""

import hashlib
import os
import shutil
from pathlib import Path

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.review.result import RULES, Result
from mia_engine.runs.folder import OWN_RISK, RunFolder
from mia_engine.spec.drafts import Draft, files_in, merged
from mia_engine.spec.keys import with_settings
from mia_engine.spec.spec import Spec

# The parts of a result that no attack's settings can change.
_SHARED = ("target", "versions", "baselines", "drift", "synthetic", "copies", "risks", "fidelity")


def settings_of(spec: Spec) -> Draft:
    """A spec as it compares within a trail, where each step has its own copy of the same files."""
    draft = spec.to_draft()
    for section, key in files_in(draft):
        draft[section][key] = Path(draft[section][key]).name
    return draft


def with_files_of(first: Spec, spec: Spec) -> Spec:
    """The spec with the copies of its files that are the trail's first run's, and so will stay."""
    own = first.to_draft()
    files = {f"{section}.{key}": own[section][key] for section, key in files_in(own)}
    return with_settings(spec, files) if files else spec


def step_id(origin: str, spec: Spec) -> str:
    """The same settings give the same step, so a return to them costs nothing."""
    digest = hashlib.sha256(repr((origin, settings_of(spec))).encode()).hexdigest()
    return f"{origin[:8]}-{digest[:8]}"


def choice_in(spec: Spec) -> str:
    """What a step's figures depend on. A secret column is one more question, and changes none."""
    return repr(merged(settings_of(spec), {EQUATIONS.name: {"secret": ""}}))


def reuse_attacks(earlier: RunFolder, new: RunFolder) -> None:
    """Start a new run with those of an earlier one's attacks that it would only repeat."""
    before, result = earlier.result(), new.result()
    names = unchanged_attacks(before, new.spec())
    if not names or before.rules != RULES or before.imported:
        return
    shutil.copytree(
        earlier.path / "attacks",
        new.path / "attacks",
        ignore=lambda at, held: set(held) - set(names) if Path(at).name == "attacks" else (),
        copy_function=_linked,
    )
    _linked(earlier.path / "records.npz", new.path / "records.npz")
    parts = {key: getattr(before, key) for key in _SHARED if key in before.model_fields_set}
    if any(map(new.spec().on_shadows, names)):
        parts["shadows"] = {"trained": 0, "reused": before.shadows.total}
        if before.shadows_stopped_at:
            parts["shadows_stopped_at"] = before.shadows_stopped_at
        parts["warnings"] = [one for one in before.warnings if one.code == "shadow-mismatch"]
        if before.own_risk and earlier.has_own_risk:
            _linked(earlier.path / OWN_RISK, new.path / OWN_RISK)
            parts["own_risk"] = before.own_risk
    if people := before.people:
        kept = {name: one for name, one in people.attacks.items() if name in names}
        parts["people"] = people.replace(attacks=kept).without("verdict")
    new.save_result(result.replace(attacks={name: before.attacks[name] for name in names}, **parts))


def unchanged_attacks(before: Result, new: Spec) -> list[str]:
    """The attacks of an earlier result that an audit by the `new` spec would only repeat."""
    one, other = settings_of(before.spec), settings_of(new)
    changed = {key for key in one | other if one.get(key) != other.get(key)}
    # Shadows decide which records that defence drops.
    may_differ = {*ATTACKS} if new.defence.drop_exposed else {*ATTACKS, "shadows"}
    # A guess, and a guessed column, have parts of the result besides their attacks' own.
    if changed - may_differ or before.guess or before.attribute:
        return []
    if "shadows" in changed:
        changed |= set(filter(new.on_shadows, new.attacks))
    return [name for name in before.working if not changed & {name, *ATTACKS[name].builds_on}]


def _linked(source: Path | str, copy: Path | str) -> None:
    """A run's files are replaced and never altered, so two runs can share one."""
    try:
        os.link(source, copy)
    except OSError:  # Not every disk has links.
        shutil.copy(source, copy)
