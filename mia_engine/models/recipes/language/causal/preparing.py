"""The work that a generative model and its shadows share: tokens, and the reference's figures."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mia_engine.core.fingerprint import fingerprint
from mia_engine.data.canaries import Canaries
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import PrepareContext, Prepared
from mia_engine.models.recipes.language import compute, lora
from mia_engine.models.recipes.language.causal.checkpoints import Checkpoints
from mia_engine.models.recipes.language.causal.exposure import candidates
from mia_engine.models.recipes.language.causal.guards import require_readable
from mia_engine.models.recipes.language.causal.passages import Passage
from mia_engine.models.recipes.language.causal.scope import scope
from mia_engine.models.recipes.language.settings import CausalSettings
from mia_engine.models.recipes.networks.device import device_name


@dataclass(frozen=True)
class Corpus:
    """A passage for each record, and the reference's figures for them as `Decoder.read` gives."""

    passages: list[Passage]
    base: np.ndarray | None
    canaries: Canaries | None

    def take(self, rows: np.ndarray | slice) -> Self:
        passages = [self.passages[at] for at in np.arange(len(self.passages))[rows]]
        return replace(
            self, passages=passages, base=None if self.base is None else self.base[:, rows]
        )

    def content(self) -> list[Any]:
        canaries = self.canaries and [self.canaries.secrets, self.canaries.repeats]
        return [[(one.tokens, one.scored) for one in self.passages], canaries]

    @property
    def encoded(self) -> Encoded:
        return Encoded(np.zeros((len(self.passages), 0)), np.zeros(0, dtype=bool))


def prepare(settings: CausalSettings, inputs: Encoded, context: PrepareContext) -> Prepared:
    assert inputs.texts is not None
    checkpoints = Checkpoints(settings)
    used, tokeniser = checkpoints.fetch(context.report), checkpoints.tokeniser
    corpus = Corpus([tokeniser.read(one) for one in inputs.texts], None, context.canaries)
    require_readable(tokeniser, inputs.texts[0], corpus.passages)
    if context.canaries:
        candidates(context.canaries, tokeniser)
    facts = Facts(
        checkpoints=used,
        chat_note=scope(tokeniser, inputs.texts),
        unscored_texts=sum(not one.scored for one in corpus.passages),
        cut_texts=sum(one.cut for one in corpus.passages if one.scored),
    )
    if checkpoints.adapter:
        facts |= Facts(shadow_note=lora.shadow_note(settings))
    if checkpoints.reference:
        checkpoints.require_same_tokens(sorted({t for one in corpus.passages for t in one.tokens}))
        key = [
            "base model",
            checkpoints.reference_key,
            device_name(),
            fingerprint(corpus.content()[0]),
        ]
        base = context.remember(key, lambda: _read_reference(checkpoints, corpus, context))
        corpus = replace(corpus, base=base)
    return Prepared(corpus, [one.sha256 for one in used], facts)


def _read_reference(
    checkpoints: Checkpoints, corpus: Corpus, context: PrepareContext
) -> np.ndarray:
    step = f"Scoring {len(corpus.passages):,} texts with the base model"
    context.report(0.0, step)
    with compute.computing(compute.all_cores()):
        decoder = checkpoints.load_reference()
        return decoder.read(corpus.passages, lambda done: context.report(done, step))
