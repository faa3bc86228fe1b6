"""The choice of model, and the settings that unfold on request."""

from typing import Any

import streamlit as st

from mia_engine.attacks.attack import Need
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.settings import DataSettings
from mia_engine.demo import CHECKPOINTS
from mia_engine.drafts import Draft, merged
from mia_engine.models.catalogue import MODELS
from mia_engine.models.language.prompts import PAPER_PROMPTS
from mia_engine.models.recipe import Recipe
from mia_engine.review.settings import DecisionSettings
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.spec import Spec, recipe_suits
from mia_engine.ui import controls
from mia_engine.ui.setup.source import Source, columns_of
from mia_engine.ui.visitor import in_demo

_FROM_THE_FILE = "as the file says"
# A language model's settings that only some tunings read. The others grey them out.
_TRAINED = ("head", "full", "lora", "dp-lora")
_READ_BY = {"rank": ("lora", "dp-lora")} | dict.fromkeys(
    ("epochs", "learning_rate", "batch_size"), _TRAINED
)


def pick_recipe(source: Source, earlier: Draft, key: str) -> Recipe | None:
    if source.checkpoint:
        return MODELS["transformer"]
    dataset = DATASETS.get(source.data.get("dataset", ""))
    names = [name for name, one in MODELS.items() if not dataset or recipe_suits(one, dataset)]
    usual = "random-forest"
    if (dataset and dataset.text) or source.data.get("text"):
        usual = "transformer"
    elif dataset and dataset.image and dataset.name != "digits":
        usual = "cnn"
    label, help = "Model", None
    if source.kind == "model":
        names, usual = [_FROM_THE_FILE, *names], _FROM_THE_FILE
        label = "Recipe for shadow models"
        help = "A skops file gives its own. For others, pick the nearest; the result shows the fit."
    before = earlier.get("model", {}).get("name")
    first = before if before in names else usual
    recipe = MODELS.get(
        st.selectbox(label, names, names.index(first), key=f"{key}.model.{usual}", help=help)
    )
    if recipe:
        st.caption(recipe.summary)
    return recipe


def model_and_data(source: Source, recipe: Recipe | None, start: Draft, key: str) -> Draft:
    draft: Draft = {"data": dict(source.data), "target": {"file": source.model_file}}
    if recipe:
        before: dict[str, Any] = dict(start.get("model", {}))
        before = before if before.pop("name", recipe.name) == recipe.name else {}
        supplied = {"checkpoint": source.checkpoint, "tuning": "none"} if source.checkpoint else {}
        # Colluding changes the defaults, so its sliders start afresh.
        colluding = "colluding" in recipe.settings.model_fields and controls.is_picked(
            "colluding", start, key
        )
        before = recipe.settings.model_validate(
            before | ({"colluding": True} if colluding else {})
        ).model_dump()
        hidden = (
            {"colluding", *supplied}
            | (set() if colluding else {"keys", "secret"})
            | ({"shadow_checkpoint"} if in_demo() else set())
        )
        own = f"{key}.{recipe.name}.{colluding}"
        tuning = supplied.get("tuning") or st.session_state.get(
            f"{own}.tuning", before.get("tuning")
        )
        st.markdown("**The model**")
        chosen = controls.section(
            recipe.settings,
            before,
            own,
            idle=[name for name, users in _READ_BY.items() if tuning and tuning not in users],
            only=[name for name in before if name not in hidden],
            options={"checkpoint": CHECKPOINTS.get(recipe.name, ())} if in_demo() else {},
        )
        draft["model"] = {"name": recipe.name, **chosen, **supplied}
        if "prompt" in chosen:
            st.caption(
                "An empty prompt takes one of Shachor et al.'s, if its options fit the data:"
            )
            st.code("\n".join(PAPER_PROMPTS.values()), None, wrap_lines=True)
        st.markdown("**The data**")
    drawn = "dataset" in source.data or "file" in source.data
    only = (
        ["records", "subjects", "split", "match"]
        if drawn
        else ["match"]
        if source.kind == "predictions"
        else ["subjects", "match"]
    )
    dataset = DATASETS.get(source.data.get("dataset", ""))
    official = bool(dataset and dataset.read_official)
    if drawn and not official:
        only.remove("match")
    as_is = official and draft.get("model", {}).get("tuning") == "none"
    sizes = ({"split": "official"} if as_is else {}) | start.get("data", {})
    splits = {} if official else {"split": ("random", "coin")}
    draft["data"] |= controls.section(
        DataSettings, sizes, f"{key}.data.{as_is}", only=only, options=splits
    )
    draft["seed"] = st.number_input(
        "Seed",
        0,
        2**32 - 1,
        start.get("seed", 0),
        width=200,
        help="The same seed gives the same scores.",
    )
    return draft


def attacks(draft: Draft, start: Draft, key: str) -> Draft:
    met = Spec.from_draft(draft | {"attacks": ["loss"]}).abilities()
    names = controls.attack_picker(start["attacks"], met, key)
    chosen: Draft = {"attacks": names}
    general = st.columns(3, gap="medium")
    with general[0]:
        chosen["decision"] = controls.section(
            DecisionSettings, start.get("decision", {}), key, columns=1
        )
    if Need.OWN_SHADOWS in met:
        for place, name in zip(general[1:], ("count", "pool_share"), strict=True):
            with place:
                one = controls.section(
                    ShadowSettings, start.get("shadows", {}), key, only=[name], columns=1
                )
            chosen = merged(chosen, {"shadows": one})
    return chosen | controls.attack_sections(names, start, key, lambda: columns_of(draft["data"]))
