"""Prepares, tunes and queries a generative model that answers a classification prompt."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from mia_engine.models.inputs import Inputs
from mia_engine.models.language import compute
from mia_engine.models.language.answers import Answerer
from mia_engine.models.language.batches import score, text_facts, texts_of
from mia_engine.models.language.files import checksum
from mia_engine.models.language.hub import fetch
from mia_engine.models.language.prompts import options_for
from mia_engine.models.language.questions import Questions
from mia_engine.models.language.settings import PromptedSettings
from mia_engine.models.language.tuning import Lesson, add_adapters, trainable, tune
from mia_engine.models.networks.device import device_name
from mia_engine.models.recipe import Job, Prepared, Workshop
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class PromptedModel:
    questions: Questions
    answerer: Answerer
    threads: int
    facts: dict[str, Any]

    def predict(self, inputs: Inputs) -> Outputs:
        """Probabilities among the options, and each one's perplexity over the whole vocabulary."""
        with compute.computing(self.threads):
            sums = score(self.answerer, self.questions.read(texts_of(inputs))).astype(np.float64)
        lengths = np.array([len(answer) for answer in self.questions.answers])
        return replace(Outputs.from_logits(sums), perplexity=np.exp(-sums / lengths))


def prepare(settings: PromptedSettings, inputs: Inputs, workshop: Workshop) -> Prepared:
    texts = texts_of(inputs)
    # Checked first, so that a slip in the options does not cost a download.
    options_for(settings.options, workshop.names)
    identity = checksum(fetch(settings.checkpoint, workshop.report))
    questions = Questions(settings, workshop.names)
    with compute.computing(1):
        Answerer(settings.checkpoint, questions)
    # The classes' names reach the model through the prompt and the options.
    asked = [identity, questions.prompt, list(questions.options)]
    return Prepared(inputs, asked, text_facts(texts, questions.count_cut(texts)))


def train(settings: PromptedSettings, inputs: Inputs, job: Job) -> PromptedModel:
    """Tuning minimises the mean token loss of the right answer, as instruction tuning does."""
    questions = Questions(settings, job.names)
    facts: dict[str, Any] = {"prompt": questions.prompt, "options": list(questions.options)}
    threads = compute.threads_for(job)
    with compute.computing(threads, job.seed):
        answerer = Answerer(settings.checkpoint, questions)
        if settings.tuning == "lora":
            add_adapters(answerer.model, settings.rank)
        answerer.to(device_name())
        if settings.tuning != "none":
            lengths = torch.tensor([len(a) for a in questions.answers], device=device_name())
            lesson = Lesson(
                answerer,
                lambda prompts: answerer(prompts) / lengths,
                [{"params": trainable(answerer), "lr": settings.rate}],
                questions.read(texts_of(inputs.take(job.rows))),
                job,
            )
            facts |= tune(settings, lesson)
    return PromptedModel(questions, answerer, threads, facts)
