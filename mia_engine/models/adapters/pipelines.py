"""A live transformers pipeline that classifies texts or images. LoRA gives a text's its shadows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import peft
import transformers

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs
from mia_engine.data.labels import canonical
from mia_engine.data.pairs import Pairs
from mia_engine.models.adapters.adapter import Adapter, Training, Unknown
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.classes import distinct_labels, head_classes, head_of, is_unnamed
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.image_classifier import from_image_classifier
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language.batches import score
from mia_engine.models.recipes.language.classifiers import OwnHeadClassifier
from mia_engine.models.recipes.language.loading import token_limit
from mia_engine.models.recipes.language.lora import shadow_note, tune_adapter
from mia_engine.models.recipes.language.precision import facts_of
from mia_engine.models.recipes.language.reader import Reader, Text
from mia_engine.models.recipes.language.settings import TransformerSettings
from mia_engine.models.recipes.networks.device import device_name, on_device

_SHADOW = "shadow"
_TUNING = TransformerSettings(tuning="lora")


@dataclass(frozen=True)
class _Sentences(Features):
    """A list of texts or, for pairs, of the dictionaries that a pipeline takes."""

    def select(self, inputs: Inputs) -> pd.DataFrame:
        if not isinstance(inputs, Pairs):
            return super().select(inputs)
        return pd.DataFrame({0: [{"text": a, "text_pair": b} for a, b in inputs.pairs]})


def from_pipeline(pipeline: Any) -> Adapter:
    """`pipeline` must be our own copy."""
    if isinstance(pipeline, transformers.ImageClassificationPipeline):
        return from_image_classifier(pipeline.model, pipeline.image_processor)
    if not isinstance(pipeline, transformers.TextClassificationPipeline):
        raise InputError(
            "Only text-classification and image-classification pipelines can be audited as they "
            "are. For any other, give a function that returns a row of scores for each record."
        )
    model: Any = pipeline.model
    given = getattr(pipeline, "_preprocess_params", {})
    length = given.get("max_length") or token_limit(model.config, pipeline.tokenizer)
    reader = Reader(model.config, pipeline.tokenizer, length)
    adapt = partial(_from_text_classifier, reader)
    adapter = adapt(model)
    if not _can_start_afresh(model):
        return adapter
    labels = None if is_unnamed(adapter.head) else np.array(distinct_labels(adapter.head))
    fit = partial(_fit_lora, model, reader)
    note = shadow_note(_TUNING, model.active_peft_config.r)
    note += " To train them in your own way, give `fit`."
    facts = {**adapter.facts, "shadow_note": note}
    return replace(adapter, training=Training(fit, adapt, labels), facts=facts)


def _from_text_classifier(reader: Reader, model: Any) -> Adapter:
    head = head_of(model.config)
    module = on_device(OwnHeadClassifier(model, range(len(head)), reader.padding)).eval()

    def ask(features: Features, inputs: Inputs) -> Answer:
        texts = _texts(features.arguments(inputs)(slice(None)))
        return Answer(score(module, reader.read(texts)), "logits")

    def unknown(features: Features, inputs: Inputs) -> dict[str, Unknown]:
        texts = _texts(features.arguments(inputs)(slice(None)))
        return {inputs.text or "text": Unknown(reader.unknown_shares(texts), words=True)}

    description = f"Hugging Face {model.config.model_type} text classifier"
    features = _Sentences(text=True)
    facts = facts_of(model.dtype).to_json()
    return Adapter(
        description, ask, features, regression=False, head=head, facts=facts, unknown=unknown
    )


def _texts(given: Sequence[Any]) -> list[Text]:
    return [(one["text"], one["text_pair"]) if isinstance(one, dict) else one for one in given]


def _can_start_afresh(model: Any) -> bool:
    """Whether all that was trained lies in one LoRA adapter, so that its base knows no member."""
    if not isinstance(model, peft.PeftModelForSequenceClassification) or len(model.peft_config) > 1:
        return False
    config = model.active_peft_config
    return (
        isinstance(config, peft.LoraConfig)
        and config.bias == "none"
        and config.init_lora_weights in (True, "gaussian")
        and not model.get_model_status().merged_adapters
        and not any(
            weights.requires_grad and f".{model.active_adapter}" not in name
            for name, weights in model.named_parameters()
        )
    )


def _fit_lora(
    model: Any, reader: Reader, texts: Sequence[Any], labels: np.ndarray, seed: int
) -> Any:
    """A new adapter in place of the model's. `labels` are the head's own, or their numbers."""
    shadow, own = copy.deepcopy(model).float(), model.active_adapter
    shadow.add_adapter(_SHADOW + own, replace(model.active_peft_config, inference_mode=False))
    shadow.set_adapter(_SHADOW + own)
    shadow.delete_adapter(own)
    names = [canonical(label) for label in labels]
    head = head_classes(head_of(model.config), sorted(set(names)), from_file=False)
    codes = np.array([head.index(name) for name in names])
    module = OwnHeadClassifier(shadow, range(len(head)), reader.padding).to(device_name())
    job = Job(np.arange(len(codes)), codes, Task.of_classes(head), seed)
    tune_adapter(_TUNING, module, reader.read(_texts(texts)), job)
    return shadow
