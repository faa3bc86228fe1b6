"""Prepares, tunes and queries a transformer classifier."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import transformers

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.classes import head_columns, order_facts
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job, PrepareContext, Prepared
from mia_engine.models.recipes.language import compute, hub, lora, precision
from mia_engine.models.recipes.language.adapter_files import GENERATIVE, is_adapter
from mia_engine.models.recipes.language.batches import score, text_facts, texts_of
from mia_engine.models.recipes.language.classifiers import (
    Classifier,
    Embedder,
    NewClassifier,
    OwnHeadClassifier,
)
from mia_engine.models.recipes.language.loading import load_model
from mia_engine.models.recipes.language.reader import Reader, Text, sentences_of
from mia_engine.models.recipes.language.sentence_order import require_best_reading
from mia_engine.models.recipes.language.settings import TransformerSettings
from mia_engine.models.recipes.language.tuning import TuningJob, add_adapters, trainable, tune
from mia_engine.models.recipes.networks.device import device_name

# The head starts from nothing, so it takes steps this many times the size of the encoder's.
HEAD_SPEED = {"full": 20.0, "lora": 1.0, "dp-lora": 3.0}
# The clipping norm, as a share of a normalised embedding's length. That length is what sets the
# size of a record's gradient in the head, and it is known without looking at the data.
CLIPPING_SHARE = 0.7


def prepare(settings: TransformerSettings, inputs: Encoded, context: PrepareContext) -> Prepared:
    texts = sentences_of(inputs)
    identity, facts = _fetch(settings, context.report)
    reader = _reader(settings)
    facts |= text_facts(texts_of(inputs), reader.count_cut(texts))
    if settings.tuning != "none":
        reader.require_known(settings.checkpoint, texts)
    if settings.tuning == "head":
        key = ["mean embeddings", identity, settings.length, device_name()]
        step = f"Embedding {len(texts):,} texts"
        values = context.remember(
            key, lambda: _embed(settings, reader, texts, lambda done: context.report(done, step))
        )
        return Prepared(_embedded(inputs, values), identity, facts, partial(_embed_new, settings))
    # Loaded only to be checked, so that a bad checkpoint stops the run before any training.
    with compute.computing(1):
        if _keeps_its_head(settings):
            _, labels = _with_own_head(settings, reader, context.task)
            facts |= Facts.model_validate(order_facts(labels, context.task.classes))
        else:
            Embedder(settings.checkpoint, reader)
    return Prepared(inputs, identity, facts)


def train(settings: TransformerSettings, inputs: Encoded, job: Job) -> Classifier:
    reader, threads = _reader(settings), compute.threads_for(job)
    members = inputs.take(job.rows)
    with compute.computing(threads, job.seed):
        if _keeps_its_head(settings):
            own, labels = _with_own_head(settings, reader, job.task)
            own.to(device_name())
            if settings.tuning == "none":
                facts = Facts(head_labels=labels) | lora.facts_of(settings, own.model)
                finished = Classifier(reader, own, threads, facts)
                _check_reading(settings, finished, members, job)
                return finished
            facts = lora.tune_adapter(settings, own, reader.read(sentences_of(members)), job)
            return Classifier(reader, own, threads, facts)
        module = NewClassifier(settings.checkpoint, reader, job.task.width)
        if settings.tuning != "full":
            add_adapters(module.embedder.encoder, settings.rank)
        module.to(device_name())
        tuning = TuningJob(
            module,
            lambda sequences: module(sequences).log_softmax(dim=1),
            [
                {"params": trainable(module.embedder), "lr": settings.rate},
                {
                    "params": trainable(module.head),
                    "lr": settings.rate * HEAD_SPEED[settings.tuning],
                },
            ],
            reader.read(sentences_of(members)),
            job,
        )
        if settings.tuning != "dp-lora":
            return Classifier(reader, module, threads, tune(settings, tuning))
        from mia_engine.models.recipes.language.private import tune_privately

        clipping_norm = CLIPPING_SHARE * math.sqrt(module.head.in_features)
        return Classifier(reader, module, threads, tune_privately(settings, tuning, clipping_norm))


def _check_reading(
    settings: TransformerSettings, model: Classifier, members: Encoded, job: Job
) -> None:
    """Only members count: a tokenizer that was made from them need not know other texts."""
    model.reader.require_known(settings.checkpoint, sentences_of(members))
    if members.pairs is not None:
        require_best_reading(settings.checkpoint, model, members.pairs, job.hard_labels())


def _fetch(settings: TransformerSettings, report: hub.Report) -> tuple[str | list[str], Facts]:
    """Download what is missing. Returns the checksums that decide the models, and their facts."""
    if not is_adapter(settings.checkpoint):
        hub.fetch(settings.checkpoint, report)
        whole = hub.record(settings.checkpoint)
        return whole.sha256, Facts(checkpoints=[whole])
    lora.fetch_base(settings, report)
    used = [hub.record(settings.checkpoint), hub.record(lora.base_of(settings))]
    facts = Facts(checkpoints=used, shadow_note=lora.shadow_note(settings))
    return [one.sha256 for one in used], facts


def _reader(settings: TransformerSettings) -> Reader:
    return Reader.load(lora.whole_model(settings), settings.length, lora.tokenizer_source(settings))


def _keeps_its_head(settings: TransformerSettings) -> bool:
    return settings.tuning == "none" or is_adapter(settings.checkpoint)


def _with_own_head(
    settings: TransformerSettings, reader: Reader, task: Task
) -> tuple[OwnHeadClassifier, list[str]]:
    """The checkpoint with its own head, and that head's label for each class."""
    if is_adapter(settings.checkpoint):
        return lora.load_classifier(settings, task, reader.padding)
    if GENERATIVE.search(str(reader.config.architectures)):
        raise InputError(
            f"'{Path(settings.checkpoint).name}' writes text, and has no trained classification "
            "head. If it writes a label, choose the model prompted-lm, with the model.prompt that "
            "it was tuned on."
        )
    columns = head_columns(settings.checkpoint, reader.config, task.classes, task.order)
    kind = transformers.AutoModelForSequenceClassification
    model = load_model(settings.checkpoint, kind, "classification head", precision.as_saved)
    labels = [str(reader.config.id2label[column]) for column in columns]
    return OwnHeadClassifier(model, columns, reader.padding), labels


def _embed(
    settings: TransformerSettings,
    reader: Reader,
    texts: Sequence[Text],
    report: Callable[[float], None],
) -> np.ndarray:
    report(0.0)
    with compute.computing(compute.all_cores()):
        embedder = Embedder(settings.checkpoint, reader).to(device_name())
        return score(embedder, reader.read(texts), report)


def _embedded(inputs: Encoded, values: np.ndarray) -> Encoded:
    return replace(inputs, values=values, categorical=np.zeros(values.shape[1], dtype=bool))


def _embed_new(settings: TransformerSettings, inputs: Inputs | Encoded) -> Encoded:
    reader, encoded = _reader(settings), inputs.encoded
    return _embedded(encoded, _embed(settings, reader, sentences_of(encoded), lambda _: None))
