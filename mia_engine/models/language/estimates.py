"""Rough times on one core, from a checkpoint's name alone: nothing is downloaded to guess."""

import re

from mia_engine.models.language.settings import (
    LanguageSettings,
    PromptedSettings,
    TransformerSettings,
)
from mia_engine.models.recipe import Shape

# Millions of weights that each token passes through, by the first pattern that the name matches.
SIZES = (
    (r"l-2_h-128|tiny", 0.8),
    (r"minilm-l6", 11),
    (r"minilm|e5-small", 21),
    (r"t5-small", 25),
    (r"distil", 43),
    (r"xl\b|\d+b\b", 1500),
    (r"large|medium", 300),
)
BASE_SIZE = 85
SECONDS_PER_TOKEN_AND_MILLION = 3.5e-5
SENTENCE_TOKENS = 26
PROMPT_TOKENS = 24
LOADING_SECONDS = 3.0
# The cost of a training pass, in forward passes.
PASSES = {"none": 0.0, "lora": 2.7, "dp-lora": 2.5, "full": 4.5}
# A model is usually queried on its training records and as many others.
QUERIES_PER_ROW = 2


def transformer_seconds(settings: TransformerSettings, shape: Shape) -> float:
    if settings.tuning == "head":
        return 0.05 + 3e-5 * shape.rows * settings.epochs
    return _seconds(settings, shape, min(SENTENCE_TOKENS, settings.length))


def prompted_seconds(settings: PromptedSettings, shape: Shape) -> float:
    return _seconds(settings, shape, min(SENTENCE_TOKENS, settings.length) + PROMPT_TOKENS)


def _seconds(settings: LanguageSettings, shape: Shape, tokens: int) -> float:
    name = settings.checkpoint.lower()
    size = next((size for pattern, size in SIZES if re.search(pattern, name)), BASE_SIZE)
    passes = PASSES[settings.tuning] * settings.epochs + QUERIES_PER_ROW
    return LOADING_SECONDS + shape.rows * passes * tokens * size * SECONDS_PER_TOKEN_AND_MILLION
