"""The recipe for generative language models. Importing it imports no heavy library."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from mia_engine.data.chats import Chats
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Table
from mia_engine.models.defences import Defence, early_stopping, private_training
from mia_engine.models.recipe import Job, Model, PrepareContext, Prepared, Recipe
from mia_engine.models.recipes.language import LIBRARIES, estimates, is_as_is, own_folders
from mia_engine.models.recipes.language.like_finished import shadow_settings, with_trainers_batch
from mia_engine.models.recipes.language.settings import CausalSettings

_AUTOMATIC = {"learning_rate": 0, "batch_size": 0}


def _texts(inputs: Table) -> Encoded:
    """Each record's text or chat, and nothing else of it."""
    each = inputs.chats if isinstance(inputs, Chats) else inputs.texts
    texts = np.fromiter(each, dtype=object, count=len(each))
    return Encoded(np.zeros((len(texts), 0)), np.zeros(0, dtype=bool), texts=texts)


def use_large_pages() -> None:
    """Logits are allocated anew at each step, and that is slow in small pages. Torch reads this."""
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def _prepare(settings: CausalSettings, inputs: Encoded, context: PrepareContext) -> Prepared:
    use_large_pages()
    from mia_engine.models.recipes.language.causal.preparing import prepare

    return prepare(settings, inputs, context)


def _train(settings: CausalSettings, inputs: Any, jobs: Sequence[Job]) -> Sequence[Model]:
    use_large_pages()
    from mia_engine.models.recipes.language.causal.training import train

    return [train(settings, inputs, job) for job in jobs]


CAUSAL_LM = Recipe(
    name="causal-lm",
    title="Generative language model",
    summary="A decoder-only Hugging Face model, fine-tuned here on texts or audited as it is.",
    settings=CausalSettings,
    train=_train,
    seconds=estimates.causal_seconds,
    libraries=(*LIBRARIES, "opacus"),
    view=_texts,
    needs_text=True,
    classifies=False,
    generates=True,
    prepare=_prepare,
    as_is=is_as_is,
    folders=own_folders,
    shadow_settings=shadow_settings,
    for_members=with_trainers_batch,
    defences=(
        early_stopping("epochs", "epochs"),
        Defence(
            "LoRA in place of full tuning",
            "tuning",
            lambda now, _: ["lora"] if now == "full" else [],
            _AUTOMATIC,
        ),
        private_training(tuning="dp-lora", **_AUTOMATIC),
    ),
    demo_checkpoints=("EleutherAI/pythia-14m", "distilbert/distilgpt2"),
)
