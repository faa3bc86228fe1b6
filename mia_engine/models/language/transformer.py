"""Prepares, tunes and queries a transformer classifier."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import nn

from mia_engine.models.inputs import Inputs
from mia_engine.models.language import compute
from mia_engine.models.language.batches import score, text_facts, texts_of
from mia_engine.models.language.classifiers import (
    Embedder,
    FinishedClassifier,
    NewClassifier,
    Reader,
)
from mia_engine.models.language.files import checksum
from mia_engine.models.language.hub import fetch
from mia_engine.models.language.settings import TransformerSettings
from mia_engine.models.language.tuning import Lesson, add_adapters, trainable, tune
from mia_engine.models.networks.device import device_name
from mia_engine.models.recipe import Job, Prepared, Workshop
from mia_engine.signals.outputs import Outputs

# The head starts from nothing, so it takes steps this many times the size of the encoder's.
HEAD_SPEED = {"full": 20.0, "lora": 1.0, "dp-lora": 3.0}
# The clipping norm, as a share of a normalised embedding's length. That length is what sets the
# size of a record's gradient in the head, and it is known without looking at the data.
CLIPPING_SHARE = 0.7


@dataclass(frozen=True)
class Classifier:
    reader: Reader
    module: nn.Module
    threads: int
    facts: dict[str, Any]

    def predict(self, inputs: Inputs) -> Outputs:
        with compute.computing(self.threads):
            return Outputs.from_logits(score(self.module, self.reader.read(texts_of(inputs))))


def prepare(settings: TransformerSettings, inputs: Inputs, workshop: Workshop) -> Prepared:
    texts = texts_of(inputs)
    identity = checksum(fetch(settings.checkpoint, workshop.report))
    reader = Reader(settings.checkpoint, settings.length)
    facts = text_facts(texts, reader.count_cut(texts))
    if settings.tuning == "head":
        key = ["mean embeddings", identity, settings.length, device_name()]
        values = workshop.remember(key, lambda: _embed(settings, reader, texts, workshop))
        inputs = replace(inputs, values=values, categorical=np.zeros(values.shape[1], dtype=bool))
        return Prepared(inputs, identity, facts)
    # Loaded only to be checked, so that a bad checkpoint stops the run before any training.
    with compute.computing(1):
        if settings.tuning == "none":
            FinishedClassifier(settings.checkpoint, reader, workshop.names)
        else:
            Embedder(settings.checkpoint, reader)
    return Prepared(inputs, identity, facts)


def train(settings: TransformerSettings, inputs: Inputs, job: Job) -> Classifier:
    reader = Reader(settings.checkpoint, settings.length)
    threads = compute.threads_for(job)
    with compute.computing(threads, job.seed):
        if settings.tuning == "none":
            finished = FinishedClassifier(settings.checkpoint, reader, job.names).to(device_name())
            return Classifier(reader, finished, threads, {"head_labels": finished.labels})
        module = NewClassifier(settings.checkpoint, reader, job.classes)
        if settings.tuning != "full":
            add_adapters(module.embedder.encoder, settings.rank)
        module.to(device_name())
        lesson = Lesson(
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
            return Classifier(reader, module, threads, tune(settings, lesson))
        from mia_engine.models.language.private import tune_privately

        clipping_norm = CLIPPING_SHARE * math.sqrt(module.head.in_features)
        return Classifier(reader, module, threads, tune_privately(settings, lesson, clipping_norm))


def _embed(
    settings: TransformerSettings, reader: Reader, texts: list[str], workshop: Workshop
) -> np.ndarray:
    step = f"Embedding {len(texts):,} texts"
    workshop.report(0.0, step)
    with compute.computing(compute.all_cores()):
        embedder = Embedder(settings.checkpoint, reader).to(device_name())
        return score(embedder, reader.read(texts), lambda done: workshop.report(done, step))
