"""The categories and the words that an ONNX graph learnt."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from mia_engine.data.inputs import Inputs
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.onnx_encoders import Lookup
from mia_engine.models.adapters.onnx_graph import attributes
from mia_engine.models.file.onnx.wiring import Node, Wiring, array, dense, key
from mia_engine.models.file.parts import FilePart, Held, on_rows
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import category_places
from mia_engine.models.file.values.words import text_counts


def category_parts(wiring: Wiring) -> Iterator[FilePart]:
    lookups = [one for one in wiring.graph.lookups() if not one.words]
    # An imputer looks for its one word in this way too.
    lookups = [one for one in lookups if len(one.known) > 1]
    held = []
    for at, lookup in enumerate(lookups):
        node = wiring.node(lookup.answer)
        wiring.take(node)
        held.append(_categories(lookup, at, node))
    if not held:
        return
    count = sum(len(one.values) for one in held)
    holds = f"{count:,} categories, which are every value that the training rows have in a column"
    if any(one.outcomes is not None for one in held):
        holds += ", and the mean outcome of each"
    feed = on_rows(partial(wiring.values, [one.value for one in lookups]))
    yield FilePart("Encoder", f"{holds}.", held=tuple(held), feed=feed)


def _categories(lookup: Lookup, at: int, node: Node) -> Held:
    def match(candidates: Candidates) -> np.ndarray:
        cells = dense(candidates.rows[at])
        return category_places(cells.ravel(), lookup.known).reshape(cells.shape)

    what = f"categories of {quoted(lookup.inputs)}" if len(lookup.inputs) == 1 else "categories"
    held, own = Held(what, lookup.known, match, complete=True), attributes(node)
    means = array(own.get("values_floats", own.get("values_tensor", ())))
    if means.dtype.kind != "f" or _are_places(means[np.isfinite(means)]):
        return held
    return replace(held, outcomes=means[:, None], outcome_of=_labels)


def _are_places(values: np.ndarray) -> bool:
    """Whether they only number the categories. Many outcomes of 0 and 1 do not."""
    return bool(np.all(values % 1 == 0)) and (len(values) <= 2 or len(np.unique(values)) > 2)


def _labels(candidates: Candidates) -> np.ndarray:
    return candidates.labels[:, None].astype(float)


def vocabulary_parts(wiring: Wiring) -> Iterator[FilePart]:
    for node in wiring.left("TfIdfVectorizer"):
        wiring.take(node)
        phrases, counts, averages = _phrases(node), None, 0
        holds = f"{len(phrases):,} words or phrases of the training texts"
        if weighted := wiring.next_step(key(node), "Mul"):
            wiring.take(wiring.node(weighted[0]))
        weights = weighted[1].ravel() if weighted else array(attributes(node).get("weights", ()))
        if len(np.unique(weights)) > 1:
            holds += ", and how many training texts have each"
            counts = text_counts(weights, True) if len(weights) == len(phrases) else None
            averages = len(weights) if counts is None else 0
        held = Held("words", phrases, lambda candidates: candidates.rows, counts=counts)
        feed = on_rows(partial(_counted, wiring, node))
        yield FilePart("Vocabulary", f"{holds}.", held=(held,), averages=averages, feed=feed)


def _phrases(node: Node) -> list[str]:
    """The phrase that each column counts. The node lists words, then pairs, and so on."""
    own = attributes(node)
    pool = [one.decode() for one in own.get("pool_strings", ())]
    pool = pool or [str(one) for one in own["pool_int64s"]]
    starts, listed = own["ngram_counts"], []
    for length, (start, end) in enumerate(zip(starts, [*starts[1:], len(pool)], strict=True), 1):
        listed += [" ".join(pool[at : at + length]) for at in range(start, end, length)]
    by_column = dict(zip(own["ngram_indexes"], listed, strict=True))
    return [by_column.get(at, "") for at in range(max(by_column) + 1)]


def _counted(wiring: Wiring, node: Node, inputs: Inputs) -> sparse.csr_array:
    return sparse.csr_array(wiring.values([key(node)], inputs)[0])
