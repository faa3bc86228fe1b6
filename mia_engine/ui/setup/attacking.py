"""The choice of attacks and their settings, and the tolerance, defences and studies."""

from contextlib import suppress
from typing import Any

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.settings import knobs
from mia_engine.models.capability import Capability
from mia_engine.present.answer import ONCE_PUBLISHED
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.signals.defence import DefenceSettings
from mia_engine.spec.drafts import Draft
from mia_engine.spec.keys import settings_in
from mia_engine.spec.review import RELEASES, Review
from mia_engine.spec.sections import DecisionSettings, ToleranceSettings
from mia_engine.spec.spec import Spec
from mia_engine.ui import controls
from mia_engine.ui.setup.source import Source, columns_of
from mia_engine.ui.state import Form
from mia_engine.ui.text import message

# The key that turns each study on, with its name and its other keys.
_STUDIES = {
    "indicators": ("The study of indicators", ()),
    "transfer_models": ("The study of transfer", ("transfer_l2", "transfer_epsilon")),
    "sweep": ("The study of overfitting", ("values", "splits", "leave_one_out")),
}


def _outline(source: Source, draft: Draft) -> Spec | None:
    """A spec that says which controls apply, so that they stay while others hold bad input."""
    bare = {"data": source.data, "generator": source.generator}
    bare["target"] = {"file": source.model_file}
    if model := draft.get("model"):
        bare["model"] = {key: model[key] for key in ("name", "tuning") if key in model}
    for one in (draft, draft | {"attacks": list(ATTACKS)[:1]}, bare):
        with suppress(InputError):
            return Spec.from_draft({"attacks": list(ATTACKS)[:1]} | one)
    return None


def attacks(form: Form, source: Source, draft: Draft, start: Draft) -> Draft:
    """The attacks that are ticked, with their settings and those of their shadows."""
    if not (spec := _outline(source, draft)):
        return {"attacks": start["attacks"]}
    met, of_a_table = spec.capabilities(), spec.data.synthesises
    with (box := st.container()):
        names = controls.attack_picker(form, start["attacks"], spec)
    form.note_place(controls.PICKED, "the choice of attacks", box)
    chosen: Draft = {"attacks": names, "optional_attacks": start.get("optional_attacks", [])}
    general = st.columns(5, gap="medium")
    with general[0]:
        before = start.get("decision", {})
        chosen["decision"] = controls.section(form, "decision", DecisionSettings, before, columns=1)
    knows = Capability.OWN_SHADOWS in met
    if knows or (Capability.SHADOWS in met and not draft["data"].get("shadows")):
        shown = ("count", "recipe", *["pool_share"] * knows, *["stop_early"] * (not of_a_table))
        before, chosen["shadows"] = start.get("shadows", {}), {}
        for place, name in zip(general[1:], shown, strict=False):
            with place:
                chosen["shadows"] |= controls.section(
                    form,
                    "shadows",
                    ShadowSettings,
                    before,
                    only=[name],
                    columns=1,
                    of_a_table=of_a_table,
                )
    return chosen | controls.attack_sections(
        form, names, start, lambda: columns_of(draft["data"]), of_a_table=of_a_table
    )


def pick_release(form: Form, start: str) -> str:
    """How the model will be released, which decides whether attacks on its file count."""
    knob = next(one for one in knobs(Review) if one.name == "release")
    look = {"help": message(knob.help), "format_func": RELEASES.__getitem__, "width": 360}
    return form.choice(knob.label, knob.name, list(RELEASES), start, **look)


def policy(form: Form, source: Source, draft: Draft, start: Draft, release: str) -> Draft:
    """A tolerance, the defences that apply, and any studies of a preset or an earlier run."""
    if not (spec := _outline(source, draft)):
        return {}
    if not spec.data.synthesises:
        st.markdown("**Your tolerance**")
    limit = controls.section(
        form,
        "tolerance",
        ToleranceSettings,
        start.get("tolerance", {}),
        of_a_table=spec.data.synthesises,
    )
    if release == "published":
        form.places["tolerance.attacker"].box.caption(ONCE_PUBLISHED)
    chosen = {"tolerance": limit}
    if only := [one.knob.name for one in settings_in(spec) if one.section == "defence"]:
        st.markdown("**Defences**")
        before = start.get("defence", {})
        chosen["defence"] = controls.section(form, "defence", DefenceSettings, before, only=only)
    return chosen | {"study": _studies(form, spec.to_draft(), start.get("study", {}))}


def _studies(form: Form, draft: Draft, study: dict[str, Any]) -> dict[str, Any]:
    """Each can be turned off, and one that does not suit this model is."""
    kept: dict[str, Any] = {}
    for key, (label, more) in _STUDIES.items():
        if not study.get(key):
            continue
        own = {name: study[name] for name in (key, *more) if name in study}
        try:
            Spec.from_draft(draft | {"study": own})
        except InputError:
            st.caption(f"Left out, since it does not suit this model: {label.lower()}.")
            continue
        kept |= own if form.switch(label, f"study.{key}", True) else {}
    return kept
