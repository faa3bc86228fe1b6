"""The settings of the shadows of a finished model. Nothing here imports torch."""

from pydantic import PrivateAttr

from mia_engine.models.recipes.language.adapter_files import batch_for, is_adapter, trained_with
from mia_engine.models.recipes.language.settings import (
    CausalSettings,
    LanguageSettings,
    PromptedSettings,
)


class LikeFinished(CausalSettings):
    """A base model that is tuned with the tokenizer and chat template of a `finished` one."""

    _finished: str = PrivateAttr("")

    @property
    def finished(self) -> str:
        return self._finished


def shadow_settings(settings: LanguageSettings) -> LanguageSettings | None:
    """Shadows of a finished model are its base model tuned in full, or an adapter's, new ones."""
    if settings.tuning != "none":
        return settings
    if not isinstance(settings, PromptedSettings) and is_adapter(settings.checkpoint):
        return settings.model_copy(update={"tuning": "lora"})
    if not settings.shadow_checkpoint:
        return None
    base = {"checkpoint": settings.shadow_checkpoint, "shadow_checkpoint": "", "tuning": "full"}
    if not isinstance(settings, CausalSettings):
        return settings.model_copy(update=base)
    shadow = LikeFinished.model_validate(settings.model_dump() | base)
    shadow._finished = settings.checkpoint
    return shadow


def with_trainers_batch(settings: LanguageSettings, members: int) -> LanguageSettings:
    """With as many records a step as its Trainer took, unless the user chose another number."""
    if isinstance(settings, PromptedSettings):
        return settings
    own = settings.finished if isinstance(settings, LikeFinished) else settings.checkpoint
    if own == settings.checkpoint and settings.tuning != "none" and not is_adapter(own):
        return settings
    if settings.batch_size not in (0, trained_with(own).get("batch_size")):
        return settings
    return settings.model_copy(update={"batch_size": batch_for(own, members)})
