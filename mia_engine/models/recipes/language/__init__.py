"""The language-model recipes. Importing this package imports neither torch nor transformers."""

from collections.abc import Sequence

from mia_engine.data.encoded import Encoded
from mia_engine.models.defences import early_stopping, private_training
from mia_engine.models.recipe import Job, Model, PrepareContext, Prepared, Recipe
from mia_engine.models.recipes.language import estimates
from mia_engine.models.recipes.language.adapter_files import is_adapter, named_base
from mia_engine.models.recipes.language.like_finished import shadow_settings, with_trainers_batch
from mia_engine.models.recipes.language.settings import (
    LanguageSettings,
    PromptedSettings,
    TransformerSettings,
)

LIBRARIES = ("torch", "transformers", "tokenizers", "peft")


def _prepare_transformer(
    settings: TransformerSettings, inputs: Encoded, context: PrepareContext
) -> Prepared:
    from mia_engine.models.recipes.language.transformer import prepare

    return prepare(settings, inputs, context)


def _train_transformer(
    settings: TransformerSettings, inputs: Encoded, jobs: Sequence[Job]
) -> Sequence[Model]:
    if settings.tuning == "head":
        # Importing transformers would take each worker longer than training its heads does.
        from mia_engine.models.recipes.language.head import train_heads

        return train_heads(settings, inputs, jobs)
    from mia_engine.models.recipes.language.transformer import train

    return [train(settings, inputs, job) for job in jobs]


def _prepare_prompted(
    settings: PromptedSettings, inputs: Encoded, context: PrepareContext
) -> Prepared:
    from mia_engine.models.recipes.language.prompted import prepare

    return prepare(settings, inputs, context)


def _train_prompted(
    settings: PromptedSettings, inputs: Encoded, jobs: Sequence[Job]
) -> Sequence[Model]:
    from mia_engine.models.recipes.language.prompted import train

    return [train(settings, inputs, job) for job in jobs]


def own_folders(settings: LanguageSettings) -> dict[str, str]:
    from mia_engine.models.recipes.language import hub

    names = [settings.checkpoint, settings.shadow_checkpoint]
    if not settings.shadow_checkpoint and is_adapter(settings.checkpoint):
        names.append(named_base(settings.checkpoint))
    return {name: hub.record(name).sha256 for name in names if name and hub.is_own(name)}


def is_as_is(settings: LanguageSettings) -> bool:
    return settings.tuning == "none"


TRANSFORMER = Recipe(
    name="transformer",
    title="Transformer classifier",
    summary="A Hugging Face text encoder, fine-tuned here or audited as it is.",
    settings=TransformerSettings,
    train=_train_transformer,
    seconds=estimates.transformer_seconds,
    libraries=(*LIBRARIES, "opacus"),
    batch=lambda settings, _shape: 16 if settings.tuning == "head" else 1,
    needs_text=True,
    prepare=_prepare_transformer,
    folders=own_folders,
    as_is=is_as_is,
    shadow_settings=shadow_settings,
    for_members=with_trainers_batch,
    defences=(early_stopping("epochs", "epochs"), private_training(tuning="dp-lora")),
    presets={"paper": {"checkpoint": "FacebookAI/roberta-base", "tuning": "full"}},
    demo_checkpoints=(
        "sentence-transformers/all-MiniLM-L6-v2",
        "google/bert_uncased_L-2_H-128_A-2",
    ),
)

PROMPTED_LM = Recipe(
    name="prompted-lm",
    title="Prompted language model",
    summary="A generative Hugging Face model that answers a classification prompt.",
    settings=PromptedSettings,
    train=_train_prompted,
    seconds=estimates.prompted_seconds,
    libraries=LIBRARIES,
    needs_text=True,
    prepare=_prepare_prompted,
    folders=own_folders,
    as_is=is_as_is,
    shadow_settings=shadow_settings,
    defences=(early_stopping("epochs", "epochs"),),
    demo_checkpoints=("google/flan-t5-small", "distilbert/distilgpt2"),
)
