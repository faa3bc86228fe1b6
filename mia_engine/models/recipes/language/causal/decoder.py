"""Asking a decoder-only model about passages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from mia_engine.core.tokens import padded_rows
from mia_engine.models.recipes.language.batches import (
    Tokens,
    padded,
    pieces,
    require_finite_outputs,
)
from mia_engine.models.recipes.language.causal.matrices import fast_products
from mia_engine.models.recipes.language.causal.passages import Passage
from mia_engine.models.recipes.language.loading import require_embeddings
from mia_engine.models.recipes.networks.device import device_name

# What `Decoder.read` finds of each token, as `TokenScores` names it.
FIGURES = ("log_probs", "is_top", "entropy", "spread", "usual")
# So many rows of log-probabilities stay in a processor's cache while they are summed.
_CPU_ROWS, _ACCELERATOR_ROWS = 16, 1024
_LEAST_LOG_PROB = -1e4


@dataclass(frozen=True)
class Decoder:
    """A model that `packs` keeps passages apart when they are given to it end to end."""

    model: Any
    packs: bool = False

    def logits(self, passages: Sequence[Passage]) -> tuple[Tensor, Tensor]:
        """A row of logits for each scored token of these passages, and those tokens.

        The last layer, often half of the work, is given only the places that are scored. Padding
        comes after them, where a causal model cannot see it, and so needs no mask.
        """
        require_embeddings(self.model, max(max(one.tokens) for one in passages))
        read = [one.tokens[:-1] for one in passages]
        rows = np.repeat(np.arange(len(read)), [len(one.scored) for one in passages])
        places = np.concatenate([one.scored for one in passages]) - 1
        if self.packs and len({*map(len, read)}) > 1:
            given, starts = packed(read), np.cumsum([0, *map(len, read)])
            rows, places = 0 * rows, places + starts[rows]
        else:
            given = {"input_ids": padded(read, 0)["input_ids"]}
        head = self.model.get_output_embeddings()
        hook = head.register_forward_pre_hook(lambda _, hidden: (hidden[0][rows, places][None],))
        with hook, fast_products():
            logits = self.model(**given, use_cache=False).logits
        wanted = [one.tokens[place] for one in passages for place in one.scored]
        return logits.squeeze(0).float(), torch.tensor(wanted, device=device_name())

    def totals(self, passages: Sequence[Passage]) -> Tensor:
        """The log-probability of each passage's scored tokens together."""
        own = -torch.nn.functional.cross_entropy(*self.logits(passages), reduction="none")
        return torch.stack([one.sum() for one in own.split([len(p.scored) for p in passages])])

    def read(
        self, passages: Sequence[Passage], report: Callable[[float], None] = lambda _: None
    ) -> np.ndarray:
        """Each of the `FIGURES`, for each passage and scored token.

        As in `batches.score`, each distinct passage is read once, in an order fixed by content.
        """
        distinct = sorted({one for one in passages if one.scored})
        found: dict[Passage, np.ndarray] = {}
        total, done, usual = sum(len(one.scored) for one in distinct), 0, np.zeros(1)
        with torch.inference_mode():
            for rows in pieces(distinct, range(len(distinct))):
                piece = [distinct[row] for row in rows]
                figures, sums = _figures(*self.logits(piece))
                require_finite_outputs(figures)
                sizes = np.cumsum([len(one.scored) for one in piece])
                found.update(zip(piece, np.split(figures, sizes[:-1], axis=1), strict=True))
                usual, done = usual + sums / total, done + sizes[-1]
                report(done / total)
        each = [
            np.vstack([found[one], usual[[one.tokens[place] for place in one.scored]]])
            if one.scored
            else np.zeros((len(FIGURES), 0))
            for one in passages
        ]
        return np.stack([padded_rows([one[at] for one in each]) for at in range(len(FIGURES))])

    def continued(self, prompts: Sequence[Tokens], most: int) -> list[Tokens]:
        """The likeliest next token, again and again: greedy decoding."""
        width = max(map(len, prompts))
        ids = torch.tensor([[0] * (width - len(one)) + list(one) for one in prompts])
        mask = torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts])
        # A checkpoint's own settings could add sampling or a penalty.
        greedy = transformers.GenerationConfig(max_new_tokens=most, pad_token_id=0)
        inner = getattr(self.model, "get_base_model", lambda: self.model)()
        inner.generation_config = greedy
        with torch.inference_mode(), fast_products():
            made = inner.generate(ids.to(device_name()), attention_mask=mask.to(device_name()))
        return [tuple(row[width:]) for row in made.tolist()]


def packed(sequences: Sequence[Tokens]) -> dict[str, Tensor]:
    """A model's arguments for sequences in one row. Its positions show where each one begins."""
    ids = [token for one in sequences for token in one]
    positions = [place for one in sequences for place in range(len(one))]
    return {
        "input_ids": torch.tensor([ids], device=device_name()),
        "position_ids": torch.tensor([positions], device=device_name()),
    }


def _figures(logits: Tensor, tokens: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """All but the last of the `FIGURES`, and the sum of the rows' log-probabilities."""
    figures, sums = [], torch.zeros_like(logits[0])
    size = _CPU_ROWS if device_name() == "cpu" else _ACCELERATOR_ROWS
    for some, wanted in zip(logits.split(size), tokens.split(size), strict=True):
        log_probs = some.log_softmax(dim=1).clamp_(min=_LEAST_LOG_PROB)
        own = log_probs.gather(1, wanted[:, None])[:, 0]
        weighted = log_probs.clamp(min=-60).exp_().mul_(log_probs)
        mean, squares = weighted.sum(dim=1), weighted.mul_(log_probs).sum(dim=1)
        spread = (squares - mean**2).clamp_(min=1e-6).sqrt_()
        figures.append(torch.stack([own, own >= log_probs.amax(dim=1), -mean, spread]))
        sums += log_probs.sum(dim=0)
    return torch.cat(figures, dim=1).cpu().numpy(), sums.cpu().numpy().astype(float)
