"""Groups texts of like length, since a padding token costs as much as a real one."""

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mia_engine.core.errors import InputError, RunError
from mia_engine.data.encoded import Encoded
from mia_engine.models.facts import Facts
from mia_engine.models.recipes.networks.device import device_name

Tokens = tuple[int, ...]

# A processor is fastest while a piece's activations fit its cache; an accelerator wants more.
CPU_PIECE_TOKENS = 768
ACCELERATOR_PIECE_TOKENS = 4096
# One more pass through the model costs about as much as this share of a full piece.
PASS_COST = 1 / 16


def texts_of(inputs: Encoded) -> list[str]:
    if inputs.texts is None:
        raise InputError("A language model needs text. Choose a text dataset, or a text column.")
    return [str(text) for text in inputs.texts]


def text_facts(texts: Sequence[str], cut: int) -> Facts:
    return Facts(empty_texts=sum(not text.strip() for text in texts), cut_texts=cut)


def pieces(
    sequences: Sequence[Sized], rows: Sequence[int] | np.ndarray, *, packed: bool = False
) -> Iterator[list[int]]:
    """Split `rows` into runs of similar length, each small enough for one pass.

    Sequences that will be `packed` end to end take no padding.
    """
    most = CPU_PIECE_TOKENS if device_name() == "cpu" else ACCELERATOR_PIECE_TOKENS
    piece: list[int] = []
    real = 0
    for row in sorted(map(int, rows), key=lambda row: len(sequences[row])):
        length = len(sequences[row])
        padding = 0 if packed else len(piece) * length - real
        if piece and (real + padding + length > most or padding > most * PASS_COST):
            yield piece
            piece, real = [], 0
        piece.append(row)
        real += length
    if piece:
        yield piece


def padded(sequences: Sequence[Tokens], padding: int) -> dict[str, Tensor]:
    """A model's arguments, padded on the right so that no token's position moves."""
    lengths = torch.tensor([len(tokens) for tokens in sequences])
    width = int(lengths.max())
    ids = torch.tensor([[*tokens, *[padding] * (width - len(tokens))] for tokens in sequences])
    mask = (torch.arange(width) < lengths[:, None]).long()
    return {"input_ids": ids.to(device_name()), "attention_mask": mask.to(device_name())}


def score(
    forward: Callable[[Sequence[Any]], Tensor],
    sequences: Sequence[Any],
    progress: Callable[[float], None] = lambda _: None,
) -> np.ndarray:
    """`forward`'s row for each sequence.

    A result's last bits depend on its neighbours in a batch. Each distinct sequence is therefore
    scored once, in an order fixed by content: a record's place, which often gives away its
    membership, leaves no trace.
    """
    distinct = sorted(set(sequences))
    results: dict[Any, np.ndarray] = {}
    total, done = sum(map(len, distinct)), 0
    with torch.inference_mode():
        for rows in pieces(distinct, range(len(distinct))):
            piece = [distinct[row] for row in rows]
            results.update(zip(piece, forward(piece).cpu().numpy(), strict=True))
            done += sum(map(len, piece))
            progress(done / total)
    scores = np.stack([results[tokens] for tokens in sequences])
    require_finite_outputs(scores)
    return scores


def require_finite_outputs(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise RunError(
            "The model's outputs are not finite numbers: its training diverged, or its weights "
            "are damaged. If it was tuned here, lower the learning rate."
        )
