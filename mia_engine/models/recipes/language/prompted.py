"""Prepares, tunes and queries a generative model that answers a classification prompt."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job, PrepareContext, Prepared
from mia_engine.models.recipes.language import compute, precision
from mia_engine.models.recipes.language.answers import Answerer
from mia_engine.models.recipes.language.batches import score, text_facts, texts_of
from mia_engine.models.recipes.language.hub import fetch, record
from mia_engine.models.recipes.language.loading import in_float32
from mia_engine.models.recipes.language.prompts import options_for
from mia_engine.models.recipes.language.questions import Questions
from mia_engine.models.recipes.language.settings import PromptedSettings
from mia_engine.models.recipes.language.tuning import TuningJob, add_adapters, trainable, tune
from mia_engine.models.recipes.networks.device import device_name


@dataclass(frozen=True)
class PromptedModel:
    questions: Questions
    answerer: Answerer
    threads: int
    facts: Facts

    def predict(self, inputs: Encoded) -> Outputs:
        """Probabilities among the options, and each one's perplexity over the whole vocabulary."""
        with compute.computing(self.threads):
            sums = score(self.answerer, self.questions.read(texts_of(inputs))).astype(np.float64)
        lengths = np.array([len(answer) for answer in self.questions.answers])
        return replace(ClassScores.from_logits(sums), perplexity=np.exp(-sums / lengths))


def prepare(settings: PromptedSettings, inputs: Encoded, context: PrepareContext) -> Prepared:
    texts = texts_of(inputs)
    # Checked first, so that a slip in the options does not cost a download.
    options_for(settings.options, context.task.classes)
    fetch(settings.checkpoint, context.report)
    used = record(settings.checkpoint)
    questions = Questions(settings, context.task.classes)
    with compute.computing(1):
        held = _answerer(settings, questions).model.dtype
    # The classes' names reach the model through the prompt and the options.
    identity = [used.sha256, questions.prompt, list(questions.options)]
    facts = text_facts(texts, questions.count_cut(texts)) | Facts(checkpoints=[used])
    return Prepared(inputs, identity, facts | precision.facts_of(held))


def train(settings: PromptedSettings, inputs: Encoded, job: Job) -> PromptedModel:
    """Tuning minimises the mean token loss of the right answer, as instruction tuning does."""
    questions = Questions(settings, job.task.classes)
    facts = Facts(prompt=questions.prompt, options=list(questions.options))
    threads = compute.threads_for(job)
    with compute.computing(threads, job.seed):
        answerer = _answerer(settings, questions)
        if settings.tuning == "lora":
            add_adapters(answerer.model, settings.rank)
        answerer.to(device_name())
        if settings.tuning != "none":
            lengths = torch.tensor([len(a) for a in questions.answers], device=device_name())
            tuning = TuningJob(
                answerer,
                lambda prompts: answerer(prompts) / lengths,
                [{"params": trainable(answerer), "lr": settings.rate}],
                questions.read(texts_of(inputs.take(job.rows))),
                job,
            )
            facts |= tune(settings, tuning)
    return PromptedModel(questions, answerer, threads, facts)


def _answerer(settings: PromptedSettings, questions: Questions) -> Answerer:
    held = precision.as_saved if settings.tuning == "none" else in_float32
    return Answerer(settings.checkpoint, questions, held)
