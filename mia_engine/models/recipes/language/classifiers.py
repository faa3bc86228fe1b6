"""The modules that turn a text's tokens into an embedding, or into logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.language import compute
from mia_engine.models.recipes.language.batches import score
from mia_engine.models.recipes.language.loading import load_model, require_embeddings
from mia_engine.models.recipes.language.precision import widened_products
from mia_engine.models.recipes.language.reader import (
    Reader,
    Tokenised,
    batch_of,
    sentences_of,
    takes_types,
)


@dataclass(frozen=True)
class Classifier:
    reader: Reader
    module: nn.Module
    threads: int
    facts: Facts

    def predict(self, inputs: Encoded) -> Outputs:
        records = self.reader.read(sentences_of(inputs))
        with compute.computing(self.threads):
            return ClassScores.from_logits(score(self.module, records))


class Embedder(nn.Module):
    """The mean of the encoder's last layer over a text's tokens."""

    def __init__(self, checkpoint: str, reader: Reader) -> None:
        super().__init__()
        model = load_model(checkpoint, transformers.AutoModel, "encoder", unused="pooler")
        if getattr(model, "pooler", None) is not None:
            model.pooler = None
        model.config.use_cache = False
        self.encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._padding, self._typed = reader.padding, takes_types(self.encoder)

    def forward(self, records: Sequence[Tokenised]) -> Tensor:
        batch = batch_of(records, self._padding, typed=self._typed)
        mask = batch["attention_mask"].unsqueeze(-1)
        return (self.encoder(**batch).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)


class NewClassifier(nn.Module):
    """An encoder with a new linear head on its normalised mean.

    The mean, unlike the first token, is informative before any tuning, and a head that starts
    at zero has no random guess to unlearn. DP-SGD has too few useful steps to do without either.
    """

    def __init__(self, checkpoint: str, reader: Reader, classes: int) -> None:
        super().__init__()
        self.embedder = Embedder(checkpoint, reader)
        self.head = nn.Linear(reader.config.get_text_config().hidden_size, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, records: Sequence[Tokenised]) -> Tensor:
        embeddings = self.embedder(records)
        return self.head(nn.functional.layer_norm(embeddings, embeddings.shape[1:]))


class OwnHeadClassifier(nn.Module):
    """A model with its own head, whose `columns` are its outputs for the data's classes."""

    def __init__(self, model: Any, columns: Sequence[int], padding: int) -> None:
        super().__init__()
        self.model, self._columns, self._typed = model, list(columns), takes_types(model)
        # A decoder finds each text's last token by this.
        model.config.get_text_config().pad_token_id = padding
        model.config.pad_token_id = self._padding = padding
        # XLNet's head reads the last place, even if that is padding.
        self._pads = getattr(model.config, "summary_type", "") not in ("last", "mean")

    def forward(self, records: Sequence[Tokenised]) -> Tensor:
        if not self._pads and len({*map(len, records)}) > 1:
            return torch.cat([self([one]) for one in records])
        require_embeddings(self.model, max(max(one.ids) for one in records))
        with widened_products(self.model.dtype):
            logits = self.model(**batch_of(records, self._padding, typed=self._typed)).logits
        return logits[:, self._columns].float()
