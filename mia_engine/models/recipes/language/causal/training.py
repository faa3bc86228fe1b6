"""Tuning a generative model, and all that is then asked of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mia_engine.core.tokens import TokenScores, prompt_lengths, spelt_out
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language import compute
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.decoder import FIGURES, Decoder
from mia_engine.models.recipes.language.causal.exposure import candidates, exposures
from mia_engine.models.recipes.language.causal.passages import Passage, Tokeniser
from mia_engine.models.recipes.language.causal.preparing import Corpus
from mia_engine.models.recipes.language.settings import CausalSettings
from mia_engine.models.recipes.language.tuning import TuningJob, add_adapters, trainable, tune

# Nearly every text's gradient is longer, so each counts alike (Li et al., 2022).
_CLIPPING_NORM = 0.1
# The target is read on a sample of the texts, after at most so many of its earlier epochs.
_SAMPLE, _MOST_EPOCHS_READ = 400, 4
# It continues the texts that it knows best, and a few others, by at most so many tokens.
_BEST_KNOWN, _OTHERS, _MOST_GENERATED = 18, 6, 48
_TRAINING_SHARE = 0.75


@dataclass(frozen=True)
class Generative:
    """Only the target is `watch`ed, and only it generates. `earlier` is for a sample of texts."""

    decoder: Decoder
    tokeniser: Tokeniser
    threads: int
    watch: Callable[[float, Sequence[float]], None] | None
    facts: Facts
    earlier: dict[Passage, list[float]] = field(default_factory=dict)

    def predict(self, inputs: Corpus) -> TokenScores:
        passages = inputs.passages
        with compute.computing(self.threads):
            figures = self.decoder.read(passages, self._report)
            scores = replace(spelt_out([one.spelt() for one in passages]), **_named(figures))
            if inputs.base is not None:
                base = inputs.base[:, :, : figures.shape[2]]
                scores = replace(scores, base=TokenScores(**_named(base)))
            if self.earlier:
                unread = [np.nan] * len(self.facts.epochs_read)
                earlier = np.array([self.earlier.get(one, unread) for one in passages])
                scores = replace(scores, earlier=earlier)
            return self._with_continuations(scores, passages) if self.watch else scores

    def _report(self, done: float) -> None:
        if self.watch:
            start = _TRAINING_SHARE if self.facts.loss_curve else 0
            self.watch(start + (1 - start) * done, self.facts.loss_curve)

    def _with_continuations(self, scores: TokenScores, passages: list[Passage]) -> TokenScores:
        given = prompt_lengths(scores.lengths)
        rest = np.arange(scores.log_probs.shape[1]) >= given[:, None]
        known = scores.sums(scores.log_probs * rest) / np.maximum(scores.lengths - given, 1)
        order = [at for at in np.argsort(-known, kind="stable") if given[at] > 1]
        others = order[_BEST_KNOWN:]
        chosen = order[:_BEST_KNOWN] + others[:: max(1, len(others) // _OTHERS)][:_OTHERS]
        if not chosen:
            return scores
        prompts = [passages[at].tokens[: passages[at].scored[given[at]]] for at in chosen]
        wanted = np.minimum((scores.lengths - given)[chosen], _MOST_GENERATED)
        most = min(int(wanted.max()), self.tokeniser.length - max(map(len, prompts)))
        made, decode = self.decoder.continued(prompts, most), self.tokeniser.tokenizer.decode
        # Some tokenizers drop the space before the first token that they decode.
        texts = [
            decode(prompt[-1:] + one[:size]).removeprefix(decode(prompt[-1:]))
            for prompt, one, size in zip(prompts, made, wanted, strict=True)
        ]
        generated = np.full(len(passages), -1)
        generated[chosen] = len(scores.spellings) + np.arange(len(chosen))
        return replace(scores, spellings=(*scores.spellings, *texts), generated=generated)


def train(settings: CausalSettings, corpus: Corpus, job: Job) -> Generative:
    checkpoints, threads = Checkpoints(settings), compute.threads_for(job)
    tokeniser, canaries = checkpoints.tokeniser, corpus.canaries
    with compute.computing(threads, job.seed):
        model = Generative(checkpoints.load(), tokeniser, threads, job.watch, Facts())
        if settings.tuning == "none":
            return replace(model, facts=checkpoints.facts_of(model.decoder))
        if settings.tuning != "full" and not checkpoints.adapter:
            add_adapters(model.decoder.model, settings.rank)
        planted = [tokeniser.read(one) for one in canaries.planted()] if canaries else []
        passages = [one for one in corpus.take(job.rows).passages if one.scored] + planted
        facts = _tune(settings, model, passages, corpus, job)
        if canaries and job.watch:
            secrets = candidates(canaries, tokeniser)
            facts |= Facts(canaries=exposures(canaries, secrets, model.decoder))
    return replace(model, facts=facts)


def _tune(
    settings: CausalSettings, model: Generative, passages: list[Passage], corpus: Corpus, job: Job
) -> Facts:
    """Every token weighs the same, as in Hugging Face's Trainer."""
    decoder, tokens = model.decoder, float(np.mean([len(one.scored) for one in passages]))
    distinct = sorted({one for one in corpus.passages if one.scored})
    order = np.random.default_rng(job.seed).permutation(len(distinct))
    sample = [distinct[at] for at in order[:_SAMPLE]]
    steps = np.geomspace(1, settings.epochs, _MOST_EPOCHS_READ + 1).round().astype(int)
    read = sorted({*steps.tolist()} - {settings.epochs}) if job.watch else []

    def after_epoch(epoch: int) -> None:
        if epoch in read:
            for one, own in zip(sample, np.nanmean(decoder.read(sample)[0], axis=1), strict=True):
                model.earlier.setdefault(one, []).append(float(own))

    def watch(done: float, curve: Sequence[float]) -> None:
        if job.watch:
            job.watch(_TRAINING_SHARE * done, curve)

    tuning = TuningJob(
        decoder.model,
        lambda some: decoder.totals(some)[:, None] / tokens,
        [{"params": trainable(decoder.model), "lr": settings.rate}],
        passages,
        replace(job, labels=np.zeros(len(passages), dtype=int), watch=watch),
        after_epoch,
        decoder.packs,
    )
    if settings.tuning != "dp-lora":
        return tune(settings, tuning) | Facts(epochs_read=read)
    from mia_engine.models.recipes.language.private import tune_privately

    return tune_privately(settings, tuning, _CLIPPING_NORM) | Facts(epochs_read=read)


def _named(figures: np.ndarray) -> dict[str, Any]:
    return dict(zip(FIGURES, figures, strict=True))
