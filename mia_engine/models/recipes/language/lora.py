"""A user's LoRA adapter on its base model, and shadows that are new adapters just like it."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.models.adapters.classes import label_columns
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language import embeddings, files, hub, precision
from mia_engine.models.recipes.language.adapter_files import (
    MERGE,
    adapter_rank,
    adapter_tokens,
    is_adapter,
    lora_settings,
    named_base,
)
from mia_engine.models.recipes.language.classifiers import OwnHeadClassifier
from mia_engine.models.recipes.language.embeddings import PREFIX
from mia_engine.models.recipes.language.like_finished import LikeFinished
from mia_engine.models.recipes.language.loading import (
    Precision,
    in_float32,
    load_config,
    load_tokenizer,
    load_weights,
    reading,
)
from mia_engine.models.recipes.language.reader import Tokenised
from mia_engine.models.recipes.language.settings import AdapterSettings, TransformerSettings
from mia_engine.models.recipes.language.tuning import TuningJob, trainable, tune


def tune_adapter(
    settings: TransformerSettings, module: nn.Module, sequences: Sequence[Tokenised], job: Job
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
    own = settings.model_copy(update={"tuning": "lora"})
    return (
        "Shadows are new LoRA adapters on the same base model, with its rank, "
        f"{rank or adapter_rank(settings.checkpoint)}, and its target modules. They train for "
        f"{settings.epochs} epochs at a learning rate of {own.rate:g}, with "
        f"{own.records_per_step:,} records a step, which may differ from its own."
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
    if isinstance(settings, LikeFinished):
        return settings.finished
    own = set(files.VOCABULARIES) & files.names_in(hub.locate(settings.checkpoint))
    return settings.checkpoint if own else whole_model(settings)


def saved_weights(adapter: str) -> dict[str, Tensor]:
    with reading(adapter):
        return load_file(hub.locate(adapter) / files.ADAPTER_WEIGHTS)


def precision_of(settings: AdapterSettings) -> Precision:
    if settings.tuning == "none":
        return precision.as_saved
    return precision.under_new_adapters if is_adapter(settings.checkpoint) else in_float32


def make_room(settings: AdapterSettings, model: Any, saved: dict[str, Tensor]) -> list[str]:
    """Give the base model the adapter's tokens. Returns the embeddings that were trained."""
    known = len(model.get_input_embeddings().weight)
    size = embeddings.saved_size(model, saved)
    if not size:
        places = adapter_tokens(settings.checkpoint)
        size = max(known, max(places, default=0) + 1)
        if size > known:
            size = max(size, len(load_tokenizer(tokenizer_source(settings), model.config)))
    embeddings.resize(model, size)
    return embeddings.start_as_the_adapter_did(model, saved, min(known, size))


def attached(
    settings: AdapterSettings, model: Any, saved: dict[str, Tensor], task: str = "SEQ_CLS"
) -> Any:
    """The base model with the adapter's layers. Only `tuning=none` takes its trained weights."""
    import peft

    adapter = settings.checkpoint
    with reading(adapter), warnings.catch_warnings(action="ignore"):
        places = tuple(f"{PREFIX}{name}." for name in embeddings.layers_of(model))
        trained = [model.get_submodule(name) for name in make_room(settings, model, saved)]
        model = peft.get_peft_model(model, peft.LoraConfig(**lora_settings(adapter, task)))
        if settings.tuning != "none":
            # Where PEFT did not wrap them, the owner unfroze them by hand.
            for layer in trained:
                if any(layer is one for one in _embeddings_of(model)):
                    layer.requires_grad_()
            return model
        found = peft.set_peft_model_state_dict(model, saved)
    # PEFT saves resized embeddings under each of their names, and reads only some of those.
    spare = [key for key in found.unexpected_keys if ".lora_" in key or not key.startswith(places)]
    if odd := [key for key in found.missing_keys if ".lora_" in key] + spare:
        name = odd[0].removeprefix(PREFIX).replace(".default", "")
        raise InputError(
            f"'{Path(adapter).name}' does not fit its base model: only one of them has {name}. "
            "Name the right one in model.shadow_checkpoint."
        )
    return model


def facts_of(settings: AdapterSettings, model: Any) -> Facts:
    """The precision of a model that was loaded, and what its adapter's files left open."""
    facts = precision.facts_of(model.dtype)
    if settings.tuning != "none" or not is_adapter(settings.checkpoint):
        return facts
    size = model.config.get_text_config().vocab_size
    added = range(load_config(base_of(settings)).get_text_config().vocab_size, size)
    if added and tokenizer_source(settings) != settings.checkpoint:
        raise InputError(
            f"'{Path(settings.checkpoint).name}' was trained with added tokens, and has no "
            "tokenizer to say what they are. Save that beside it, with "
            "tokenizer.save_pretrained(folder)."
        )
    if not added or _holds_rows(settings.checkpoint, model, added):
        return facts
    note = (
        f"The adapter was saved without some embeddings of its {len(added):,} added tokens. Those "
        "are the mean of the others, as transformers makes them."
    )
    return facts | Facts(assumed=[note])


def _holds_rows(adapter: str, model: Any, added: range) -> bool:
    """Whether its file has these tokens' rows, for the model's input and for its output."""
    with safe_open(hub.locate(adapter) / files.ADAPTER_WEIGHTS, "pt") as file:
        shapes = [part.get_shape() for part in map(file.get_slice, file.keys())]
    whole = sum(len(shape) == 2 and shape[0] == added.stop for shape in shapes)
    is_tied = getattr(model.config, "tie_word_embeddings", False)
    if model.get_output_embeddings() is not None and not is_tied:
        return whole >= 2
    return whole >= 1 or set(added) <= set(adapter_tokens(adapter))


def load_classifier(
    settings: TransformerSettings, task: Task, padding: int
) -> tuple[OwnHeadClassifier, list[str]]:
    """The adapter on its base model, and its head's label for each class."""
    adapter, base = settings.checkpoint, base_of(settings)
    name = Path(adapter).name
    saved = saved_weights(adapter)
    labels = _head_labels(settings, saved)
    columns = label_columns(name, labels, task.classes, task.order)
    kind = transformers.AutoModelForSequenceClassification
    model, absent = load_weights(
        base, kind, precision_of(settings), num_labels=len(labels), ignore_mismatched_sizes=True
    )
    # These were random numbers when the adapter was trained, and were never saved.
    if lost := [key for key in absent if PREFIX + key not in saved]:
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
        if key.removeprefix(PREFIX).startswith(("classifier.", "score.", "classification_head."))
        and key.endswith(".weight")
        and ".lora_" not in key
    ]
    # A head narrows towards its output.
    if heads and min(heads) != len(labels):
        return [f"LABEL_{at}" for at in range(min(heads))]
    return labels


def _embeddings_of(model: Any) -> tuple[Any, Any]:
    return model.get_input_embeddings(), model.get_output_embeddings()
