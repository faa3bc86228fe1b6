"""The choice of model, and the settings of the model and the data."""

from typing import Any

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.settings import knobs
from mia_engine.data.canaries import CanarySettings
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.settings import DataSettings
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Recipe
from mia_engine.models.recipes.language.adapter_files import is_adapter, trained_with
from mia_engine.models.recipes.language.causal import CAUSAL_LM
from mia_engine.models.recipes.language.settings import TRL_LENGTH
from mia_engine.spec.drafts import Draft
from mia_engine.spec.sections import GroupSettings
from mia_engine.spec.spec import recipe_suits
from mia_engine.ui import controls
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.images import are_images
from mia_engine.ui.setup.source import Source
from mia_engine.ui.state import Form
from mia_engine.ui.visitor import in_demo

_FROM_THE_FILE = "as the file says"


def pick_recipe(form: AuditForm, source: Source) -> Recipe | None:
    """Ask which model to train: the one to audit or, beside the user's own, its shadows."""
    if source.kind == "predictions":
        st.caption("None is needed.")
        return None
    if source.kind == "texts":
        if not source.finished:
            st.caption(CAUSAL_LM.summary)
        return CAUSAL_LM
    if source.finished and not (source.checkpoint or source.model_file):
        return None
    if source.checkpoint:
        return MODELS["transformer"]
    dataset = DATASETS.get(source.data.get("dataset", ""))
    names = [name for name, one in MODELS.items() if not dataset or recipe_suits(one, dataset)]
    if not dataset:
        names.remove(CAUSAL_LM.name)
    usual = "random-forest"
    if are_images(source.data.get("file") or source.data.get("train", "")):
        names, usual = [name for name in names if not MODELS[name].needs_text], "cnn"
    elif dataset and dataset.unlabelled:
        usual = CAUSAL_LM.name
    elif (dataset and dataset.text) or source.data.get("text"):
        usual = "transformer"
    elif dataset and dataset.image and dataset.name != "digits":
        usual = "cnn"
    label, help = "Model", None
    if source.kind == "model":
        names, usual = [_FROM_THE_FILE, *names], _FROM_THE_FILE
        label = "Recipe for shadow models"
        help = "skops, LightGBM and CatBoost files give their own. For others, pick the nearest."
    before = form.before("model").get("name")
    first = before if before in names else usual
    key = "recipe" if source.kind == "model" else "model"
    recipe = MODELS.get(form.choice(label, key, names, first, help=help))
    if recipe:
        st.caption(recipe.summary)
    return recipe


def _implied(form: Form, recipe: Recipe, start: Draft) -> dict[str, Any]:
    """The model's settings that follow from the choice of attacks, and so have no control."""
    fields = recipe.settings.model_fields
    return {
        name: value
        if controls.is_picked(form, attack.name, start["attacks"])
        else fields[name].default
        for attack in ATTACKS.values()
        for name, value in attack.model_changes.items()
        if name in fields
    }


def model_and_data(form: Form, source: Source, recipe: Recipe | None, start: Draft) -> Draft:
    target = start.get("target", {}) if source.finished else {}
    files = {"file": source.model_file, "check": source.check_file}
    draft: Draft = {"data": dict(source.data), "target": target | files}
    if source.of_a_table:
        draft["generator"] = source.generator
    if recipe:
        st.markdown("**The model**")
        draft["model"] = _model(form, source, recipe, start)
        st.markdown("**The data**")
        if recipe.generates and draft["model"]["tuning"] != "none":
            planted = start.get("canaries", {})
            draft["canaries"] = controls.section(form, "canaries", CanarySettings, planted)
    draft["data"] |= _data(form, source, draft.get("model", {}), start)
    draft["groups"] = controls.section(form, "groups", GroupSettings, start.get("groups", {}))
    draft["seed"] = seed = form.value("seed", start.get("seed", 0), lambda one: 0 <= one < 2**32)
    help = "The same seed gives the same scores."
    st.number_input("Seed", 0, 2**32 - 1, seed, width=200, help=help, **form.field("seed", seed))
    return draft


def _model(form: Form, source: Source, recipe: Recipe, start: Draft) -> dict[str, Any]:
    given: dict[str, Any] = dict(start.get("model", {}))
    given = given if given.pop("name", recipe.name) == recipe.name else {}
    supplied = {"checkpoint": source.checkpoint, "tuning": "none"} if source.checkpoint else {}
    implied = _implied(form, recipe, start)
    # What a Trainer recorded beside the model, unless an earlier run has settled that.
    is_new = source.checkpoint and "checkpoint" not in start.get("model", {})
    recorded = trained_with(source.checkpoint) if is_new else {}
    if is_new and recipe.generates:
        recorded = {"length": TRL_LENGTH} | recorded
    before = recipe.settings.model_validate(given | implied).model_dump()
    hidden = {*implied, *supplied} | ({"shadow_checkpoint"} if in_demo() else set())
    shown = before | recorded | supplied
    if source.checkpoint and is_adapter(source.checkpoint):
        # The controls of LoRA are then its shadows'. Their rank is the adapter's own.
        shown["tuning"] = "lora"
        hidden |= {"rank", "epsilon"}
    chosen = controls.section(
        form,
        recipe.name,
        recipe.settings,
        shown,
        only=[name for name in before if name not in hidden],
        options={"checkpoint": recipe.demo_checkpoints} if in_demo() else {},
    )
    plain = recipe.settings.model_validate(given).model_dump()
    if moved := [
        f"{knob.label.lower()} {knob.word(plain[knob.name])} → {knob.word(before[knob.name])}"
        for knob in knobs(recipe.settings)
        if before[knob.name] != plain[knob.name] and chosen.get(knob.name) == before[knob.name]
    ]:
        st.info(f"An attack that you chose needs other defaults: {', '.join(moved)}.")
    return {"name": recipe.name, **recorded, **chosen, **supplied}


def _data(form: Form, source: Source, model: dict[str, Any], start: Draft) -> dict[str, Any]:
    dataset = DATASETS.get(source.data.get("dataset", ""))
    official = bool(dataset and dataset.read_official)
    only = ["match"] if source.kind == "predictions" else ["subjects", "match"]
    if "dataset" in source.data or "file" in source.data:
        only = ["records", "subjects", "split", *(["match"] if official else [])]
    elif source.data.get("resplit"):
        only = ["held_out", "subjects"]
    as_is = official and model.get("tuning") == "none"
    sizes = ({"split": "official"} if as_is else {}) | start.get("data", {})
    splits = {} if official else {"split": ("random", "coin")}
    data = controls.section(
        form, "data", DataSettings, sizes, only=only, options=splits, of_a_table=source.of_a_table
    )
    if dataset and dataset.person:
        whole = form.switch(
            f"Keep each {dataset.person} whole", "data.whole", sizes.get("person") == dataset.person
        )
        data["person"] = dataset.person if whole else ""
    return data
