"""The modules that turn a text's tokens into an embedding, or into logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import transformers
from torch import Tensor, nn

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.language import compute
from mia_engine.models.recipes.language.batches import Tokens, padded, score, texts_of
from mia_engine.models.recipes.language.loading import (
    load_config,
    load_model,
    load_tokenizer,
    padding_token,
    token_limit,
)


@dataclass(frozen=True)
class Reader:
    """A model's tokenizer, which keeps at most `length` tokens, special ones included."""

    config: Any
    tokenizer: Any
    length: int

    @classmethod
    def load(cls, checkpoint: str, length: int, tokenizer_from: str = "") -> Self:
        """A checkpoint's own, unless `tokenizer_from` names another checkpoint."""
        config = load_config(checkpoint)
        tokenizer = load_tokenizer(tokenizer_from or checkpoint, config)
        return cls(config, tokenizer, min(length, token_limit(config, tokenizer)))

    @property
    def padding(self) -> int:
        return padding_token(self.config, self.tokenizer)

    def read(self, texts: Sequence[str]) -> list[Tokens]:
        # An empty text has no tokens at all where the tokenizer adds no special ones.
        return [tuple(ids) or (self.padding,) for ids in self._encode(texts, self.length)]

    def count_cut(self, texts: Sequence[str]) -> int:
        return sum(len(ids) > self.length for ids in self._encode(texts, self.length + 1))

    def _encode(self, texts: Sequence[str], length: int) -> list[list[int]]:
        return self.tokenizer(list(texts), truncation=True, max_length=length)["input_ids"]


@dataclass(frozen=True)
class Classifier:
    reader: Reader
    module: nn.Module
    threads: int
    facts: Facts

    def predict(self, inputs: Encoded) -> Outputs:
        with compute.computing(self.threads):
            return ClassScores.from_logits(score(self.module, self.reader.read(texts_of(inputs))))


class Embedder(nn.Module):
    """The mean of the encoder's last layer over a text's tokens."""

    def __init__(self, checkpoint: str, reader: Reader) -> None:
        super().__init__()
        model = load_model(checkpoint, transformers.AutoModel, "encoder", unused="pooler")
        if getattr(model, "pooler", None) is not None:
            model.pooler = None
        model.config.use_cache = False
        self.encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        self._padding = reader.padding

    def forward(self, sequences: Sequence[Tokens]) -> Tensor:
        batch = padded(sequences, self._padding)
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
        self.head = nn.Linear(reader.config.hidden_size, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, sequences: Sequence[Tokens]) -> Tensor:
        embeddings = self.embedder(sequences)
        return self.head(nn.functional.layer_norm(embeddings, embeddings.shape[1:]))


class OwnHeadClassifier(nn.Module):
    """A model with its own head, whose `columns` are its outputs for the data's classes."""

    def __init__(self, model: Any, columns: Sequence[int], padding: int) -> None:
        super().__init__()
        self.model, self._columns = model, list(columns)
        # A decoder finds each text's last token by this.
        model.config.pad_token_id = self._padding = padding

    def forward(self, sequences: Sequence[Tokens]) -> Tensor:
        return self.model(**padded(sequences, self._padding)).logits[:, self._columns].float()
