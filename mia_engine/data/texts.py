"""Sentences as numbers, for the blind baselines and for models that cannot read."""

import re
import zlib

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.wording import some_names
from mia_engine.data.readers.tables import find_column

STYLE = (
    "length in words",
    "length in characters",
    "a closing full stop",
    "capitals",
    "punctuation",
)
_BUCKETS = 256
_WORD = re.compile(r"\w+|[^\w\s]")
# Thai, Japanese and Chinese have no spaces, so there a word is taken to be two letters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_SPACED = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")
_SENTENCE_WORDS = 3


def text_values(texts: np.ndarray) -> np.ndarray:
    """The `STYLE` of each text, then its words, hashed so that nothing is fitted."""
    values = np.zeros((len(texts), len(STYLE) + _BUCKETS), dtype=np.float32)
    for row, text in zip(values, texts, strict=True):
        words = _WORD.findall(text.lower())
        marks = sum(not word[0].isalnum() for word in words)
        closed = text.rstrip().endswith((".", "!", "?"))
        row[: len(STYLE)] = len(words), len(text), closed, sum(map(str.isupper, text)), marks
        row[[len(STYLE) + zlib.crc32(word.encode()) % _BUCKETS for word in words]] = 1
    return values


def text_column(features: pd.DataFrame, named: str, *, needed: bool) -> str | None:
    """The column of sentences: the one named, or the only one that could be meant."""
    if named:
        return find_column(features, named)
    if not needed and features.shape[1] > 1:
        return None
    words = [name for name in features if not pd.api.types.is_numeric_dtype(features[name])]
    candidates = sentence_columns(features) or (words if needed else [])
    if len(candidates) == 1:
        return str(candidates[0])
    if needed:
        found = (
            f"These could be meant: {some_names(candidates)}." if candidates else "There is none."
        )
        raise InputError(f"This model needs one column of text; name it in data.text. {found}")
    return None


def sentence_columns(features: pd.DataFrame) -> list[str]:
    """The columns whose cells have a few words on average."""
    worded = [name for name in features if not pd.api.types.is_numeric_dtype(features[name])]
    sample = features[worded].head(1000).fillna("").astype(str)
    counts = {name: [len(_SPACED.findall(cell)) for cell in sample[name]] for name in worded}
    return [name for name in worded if np.mean(counts[name]) >= _SENTENCE_WORDS]


def wordiest_column(features: pd.DataFrame) -> str | None:
    """The column with the longest sentences, if any holds sentences that seldom repeat."""
    sample = features.head(1000).select_dtypes(exclude=["number", "bool"]).fillna("").astype(str)
    words = {
        str(name): column.str.split().str.len().mean()
        for name, column in sample.items()
        if column.nunique() > len(column) / 2
    }
    longest = max(words, key=words.__getitem__, default=None)
    return longest if longest and words[longest] >= _SENTENCE_WORDS else None


def outermost(texts: pd.Series) -> np.ndarray:
    """Marks the texts that are not a run of words from a longer one."""
    phrases = [tuple(text.split()) for text in texts]
    every, inner = set(phrases), set[tuple[str, ...]]()
    for words in sorted(every, key=len, reverse=True):
        if words not in inner:
            spans = (words[a:b] for a in range(len(words)) for b in range(a + 1, len(words) + 1))
            inner |= {span for span in spans if span in every} - {words}
    return np.array([words not in inner for words in phrases])
