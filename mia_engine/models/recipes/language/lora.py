"""A user's LoRA adapter on its base model, and shadows that are new adapters just like it."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from safetensors.torch import load_file
from torch import Tensor, nn

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.classes import label_columns
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language import files, hub
from mia_engine.models.recipes.language.adapter_files import (
    MERGE,
    adapter_rank,
    is_adapter,
    lora_settings,
    named_base,
)
from mia_engine.models.recipes.language.batches import Tokens
from mia_engine.models.recipes.language.classifiers import OwnHeadClassifier
from mia_engine.models.recipes.language.loading import load_config, load_weights, reading
from mia_engine.models.recipes.language.settings import AdapterSettings, TransformerSettings
from mia_engine.models.recipes.language.tuning import TuningJob, trainable, tune

_PREFIX = "base_model.model."


def tune_adapter(
    settings: TransformerSettings, module: nn.Module, sequences: Sequence[Tokens], job: Job
) -> Facts:
    groups = [{"params": trainable(module), "lr": settings.rate}]
    tuning = TuningJob(module, lambda some: module(some).log_softmax(dim=1), groups, sequences, job)
    return tune(settings, tuning)


def fetch_base(settings: AdapterSettings, report: hub.Report, task: str = "SEQ_CLS") -> None:
    """Check the adapter, and then fetch its base model."""
    adapter = settings.checkpoint
    if settings.tuning not in ("none", "lora"):
        raise InputError(
            f"'{Path(adapter).name}' is a PEFT adapter, so model.tuning is none, to audit it as it "
            "is, or lora, to train one like it. For any other tuning, choose its base model."
        )
    lora_settings(adapter, task)
    files.require_no_remote_code(adapter, hub.locate(adapter))
    base = base_of(settings)
    try:
        hub.fetch(base, report)
    except InputError as error:
        raise InputError(
            f"The adapter's base model cannot be used. {error} To give it another name or folder, "
            "set model.shadow_checkpoint."
        ) from error


def shadow_note(settings: AdapterSettings, rank: int | None = None) -> str:
    rate = settings.model_copy(update={"tuning": "lora"}).rate
    return (
        "Shadows are new LoRA adapters on the same base model, with its rank, "
        f"{rank or adapter_rank(settings.checkpoint)}, and its target modules. They train for "
        f"{settings.epochs} epochs at a learning rate of {rate:g}, which may differ from its own."
    )


def base_of(settings: AdapterSettings) -> str:
    if base := settings.shadow_checkpoint or named_base(settings.checkpoint):
        return base
    raise InputError("The adapter does not name its base model. Set model.shadow_checkpoint.")


def whole_model(settings: AdapterSettings) -> str:
    """The model that is loaded first: the checkpoint, or its base if it is an adapter."""
    return base_of(settings) if is_adapter(settings.checkpoint) else settings.checkpoint


def tokenizer_source(settings: AdapterSettings) -> str:
    """The checkpoint, or its base model if it is an adapter that was saved with no tokenizer."""
    own = set(files.VOCABULARIES) & files.names_in(hub.locate(settings.checkpoint))
    return settings.checkpoint if own else whole_model(settings)


def saved_weights(adapter: str) -> dict[str, Tensor]:
    with reading(adapter):
        return load_file(hub.locate(adapter) / files.ADAPTER_WEIGHTS)


def attached(
    settings: AdapterSettings, model: Any, saved: dict[str, Tensor], task: str = "SEQ_CLS"
) -> Any:
    """The base model with the adapter's layers. Only `tuning=none` takes its trained weights."""
    import peft

    adapter = settings.checkpoint
    with reading(adapter), warnings.catch_warnings(action="ignore"):
        _fit_embeddings(model, saved)
        model = peft.get_peft_model(model, peft.LoraConfig(**lora_settings(adapter, task)))
        wanted = set(peft.get_peft_model_state_dict(model, save_embedding_layers=False))
        unused = peft.set_peft_model_state_dict(model, saved) if settings.tuning == "none" else None
    if odd := sorted(wanted - set(saved)) + (unused.unexpected_keys if unused else []):
        raise InputError(
            f"'{Path(adapter).name}' does not fit its base model: only one of them has "
            f"{odd[0].removeprefix(_PREFIX)}. Name the right one in model.shadow_checkpoint."
        )
    return model


def load_classifier(
    settings: TransformerSettings, classes: Sequence[str], padding: int
) -> tuple[OwnHeadClassifier, list[str]]:
    """The adapter on its base model, and its head's label for each class."""
    adapter, base = settings.checkpoint, base_of(settings)
    name = Path(adapter).name
    saved = saved_weights(adapter)
    labels = _head_labels(settings, saved)
    columns = label_columns(name, labels, classes)
    kind = transformers.AutoModelForSequenceClassification
    model, absent = load_weights(base, kind, num_labels=len(labels), ignore_mismatched_sizes=True)
    # These were random numbers when the adapter was trained, and were never saved.
    if lost := [key for key in absent if _PREFIX + key not in saved]:
        raise InputError(
            f"Neither '{name}' nor its base model holds the weights {lost[0]}, so the model cannot "
            "be put together as it was trained. Check the base model. Or, where it was trained: "
            + MERGE
        )
    module = OwnHeadClassifier(attached(settings, model, saved), columns, padding).eval()
    return module, [labels[column] for column in columns]


def _head_labels(settings: TransformerSettings, saved: dict[str, Tensor]) -> list[str]:
    """An adapter keeps no labels. A config.json saved beside it has them, and so may its base."""
    beside = (hub.locate(settings.checkpoint) / files.CONFIG).exists()
    config = load_config(settings.checkpoint if beside else base_of(settings))
    labels = [str(label) for _, label in sorted(config.id2label.items())]
    heads = [
        len(weights)
        for key, weights in saved.items()
        if key.removeprefix(_PREFIX).startswith(("classifier.", "score.", "classification_head."))
        and key.endswith(".weight")
        and ".lora_" not in key
    ]
    # A head narrows towards its output.
    if heads and min(heads) != len(labels):
        return [f"LABEL_{at}" for at in range(min(heads))]
    return labels


def _fit_embeddings(model: Any, saved: dict[str, Tensor]) -> None:
    """Make room for tokens that were added in training, whose embeddings PEFT saved."""
    embeddings = model.get_input_embeddings()
    place = next(name for name, part in model.named_modules() if part is embeddings)
    if (weights := saved.get(f"{_PREFIX}{place}.weight")) is not None:
        model.resize_token_embeddings(len(weights), mean_resizing=False)
