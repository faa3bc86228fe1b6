"""Which of transformers' classes loads a decoder-only checkpoint, multimodal ones included."""

import re
from collections.abc import Collection
from typing import Any

import transformers
from transformers.models.auto import modeling_auto

_OF_TEXT = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
_MULTIMODAL = modeling_auto.MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES
_LANGUAGE_MODEL = re.compile(r"\.(language|text)_model\.")
_TEXT_ALONE = {r"^language_model\.": "", r"^model\.language_model\.": "model."}


def has_decoder_class(config: Any) -> bool:
    return config.model_type in _OF_TEXT or config.model_type in _MULTIMODAL


def decoder_class(config: Any, adapter: Collection[str] = ()) -> tuple[Any, dict[str, Any]]:
    """The class, and its options. `adapter` has the names of the weights of one that goes on it.

    A multimodal model loads whole, or as its language model alone, as it did for that adapter.
    """
    kind, text = config.model_type, config.get_text_config().model_type
    if kind not in _MULTIMODAL:
        return transformers.AutoModelForCausalLM, {}
    if not any(_LANGUAGE_MODEL.search(name) for name in adapter):
        if _OF_TEXT.get(kind, _MULTIMODAL[kind]) != _MULTIMODAL[kind]:
            return transformers.AutoModelForCausalLM, {}
        if adapter and text in _OF_TEXT:
            return getattr(transformers, _OF_TEXT[text]), {"key_mapping": _TEXT_ALONE}
    return transformers.AutoModelForMultimodalLM, {}
