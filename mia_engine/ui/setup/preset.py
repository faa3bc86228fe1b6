"""Choosing a preset, and the settings that the form starts from under it."""

from typing import Any

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.settings import DataSettings
from mia_engine.models.recipe import Recipe
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.spec.drafts import Draft
from mia_engine.spec.presets import PRESETS, chosen_by, under_preset
from mia_engine.ui.controls import PICKED
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.source import Source
from mia_engine.ui.state import shows

_AS_BEFORE = "as-before"


def pick_preset(form: AuditForm, source: Source, recipe: Recipe | None) -> Draft:
    """Ask for a preset, and return the draft that the controls start from."""
    generates = bool(recipe and recipe.generates) or source.data.get("task") == "generation"
    task = "synthesis" if source.of_a_table else "generation" if generates else "auto"
    data = DataSettings.model_construct(task=task)
    titles = {_AS_BEFORE: "As in the earlier run"} if "attacks" in form.earlier else {}
    titles |= {name: one.title for name, one in PRESETS.items() if one.draft_for(data)}
    names = list(titles)

    def changed(name: str) -> None:
        """A preset applies whole, over whatever the user had set the same controls to."""
        if name == _AS_BEFORE:
            form.drop(lambda key: key.partition(".")[0] in (*ATTACKS, "shadows"))
        else:
            form.drop(_keys_of(chosen_by(name, data, recipe), recipe).__contains__)
        form.drop(lambda key: key.startswith((PICKED, "study.")))
        form.edits["preset"] = name

    name = form.value("preset", names[0], names.__contains__)
    field = shows("preset", name, changed)
    st.selectbox("Preset", names, names.index(name), titles.__getitem__, **field)
    if name == _AS_BEFORE:
        return form.earlier
    st.caption(_summary(name, source))
    return under_preset(form.earlier, name, data, recipe)


def _keys_of(draft: Draft, recipe: Recipe | None) -> set[str]:
    """The form's keys for the settings in a draft."""
    sections: dict[str, Any] = {name: one for name, one in draft.items() if isinstance(one, dict)}
    if recipe:
        sections[recipe.name] = sections.pop("model", {})
    return {f"{section}.{name}" for section, values in sections.items() for name in values}


def _summary(name: str, source: Source) -> str:
    if not (source.of_a_table and (draft := PRESETS[name].of_tables)):
        return PRESETS[name].summary
    titles = ", ".join(ATTACKS[one].title for one in draft["attacks"])
    return f"{titles}, with {ShadowSettings(**draft.get('shadows', {})).count} shadow tables."
