"""Loads models and tokenizers from a checkpoint's folder: never code, and never a pickle."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from mia_engine.core.errors import InputError
from mia_engine.models.recipes.language.files import has_plain_tokenizer
from mia_engine.models.recipes.language.hub import locate

SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
NO_LIMIT = 10**6

# Chooses the type in which a checkpoint's weights are held.
Precision = Callable[[str], torch.dtype]


def in_float32(_: str) -> torch.dtype:
    return torch.float32


def load_config(checkpoint: str) -> Any:
    with reading(checkpoint):
        return transformers.AutoConfig.from_pretrained(locate(checkpoint), **SAFELY)


def load_tokenizer(checkpoint: str, config: Any = None) -> Any:
    """`config` is the model's, for a folder that has none of its own."""
    folder = locate(checkpoint)
    with reading(checkpoint):
        # For Qwen and some others, AutoTokenizer would put their usual one in its place.
        if has_plain_tokenizer(checkpoint, folder):
            tokenizer: Any = transformers.TokenizersBackend.from_pretrained(folder, **SAFELY)
        else:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, config=config, **SAFELY)
    tokenizer.truncation_side = "right"
    return tokenizer


def load_model(
    checkpoint: str,
    kind: Any,
    role: str,
    precision: Precision = in_float32,
    *,
    unused: str | None = None,
) -> Any:
    """Load in eval mode. Only weights whose names hold `unused` may be absent."""
    model, lacking = load_weights(checkpoint, kind, precision)
    # transformers fills absent weights with random numbers, and an audit of those means nothing.
    if absent := [key for key in lacking if not (unused and unused in key)]:
        raise InputError(f"'{checkpoint}' has no trained {role}: its weights lack {absent[0]}.")
    return model


def load_weights(
    checkpoint: str, kind: Any, precision: Precision = in_float32, **options: Any
) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that its files did not give it."""
    with reading(checkpoint):
        model, found = kind.from_pretrained(
            locate(checkpoint),
            use_safetensors=True,
            dtype=precision(checkpoint),
            output_loading_info=True,
            **SAFELY,
            **options,
        )
    misfits = [key for key, *_ in found["mismatched_keys"]]
    return model.eval(), sorted([*found["missing_keys"], *misfits])


def require_embeddings(model: Any, token: int) -> None:
    """Refuse a token that is past those that the model has."""
    if token >= getattr(model.config.get_text_config(), "vocab_size", token + 1):
        raise InputError(
            f"The tokenizer of '{Path(model.name_or_path).name}' gives tokens that the model has "
            "no embeddings for. Save the tokenizer that it was trained with beside it. If tokens "
            "were added for an adapter, save that with save_embedding_layers=True."
        )


def token_limit(config: Any, tokenizer: Any) -> int:
    """The most tokens that the model can read at once."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or NO_LIMIT
    if positions < 0:
        positions = NO_LIMIT
    # These number their positions from 2, and so have two fewer than they declare.
    if any(family in config.model_type for family in ("roberta", "mpnet", "camembert")):
        positions -= 2
    return int(min(positions, tokenizer.model_max_length))


def padding_token(config: Any, tokenizer: Any) -> int:
    """Padding is masked, so any token serves for a model that has none."""
    candidates = (getattr(config.get_text_config(), "pad_token_id", None), tokenizer.pad_token_id)
    return next((t for t in (*candidates, tokenizer.eos_token_id) if t is not None and t >= 0), 0)


@contextmanager
def reading(checkpoint: str) -> Iterator[None]:
    """Keep the libraries quiet, and turn their errors into a message about the checkpoint."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = locate(checkpoint)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        # A damaged file surfaces as any of a dozen types, from three libraries.
        cause = str(error).strip().partition("\n")[0].replace(str(folder), checkpoint)[:300]
        raise InputError(f"The model '{checkpoint}' could not be loaded: {cause}") from error
