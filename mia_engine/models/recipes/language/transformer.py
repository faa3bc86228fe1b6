"""Prepares, tunes and queries a transformer classifier."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.classes import order_facts
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job, PrepareContext, Prepared
from mia_engine.models.recipes.language import compute
from mia_engine.models.recipes.language.batches import score, text_facts, texts_of
from mia_engine.models.recipes.language.classifiers import (
    Classifier,
    Embedder,
    FinishedClassifier,
    NewClassifier,
    Reader,
)
from mia_engine.models.recipes.language.files import checksum
from mia_engine.models.recipes.language.hub import fetch, record
from mia_engine.models.recipes.language.settings import TransformerSettings
from mia_engine.models.recipes.language.tuning import TuningJob, add_adapters, trainable, tune
from mia_engine.models.recipes.networks.device import device_name

# The head starts from nothing, so it takes steps this many times the size of the encoder's.
HEAD_SPEED = {"full": 20.0, "lora": 1.0, "dp-lora": 3.0}
# The clipping norm, as a share of a normalised embedding's length. That length is what sets the
# size of a record's gradient in the head, and it is known without looking at the data.
CLIPPING_SHARE = 0.7


def prepare(settings: TransformerSettings, inputs: Encoded, context: PrepareContext) -> Prepared:
    texts = texts_of(inputs)
    identity = checksum(fetch(settings.checkpoint, context.report))
    reader = Reader(settings.checkpoint, settings.length)
    facts = text_facts(texts, reader.count_cut(texts))
    facts |= Facts(checkpoints=[record(settings.checkpoint, identity)])
    if settings.tuning == "head":
        key = ["mean embeddings", identity, settings.length, device_name()]
        step = f"Embedding {len(texts):,} texts"
        values = context.remember(
            key, lambda: _embed(settings, reader, texts, lambda done: context.report(done, step))
        )
        return Prepared(_embedded(inputs, values), identity, facts, partial(_embed_new, settings))
    # Loaded only to be checked, so that a bad checkpoint stops the run before any training.
    with compute.computing(1):
        if settings.tuning == "none":
            finished = FinishedClassifier(settings.checkpoint, reader, context.task.classes)
            facts |= Facts.model_validate(order_facts(finished.labels, context.task.classes))
        else:
            Embedder(settings.checkpoint, reader)
    return Prepared(inputs, identity, facts)


def train(settings: TransformerSettings, inputs: Encoded, job: Job) -> Classifier:
    reader = Reader(settings.checkpoint, settings.length)
    threads = compute.threads_for(job)
    with compute.computing(threads, job.seed):
        if settings.tuning == "none":
            finished = FinishedClassifier(settings.checkpoint, reader, job.task.classes).to(
                device_name()
            )
            return Classifier(reader, finished, threads, Facts(head_labels=list(finished.labels)))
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
            reader.read(texts_of(inputs.take(job.rows))),
            job,
        )
        if settings.tuning != "dp-lora":
            return Classifier(reader, module, threads, tune(settings, tuning))
        from mia_engine.models.recipes.language.private import tune_privately

        clipping_norm = CLIPPING_SHARE * math.sqrt(module.head.in_features)
        return Classifier(reader, module, threads, tune_privately(settings, tuning, clipping_norm))


def _embed(
    settings: TransformerSettings, reader: Reader, texts: list[str], report: Callable[[float], None]
) -> np.ndarray:
    report(0.0)
    with compute.computing(compute.all_cores()):
        embedder = Embedder(settings.checkpoint, reader).to(device_name())
        return score(embedder, reader.read(texts), report)


def _embedded(inputs: Encoded, values: np.ndarray) -> Encoded:
    return replace(inputs, values=values, categorical=np.zeros(values.shape[1], dtype=bool))


def _embed_new(settings: TransformerSettings, inputs: Inputs | Encoded) -> Encoded:
    reader, encoded = Reader(settings.checkpoint, settings.length), inputs.encoded
    return _embedded(encoded, _embed(settings, reader, texts_of(encoded), lambda _: None))
