"""Records as the blind learners see them, with measures of how noisy and unusual each one is."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.review.drift.sample import Sample

_MOST_FITTED = 3000
_MOST_CATEGORIES = 32
_MOST_PIXELS = 256
_COMPONENTS = 16
_UNSHRUNK = 20
_NEIGHBOURS_AMONG = 256
_CELLS_AT_ONCE = 4_000_000
# The distances of so many rows stay in the processor's cache.
_DISTANCES_AT_ONCE = 512
_WORD_BUCKETS = 2**14
_LARGEST = 1e30

OF_IMAGES = ("brightness", "contrast", "sharpness", "grain")


class Encoding:
    """Fitted on the pooled records, with no sight of membership.

    A model reacts to noise that is spread too thinly over the columns for a tree or a line to
    find. The `summaries` gather it up: one named column for each way of being unusual.
    """

    def __init__(self, sample: Sample, rng: np.random.Generator) -> None:
        self._sample = sample
        fitted = rng.permutation(len(sample))[:_MOST_FITTED]
        numbers = self._numbers(fitted)
        empty = np.isnan(numbers)
        self._gappy = empty.any(axis=0)
        self._mean = np.where(empty, 0, numbers).sum(axis=0) / np.maximum(1, (~empty).sum(axis=0))
        spread = np.where(empty, 0, numbers - self._mean).std(axis=0)
        if sample.image:
            spread = np.full_like(spread, spread.max())
        self._scale = np.where(spread > 0, spread, 1)
        self._hot_column, self._hot_code = _commonest(sample, fitted)
        self._fit_components(self._standard(numbers))
        self._anchors = fitted[:_NEIGHBOURS_AMONG]
        self._at_anchors = self._standard(numbers[:_NEIGHBOURS_AMONG])
        self._words = None if sample.texts is None else _word_counts(sample.texts)
        parts = [self._summarise(rows) for rows in self.chunks(np.arange(len(sample)))]
        self.summaries = {name: np.concatenate([one[name] for one in parts]) for name in parts[0]}
        if self._words is not None:
            self.summaries["rare words"] = _rare_words(self._words)
        elif not sample.image and len(self._mean):
            numeric = np.flatnonzero(~sample.categorical)
            each = (rarity(sample.values[:, place]) for place in numeric)
            self.summaries["unrounded or rare values"] = sum(each, np.zeros(len(sample)))
        self._summaries = standardised(list(self.summaries.values()), len(sample)).copy("C")

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Few enough rows at a time to keep memory flat."""
        width = self._sample.values.shape[1] + len(self._hot_code) + len(OF_IMAGES)
        yield from np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE)

    def columns(self, rows: np.ndarray, chosen: np.ndarray | None = None) -> np.ndarray:
        """Standardised numbers, gaps, and each category's commonest values; or those `chosen`."""
        numbers = self._numbers(rows)
        own = np.hstack([self._standard(numbers), np.isnan(numbers[:, self._gappy])])
        if chosen is None:
            return np.hstack([own, self._hot(rows, slice(None))], dtype=np.float32)
        is_own = chosen < own.shape[1]
        columns = np.empty((len(rows), len(chosen)), dtype=np.float32)
        columns[:, is_own] = own[:, chosen[is_own]]
        columns[:, ~is_own] = self._hot(rows, chosen[~is_own] - own.shape[1])
        return columns

    def views(self, rows: np.ndarray, beside: np.ndarray) -> tuple[np.ndarray, Any]:
        """The rows as trees see them and as a linear model does, each with more columns `beside`.

        The second is sparse where there are texts.
        """
        from scipy import sparse
        from sklearn.preprocessing import normalize

        numbers, summaries = self._numbers(rows), self._summaries[rows]
        standard, gaps = self._standard(numbers), np.isnan(numbers[:, self._gappy])
        codes = np.nan_to_num(self._values(rows, self._sample.categorical), nan=-1)
        trees = [standard, codes, summaries]
        if standard.shape[1] > 2 * _COMPONENTS:
            trees.append(standard @ self._axes[:, :_COMPONENTS])
        for_trees = np.hstack([*trees, beside], dtype=np.float32)

        hot = self._hot(rows, slice(None))
        lines = np.hstack([standard, gaps, hot, summaries, beside], dtype=np.float32)
        own = lines.shape[1] - beside.shape[1]
        if len(self._mean) > _UNSHRUNK:
            # Shrinking many columns stands in for a stronger penalty on them.
            lines[:, : own - summaries.shape[1]] *= (_UNSHRUNK / len(self._mean)) ** 0.5
        if self._words is None:
            return for_trees, lines
        words = 2 * normalize(self._words[rows])
        return for_trees, sparse.hstack([0.2 * lines[:, :own], words, beside], format="csr")

    def _values(self, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        if not wanted.any():
            return np.empty((len(rows), 0))
        return self._sample.values.take(rows, axis=0).compress(wanted, axis=1)

    def _hot(self, rows: np.ndarray, which: np.ndarray | slice) -> np.ndarray:
        """Whether each row has each of these common values."""
        coded = self._sample.categorical
        by_column = np.ascontiguousarray(self._values(rows, coded).T)
        place = np.searchsorted(np.flatnonzero(coded), self._hot_column[which])
        hot = np.empty((len(place), len(rows)), dtype=bool)
        for at, code, marks in zip(place, self._hot_code[which], hot, strict=True):
            np.equal(by_column[at], code, out=marks)
        return hot.T

    def _numbers(self, rows: np.ndarray) -> np.ndarray:
        sample = self._sample
        if sample.image:
            return _shrunk(sample.values[rows].reshape(-1, *sample.image))
        numbers = self._values(rows, ~sample.categorical)
        return np.where(np.isfinite(numbers), numbers, np.nan).clip(-_LARGEST, _LARGEST)

    def _standard(self, numbers: np.ndarray) -> np.ndarray:
        standard = ((numbers - self._mean) / self._scale).clip(-6, 6).astype(np.float32)
        standard[np.isnan(standard)] = 0
        return standard

    def _fit_components(self, standard: np.ndarray) -> None:
        from sklearn.utils.extmath import randomized_svd

        if standard.shape[1] > 2 * _MOST_PIXELS:
            _, roots, axes = randomized_svd(standard, _MOST_PIXELS // 2, n_iter=2, random_state=0)
            self._variances, self._axes = roots**2 / len(standard), axes.T
        else:
            variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
            self._variances, self._axes = variances[::-1].clip(0), axes[:, ::-1]

    def _summarise(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        sample, numbers = self._sample, self._numbers(rows)
        standard = self._standard(numbers)
        found: dict[str, np.ndarray] = {}
        if sample.image:
            found |= _image_summaries(sample.values[rows].reshape(-1, *sample.image))
        if sample.sizes is not None:
            height, width = np.log(sample.sizes[rows]).T
            found |= {"the images' size": height + width, "the images' shape": height - width}
        if self._gappy.any():
            found["empty cells"] = np.isnan(numbers).sum(axis=1)
        if standard.shape[1] < 2:
            return found
        along = (standard @ self._axes) ** 2
        whitened = along / (self._variances + 1e-3 * self._variances.mean() + 1e-9)
        main = max(1, along.shape[1] // 4)
        size = (standard**2).sum(axis=1)
        return found | {
            "spread": np.log1p(size),
            "fine detail": np.log1p((size - along[:, :main].sum(axis=1)).clip(0)),
            "noise": np.log1p(whitened[:, -main:].sum(axis=1)),
            "unusual combinations": np.log1p(whitened.sum(axis=1)),
            "distance to other records": np.log1p(self._nearest(rows, standard, size).clip(0)),
        }

    def _nearest(self, rows: np.ndarray, standard: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The squared distance from each row to the nearest anchor but itself."""
        anchors, nearest = self._at_anchors, np.empty_like(size)
        doubled, sizes = -2 * anchors, (anchors**2).sum(axis=1)[:, None]
        is_anchor = np.isin(rows, self._anchors)
        for start in range(0, len(rows), _DISTANCES_AT_ONCE):
            some = slice(start, start + _DISTANCES_AT_ONCE)
            distances = doubled @ standard[some].T
            distances += size[some]
            distances += sizes
            if is_anchor[some].any():
                distances[self._anchors[:, None] == rows[some]] = np.inf
            nearest[some] = distances.min(axis=0)
        return nearest


def standardised(columns: list[np.ndarray], rows: int) -> np.ndarray:
    """The columns side by side, centred and scaled, with outliers drawn in."""
    stacked = np.empty((rows, len(columns)), dtype=np.float32, order="F")
    for place, column in enumerate(columns):
        centred = column - column.mean(dtype=float)
        spread = np.sqrt(centred @ centred / max(1, rows))
        stacked[:, place] = centred / spread if spread > 1e-7 else 0
    return stacked.clip(-6, 6, out=stacked)


def rarity(column: np.ndarray) -> np.ndarray:
    """How seldom each exact value occurs, which shows a change in how numbers were rounded."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return np.asarray(-np.log(np.bincount(codes))[codes])


def _commonest(sample: Sample, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    columns: list[int] = []
    codes: list[float] = []
    for column in np.flatnonzero(sample.categorical):
        seen, counts = np.unique(sample.values[rows, column], return_counts=True)
        kept = seen[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]
        columns += [int(column)] * len(kept)
        codes += list(kept)
    return np.array(columns, dtype=int), np.array(codes)


def _shrunk(images: np.ndarray) -> np.ndarray:
    """Flattened thumbnails, each pixel the mean of a square block."""
    _, height, width, _ = images.shape
    block = int(np.ceil((height * width * images.shape[3] / _MOST_PIXELS) ** 0.5))
    for axis, size in ((1, height), (2, width)):
        images = np.add.reduceat(images, np.arange(0, size, block), axis=axis)
    return images.reshape(len(images), -1) / block**2


def _image_summaries(images: np.ndarray) -> dict[str, np.ndarray]:
    flat = images.reshape(len(images), -1)
    found = {"brightness": flat.mean(axis=1), "contrast": flat.std(axis=1)}
    if min(images.shape[1:3]) < 3:
        return found
    steps = np.abs(np.diff(images, axis=2)).reshape(len(images), -1)
    grain = np.abs(np.diff(np.diff(images, 2, axis=1), 2, axis=2)).reshape(len(images), -1)
    return found | {
        "sharpness": np.log(1e-4 + (steps**2).mean(axis=1) / (1e-6 + flat.var(axis=1))),
        # The logarithm lets the flattest parts count, where noise shows best.
        "grain": np.log(1e-3 + grain).mean(axis=1),
    }


def _word_counts(texts: np.ndarray) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(
        n_features=_WORD_BUCKETS,
        token_pattern=r"\w+|[^\w\s]",
        binary=True,
        norm=None,
        alternate_sign=False,
        dtype=np.float32,
    ).transform(texts)


def _rare_words(words: Any) -> np.ndarray:
    """The mean surprise of each text's words, by their frequency in all the texts."""
    surprise = -np.log(np.maximum(1, np.ravel(words.sum(axis=0))) / words.shape[0])
    return np.asarray(words @ surprise / np.maximum(1, np.ravel(words.sum(axis=1))))
