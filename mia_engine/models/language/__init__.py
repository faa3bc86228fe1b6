"""The language-model recipes. Importing this package imports neither torch nor transformers."""

from collections.abc import Sequence

from mia_engine.models.inputs import Inputs
from mia_engine.models.language import estimates
from mia_engine.models.language.settings import (
    LanguageSettings,
    PromptedSettings,
    TransformerSettings,
)
from mia_engine.models.recipe import Job, Model, Prepared, Recipe, Workshop

__all__ = ["PROMPTED_LM", "TRANSFORMER"]

LIBRARIES = ("torch", "transformers", "tokenizers", "peft")


def _prepare_transformer(
    settings: TransformerSettings, inputs: Inputs, workshop: Workshop
) -> Prepared:
    from mia_engine.models.language.transformer import prepare

    return prepare(settings, inputs, workshop)


def _train_transformer(
    settings: TransformerSettings, inputs: Inputs, jobs: Sequence[Job]
) -> Sequence[Model]:
    if settings.tuning == "head":
        # Importing transformers would take each worker longer than training its heads does.
        from mia_engine.models.language.head import train_heads

        return train_heads(settings, inputs, jobs)
    from mia_engine.models.language.transformer import train

    return [train(settings, inputs, job) for job in jobs]


def _prepare_prompted(settings: PromptedSettings, inputs: Inputs, workshop: Workshop) -> Prepared:
    from mia_engine.models.language.prompted import prepare

    return prepare(settings, inputs, workshop)


def _train_prompted(
    settings: PromptedSettings, inputs: Inputs, jobs: Sequence[Job]
) -> Sequence[Model]:
    from mia_engine.models.language.prompted import train

    return [train(settings, inputs, job) for job in jobs]


def _as_is(settings: LanguageSettings) -> bool:
    return settings.tuning == "none"


def _shadow_settings(settings: LanguageSettings) -> LanguageSettings | None:
    """Shadows of a finished model are its base model, tuned in full."""
    if not _as_is(settings):
        return settings
    if not settings.shadow_checkpoint:
        return None
    base = {"checkpoint": settings.shadow_checkpoint, "shadow_checkpoint": "", "tuning": "full"}
    return settings.model_copy(update=base)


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
    as_is=_as_is,
    shadow_settings=_shadow_settings,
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
    as_is=_as_is,
    shadow_settings=_shadow_settings,
)
