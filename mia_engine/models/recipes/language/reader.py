"""From a classifier's texts, or pairs of them, to its tokens."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor

from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.models.recipes.language.batches import Tokens, padded, texts_of
from mia_engine.models.recipes.language.loading import (
    load_config,
    load_tokenizer,
    padding_token,
    token_limit,
)

Text = str | tuple[str, str]

_MOST_CHECKED = 500


@dataclass(frozen=True, order=True)
class Tokenised:
    """`types` say which sentence each token is of, where the tokenizer gives them."""

    ids: Tokens
    types: Tokens = ()

    def __len__(self) -> int:
        return len(self.ids)


def sentences_of(inputs: Encoded) -> Sequence[Text]:
    return texts_of(inputs) if inputs.pairs is None else [(a, b) for a, b in inputs.pairs]


def takes_types(model: Any) -> bool:
    inner = getattr(model, "get_base_model", lambda: model)()
    return "token_type_ids" in inspect.signature(inner.forward).parameters


def batch_of(records: Sequence[Tokenised], padding: int, *, typed: bool) -> dict[str, Tensor]:
    batch = padded([one.ids for one in records], padding)
    if typed and records[0].types:
        batch["token_type_ids"] = padded([one.types for one in records], 0)["input_ids"]
    return batch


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

    def read(self, texts: Sequence[Text]) -> list[Tokenised]:
        found = self._encode(texts, self.length)
        types = found.get("token_type_ids")
        # An empty text has no tokens at all where the tokenizer adds no special ones.
        return [
            Tokenised(tuple(ids) or (self.padding,), (tuple(types[at]) or (0,)) if types else ())
            for at, ids in enumerate(found["input_ids"])
        ]

    def count_cut(self, texts: Sequence[Text]) -> int:
        found = self._encode(texts, self.length + 1)
        return sum(len(ids) > self.length for ids in found["input_ids"])

    def unknown_shares(self, texts: Sequence[Text]) -> np.ndarray:
        """The share of each text's tokens that stand for what the tokenizer does not know."""
        core = getattr(getattr(self.tokenizer, "backend_tokenizer", None), "model", None)
        name = getattr(core, "unk_token", None) or self.tokenizer.unk_token
        unknown = self.tokenizer.convert_tokens_to_ids(name) if name else None
        found = self._encode(texts, self.length, add_special_tokens=False)["input_ids"]
        # Some tokenizers drop what they do not know.
        return np.array(
            [
                ids.count(unknown) / len(ids) if ids else 1 if "".join(text).strip() else np.nan
                for ids, text in zip(found, texts, strict=True)
            ]
        )

    def require_known(self, checkpoint: str, texts: Sequence[Text]) -> None:
        shares = self.unknown_shares(texts[:: max(1, len(texts) // _MOST_CHECKED)])
        shares = shares[~np.isnan(shares)]
        if len(shares) and shares.mean() > 0.5:
            raise InputError(
                f"The tokenizer of '{Path(checkpoint).name}' does not know {shares.mean():.0%} of "
                "the texts' tokens, so the model cannot read them. Save the tokenizer that it was "
                "trained with beside it, with save_pretrained(). If that is the one, the texts are "
                "in another language or are garbled: name the files' encoding in data.encoding."
            )

    def _encode(self, texts: Sequence[Text], length: int, **options: bool) -> Any:
        return self.tokenizer(list(texts), truncation=True, max_length=length, **options)
