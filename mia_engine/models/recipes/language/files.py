"""Which of a checkpoint's files are needed, and whether they are safe to load."""

import hashlib
import json
import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError

Stamp = tuple[tuple[str, int, int, int], ...]

CONFIG = "config.json"
SINGLE_WEIGHTS = "model.safetensors"
WEIGHTS_INDEX = "model.safetensors.index.json"
ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = "adapter_model.safetensors"
PROCESSORS = ("preprocessor_config.json", "processor_config.json")
SHARD = re.compile(r"model(\.safetensors)?-\d+-of-\d+\.safetensors")
VOCABULARIES = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
)
TOKENIZER_EXTRAS = (
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
    "bpe.codes",
    "chat_template.jinja",
)


def names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir() if path.is_file()}


def small_files(names: Collection[str]) -> list[str]:
    """The configuration and the tokenizer."""
    wanted = (CONFIG, *TOKENIZER_EXTRAS, *VOCABULARIES, WEIGHTS_INDEX)
    return [name for name in wanted if name in names]


def weight_files(names: Collection[str]) -> list[str]:
    return [SINGLE_WEIGHTS] if SINGLE_WEIGHTS in names else sorted(filter(SHARD.fullmatch, names))


def require_parts(checkpoint: str, names: Collection[str]) -> None:
    """Refuse a list of files that is not a whole model."""
    require_weights(checkpoint, names)
    if not set(VOCABULARIES) & set(names):
        raise InputError(
            f"'{checkpoint}' has no tokenizer files. Save the tokenizer beside the model, with "
            "its save_pretrained()."
        )


def require_weights(checkpoint: str, names: Collection[str]) -> None:
    if ADAPTER_CONFIG in names:
        # transformers would hand it to PEFT unchecked.
        raise InputError(
            f"'{checkpoint}' is a PEFT adapter, where a whole model is needed. To audit the "
            "adapter, give its folder as the model file."
        )
    if CONFIG not in names:
        raise InputError(f"'{checkpoint}' has no {CONFIG}, so it is not a transformers model.")
    if not weight_files(names):
        raise InputError(
            f"'{checkpoint}' has no safetensors weights. Other formats can run code when they "
            "are loaded, so they are refused. If you trust the model, save it again with "
            "save_pretrained() and give that folder."
        )


def require_whole(checkpoint: str, folder: Path) -> None:
    require_parts(checkpoint, names_in(folder))
    require_shards(checkpoint, folder)


def require_shards(checkpoint: str, folder: Path) -> None:
    names = names_in(folder)
    if SINGLE_WEIGHTS not in names:
        shards = _read(checkpoint, folder / WEIGHTS_INDEX).get("weight_map", {}).values()
        if absent := sorted(set(shards) - set(weight_files(names))):
            raise InputError(f"'{checkpoint}' lacks a safetensors file of weights: {absent[0]}.")


def require_no_remote_code(checkpoint: str, folder: Path) -> None:
    """Refuse classes of the model's own, unless transformers has since taken them in."""
    import transformers

    for name in {CONFIG, "tokenizer_config.json", *PROCESSORS} & names_in(folder):
        wanted = json.dumps(_read(checkpoint, folder / name).get("auto_map", {}))
        if not all(hasattr(transformers, own) for own in re.findall(r'\.(\w+)"', wanted)):
            raise InputError(
                f"'{checkpoint}' wants to run remote code of its own (trust_remote_code), which "
                "is never allowed here. Choose a model that transformers supports by itself."
            )


def has_plain_tokenizer(checkpoint: str, folder: Path) -> bool:
    """Whether it was saved as its tokenizer.json alone, and of no architecture's class."""
    if not {"tokenizer.json", "tokenizer_config.json"} <= names_in(folder):
        return False
    named = _read(checkpoint, folder / "tokenizer_config.json").get("tokenizer_class")
    return named in ("TokenizersBackend", "PreTrainedTokenizerFast")


def checksum(folder: Path) -> str:
    """The SHA-256 of the weights, the tokenizer, the image processor and the configuration."""
    return _checksum(folder, stamp(folder))


def stamp(folder: Path) -> Stamp:
    """What changes whenever one of those files is written, and is quick to read."""
    each = ((name, (folder / name).stat()) for name in _model_files(folder))
    return tuple((name, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for name, one in each)


@lru_cache(maxsize=32)
def _checksum(folder: Path, version: Stamp) -> str:
    digest = hashlib.sha256()
    for name, *_ in version:
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def size(folder: Path) -> int:
    """The bytes of those same files."""
    return sum((folder / name).stat().st_size for name in _model_files(folder))


def _model_files(folder: Path) -> list[str]:
    names = names_in(folder)
    more = [name for name in (ADAPTER_CONFIG, ADAPTER_WEIGHTS, *PROCESSORS) if name in names]
    return small_files(names) + weight_files(names) + more


def _read(checkpoint: str, path: Path) -> dict[str, Any]:
    try:
        return {**json.loads(path.read_text(encoding="utf-8"))}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"The {path.name} of '{checkpoint}' is missing or damaged.") from error
