"""What scikit-learn's vectorizers hold: the words of the training texts, and their counts."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mia_engine.models.file.parts import HOLDS_NOTHING, FilePart, Held
from mia_engine.models.file.sums import Candidates

_WHOLE_VOCABULARY = {"min_df": 1, "max_df": 1.0, "max_features": None, "vocabulary": None}
_MOST_TRIED = 1000


def keeps_every_word(vectorizer: Any) -> bool:
    # As a whole number, 1 is a count of texts, and as a fraction it is all of them.
    return all(
        repr(getattr(vectorizer, key)) == repr(one) for key, one in _WHOLE_VOCABULARY.items()
    )


def vocabulary_part(vectorizer: Any) -> FilePart:
    words = sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.get)
    # Before version 1.5, scikit-learn kept the words that it left out, too.
    dropped = sorted(getattr(vectorizer, "stop_words_", None) or ())
    idf = getattr(getattr(vectorizer, "_tfidf", None), "idf_", None)
    counts = None if idf is None or dropped else text_counts(idf, vectorizer.smooth_idf)
    complete = keeps_every_word(vectorizer) or bool(dropped)
    places = {word: place for place, word in enumerate([*words, *dropped])}
    match = partial(_words_of, vectorizer.build_analyzer(), places)
    holds = f"{len(places):,} words or phrases of the training texts"
    if vectorizer.vocabulary is not None:
        holds = f"{len(places):,} words or phrases that it was given"
    if idf is not None:
        holds += ", and how many training texts have each"
    held = Held("words", list(places), match, complete, counts=counts)
    return FilePart(type(vectorizer).__name__, f"{holds}.", held=(held,))


def weights_part(weights: Any) -> FilePart:
    """For a TfidfTransformer, whose columns stand for words or their hashes."""
    name, holds = type(weights).__name__, "How many training texts have each word."
    if not hasattr(weights, "idf_"):
        return FilePart(name, HOLDS_NOTHING)
    if (counts := text_counts(weights.idf_, weights.smooth_idf)) is None:
        return FilePart(name, holds, averages=len(weights.idf_))
    seen = np.flatnonzero(counts)

    def match(candidates: Candidates) -> Any:
        has = (sparse.csr_array(candidates.rows) != 0).astype(float)
        return sparse.hstack([has[:, seen], sparse.csr_array(has @ (counts == 0)[:, None])])

    held = Held("numbers of the words' columns", seen, match, complete=True, counts=counts[seen])
    return FilePart(name, holds, held=(held,))


def pairs_part(vectorizer: Any) -> FilePart:
    """For a DictVectorizer, which names a column after each key, or each key with its text."""

    def match(candidates: Candidates) -> Any:
        return sparse.csr_array(vectorizer.transform(candidates.rows))

    held = Held("keys and values", vectorizer.feature_names_, match)
    holds = "Every key of the training rows, with each value that is text."
    return FilePart(type(vectorizer).__name__, holds, held=(held,))


def _words_of(
    analyse: Callable[[str], Iterable[str]], places: Mapping[str, int], candidates: Candidates
) -> sparse.csr_array:
    found: list[int] = []
    ends, unknown = [0], len(places)
    for text in candidates.rows:
        found.extend({places.get(word, unknown) for word in analyse(text)})
        ends.append(len(found))
    return sparse.csr_array((np.ones(len(found)), found, ends), (len(ends) - 1, unknown + 1))


def text_counts(idf: np.ndarray, smooth: bool) -> np.ndarray | None:
    """A word's weight shows its count but for a common factor, which makes all counts whole."""
    idf = np.asarray(idf, dtype=float)
    ratios = np.exp(idf[np.isfinite(idf)].max() - idf)
    rarest = np.unique(ratios)[:50]
    for factor in range(1, _MOST_TRIED):
        if np.allclose(factor * rarest, (factor * rarest).round(), rtol=1e-5, atol=0):
            return (factor * ratios).round() - bool(smooth)
    return None
