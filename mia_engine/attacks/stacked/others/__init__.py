"""What a model's answers on the other records predict of its answer on each.

Most of an answer comes from other records. What is left is the record's own doing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mia_engine.attacks.blocks import similar_blocks
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.stacked.others.block import Block, predicted_and_excess
from mia_engine.attacks.stacked.others.choice import best_kernel
from mia_engine.attacks.stacked.others.trees import can_boost, grown
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.parallel import Workers
from mia_engine.core.seeds import subseed
from mia_engine.data.encoded import Preprocessor
from mia_engine.data.records import Records
from mia_engine.metrics.people import of_rows
from mia_engine.shadows.bank import on_scale_of

# The size of a block, and the boosters. Many records get less of both, to keep pace with shadows.
_FEW = 8000
_FOR_FEW, _FOR_MANY = (4000, 8), (2000, 3)
_LARGEST_BLOCK = 10_000
# Part of the key in the cache. Raise it when the same answers would give other arrays.
_METHOD = "others 1"


@dataclass(frozen=True)
class FromOthers:
    """Each array has a row for the target, and then one for each shadow.

    `excess` says, in several ways, how far φ is above what was `predicted`.
    `figures` say how it was done.
    """

    predicted: np.ndarray
    excess: np.ndarray
    figures: dict[str, Any]


def why_not(records: Records) -> str:
    """Why these records cannot predict each other's answers, if they cannot."""
    if records.task.generates:
        return "a generative model has no one answer that other texts could predict"
    return "" if records.can_be_learnt else "the records come without their features and labels"


def from_others(evidence: Evidence, target: np.ndarray, shadows: np.ndarray) -> FromOthers:
    """Predict each model's φ on each record from its φ on other people's. No model is asked."""
    records, bank, phi = evidence.records, evidence.shadows(), np.vstack([target, shadows])
    labels, task = records.labels, records.task
    largest, effort = _block_and_effort(records, len(shadows))
    places = similar_blocks(records.encoded, largest)
    preprocessor, seed = Preprocessor.fit(records.encoded), subseed(evidence.seed, "others", 0)

    def rows_of(some: np.ndarray | slice) -> np.ndarray:
        return preprocessor.transform(records.encoded.take(some)).astype(np.float32)

    def block(some: np.ndarray) -> Block:
        person = of_rows(records.person, some)
        return Block(rows_of(some), labels[some], len(task.classes), person, phi[:, some])

    votes = getattr(bank.signals(0).outputs, "votes", 0) and not bank.are_guessed
    kind = "forest" if votes else best_kernel(block(places[len(places) // 2]), seed)

    def solve() -> np.ndarray:
        leaves = None
        if kind != "smooth":
            leaves = grown(kind, rows_of(slice(None)), labels, task.classifies, effort, seed)
        tasks = ((block(one), kind, leaves and leaves.take(one)) for one in places)
        workers = evidence.workers if len(places) > 1 else Workers(1)
        each = workers.map(predicted_and_excess, tasks)
        label = "Predicting each answer from the others"
        found = np.concatenate(list(evidence.progress.track(each, len(places), label)), axis=2)
        return np.asarray(found[:, :, np.argsort(np.concatenate(places))])

    if evidence.shadow_trainer:
        # Another attack, or another number of rounds, needs the very same arrays.
        key = fingerprint(_METHOD, kind, evidence.seed, records.checksum, records.person, phi)
        found = evidence.trainer.cache.remember(key, solve)
    else:
        found = solve()
    if bank.are_guessed:
        for one in found:
            one[1:] = on_scale_of(one[0], one[1:])
    figures = {"kernel": kind, "blocks": len(places)}
    if kind == "forest" and not votes and not can_boost():
        figures["obstacle"] = "LightGBM does not load here"
    return FromOthers(found[0], found[1:], figures)


def _block_and_effort(records: Records, shadows: int) -> tuple[int, int]:
    """The most records in a block, and how many boosters to fit."""
    size, effort = _FOR_FEW if records.audited <= _FEW else _FOR_MANY
    if records.task.width > 2:
        # Each class is solved by itself.
        commonest = np.bincount(records.labels).max() / records.audited
        size = min(_LARGEST_BLOCK, int(size / commonest))
    return size, min(effort, shadows // 2)
