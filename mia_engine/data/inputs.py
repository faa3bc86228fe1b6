"""The records' inputs, held once, as their owner gave them. Every other view is derived."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from mia_engine.data.dataset import ImageFormat
from mia_engine.data.encoded import Encoded
from mia_engine.data.readers.dates import as_years, looked_up
from mia_engine.data.readers.strings import as_text
from mia_engine.data.texts import text_values

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Inputs(ABC):
    """`given` is what the owner's model takes.

    If it came `from_file`, our reader chose its types, so it may have to be fitted to a model.
    `text` names the feature that holds sentences, if one does.
    """

    given: Any
    from_file: bool = False
    text: str | None = None

    def __len__(self) -> int:
        return int(self.given.shape[0])

    def take(self, rows: Rows) -> Self:
        return replace(self, given=self.given[rows])

    def copy(self) -> Any:
        """`given`, to hand to a model, which may write over it."""
        return self.given.copy()

    @property
    @abstractmethod
    def frame(self) -> pd.DataFrame:
        """`given` as a table, with its own types. An array's columns are numbered."""

    @property
    @abstractmethod
    def features(self) -> pd.DataFrame:
        """What describes each record, as numbers and text under text names."""

    @property
    @abstractmethod
    def encoded(self) -> Encoded:
        """`features` as numbers, for our own models."""

    @abstractmethod
    def with_values(self, values: np.ndarray) -> Self:
        """These records with their numbers moved to `values`, which are laid out as `encoded`."""

    @abstractmethod
    def with_cell(self, feature: str, donor: int) -> Self:
        """These records, all with the value that record `donor` has for one feature."""

    @abstractmethod
    def with_cells_of(self, others: Self, taken: np.ndarray) -> Self:
        """These records with some cells `taken` from as many others, laid out as `encoded`."""

    @property
    def movable(self) -> np.ndarray:
        """Which of the encoded columns `with_values` moves."""
        return ~self.encoded.categorical

    def hashes(self) -> np.ndarray:
        """A number for each record, equal where their features are."""
        return pd.util.hash_pandas_object(self.features, index=False).to_numpy()

    def content(self) -> list[Any]:
        """All that a model can see of these records, for a fingerprint."""
        frame = self.frame
        return [self.hashes(), repr([*frame.dtypes.items()]), type(self.given).__name__]


@dataclass(frozen=True, eq=False)
class Table(Inputs):
    """A DataFrame.

    `hidden` columns only name the rows, and are no features. `categories` has each text feature's
    values, so that any part of the table is encoded alike. A `numbered` table had pandas' default
    index, and so has every part of it. `dates` has, for each column of dates in text or numbers,
    the date that each cell spells. As a feature, a date is its year with a fraction. Where a file's
    column is given as its owner's reader would give it, `meanings` has the feature for each cell.
    """

    hidden: tuple[Hashable, ...] = ()
    categories: Mapping[str, pd.Index] = field(default_factory=dict)
    numbered: bool = True
    dates: Mapping[str, pd.Series] = field(default_factory=dict)
    meanings: Mapping[str, pd.Series] = field(default_factory=dict)

    def read_as(self, columns: Mapping[str, pd.Series]) -> Self:
        """The table with other cells in these columns. Features stay, unless those merge some."""
        changed = {name: one for name, one in columns.items() if not one.equals(self.frame[name])}
        if not changed:
            return self
        frame, meanings = self.frame.copy(deep=False), dict(self.meanings)
        for name, cells in changed.items():
            pairs = pd.DataFrame({"cell": cells, "meaning": frame[name]})[cells.notna()]
            pairs = pairs.drop_duplicates()
            # As categories, running numbers would hide a drift that the model can see.
            is_running = is_number(cells) and len(pairs) > len(cells) / 2
            if pairs["cell"].is_unique and not is_running:
                meanings[name] = pairs.set_index("cell")["meaning"]
            frame[name] = cells
        return replace(self, given=frame, meanings=meanings).with_categories()

    def with_categories(self) -> Self:
        worded = {name: one for name, one in self.features.items() if not is_number(one)}
        worded.pop(self.text, None)
        categories = {name: pd.factorize(one, sort=True)[1] for name, one in worded.items()}
        return replace(self, categories=categories)

    def with_parsed_dates(self) -> pd.DataFrame:
        """`frame` with its dates as `pd.read_csv` parses them."""
        frame, unit = self.frame.copy(deep=False), pd.to_datetime(["2000-01-01"]).unit
        for name, spelt in self.dates.items():
            if not is_number(frame[name]):
                frame[name] = looked_up(frame[name], spelt).dt.as_unit(unit)
        return frame

    def take(self, rows: Rows) -> Self:
        part = self.given.iloc[rows]
        return replace(self, given=part.reset_index(drop=True) if self.numbered else part)

    @property
    def frame(self) -> pd.DataFrame:
        return self.given

    @cached_property
    def features(self) -> pd.DataFrame:
        shown = self.frame.drop(columns=list(self.hidden)).reset_index(drop=True)
        for name in shown.columns.intersection(list(self.meanings)):
            shown[name] = looked_up(shown[name], self.meanings[name])
        for name, spelt in self.dates.items():
            shown[name] = as_years(looked_up(shown[name], spelt))
        if self.from_file:
            return shown
        for at in np.flatnonzero([not is_number(kind) for kind in shown.dtypes]):
            column = shown.iloc[:, at]
            shown.isetitem(at, as_years(column) if column.dtype.kind == "M" else as_text(column))
        return shown.rename(columns=feature_name).replace([np.inf, -np.inf], np.nan)

    @cached_property
    def encoded(self) -> Encoded:
        table = self.features.drop(columns=[self.text] if self.text else [])
        coded = table.columns.isin(list(self.categories))
        values = np.empty(table.shape)
        values[:, ~coded] = table.loc[:, ~coded].to_numpy(dtype=float, na_value=np.nan)
        for at in np.flatnonzero(coded):
            codes, cells = pd.factorize(table.iloc[:, at], use_na_sentinel=False)
            values[:, at] = self.categories[table.columns[at]].get_indexer(cells)[codes]
        if self.text is None:
            return Encoded(values, coded)
        texts = np.array(self.texts, dtype=object)
        values = np.hstack([values, text_values(texts)])
        return Encoded(values, np.pad(coded, (0, values.shape[1] - len(coded))), texts=texts)

    @property
    def movable(self) -> np.ndarray:
        numbers = [
            is_number(self.frame[one]) and name not in self.meanings and name not in self.dates
            for name, one in self._names.items()
            if name != self.text
        ]
        return np.pad(np.array(numbers, bool), (0, self.encoded.values.shape[1] - len(numbers)))

    def with_values(self, values: np.ndarray) -> Self:
        frame, names = self.frame, [name for name in self._names if name != self.text]
        places = np.flatnonzero(self.movable).tolist()
        columns = [self._names[names[at]] for at in places]
        moved = pd.DataFrame(values[:, places], frame.index, columns)
        # Whole numbers become fractions, and fractions keep their precision.
        narrow = {name: kind for name, kind in frame.dtypes[columns].items() if kind == "float32"}
        both = pd.concat([moved.astype(narrow), frame.drop(columns=columns)], axis="columns")
        return self._with_frame(both[frame.columns])

    def content(self) -> list[Any]:
        unseen = self.frame[[*self.hidden, *self.frame.columns.intersection(list(self.meanings))]]
        return [*super().content(), unseen.to_csv(index=False)]

    def with_cell(self, feature: str, donor: int) -> Self:
        frame, column = self.frame.copy(), self._names[feature]
        same = frame[column].iloc[np.full(len(frame), donor)]
        frame[column] = same.set_axis(frame.index)
        return self._with_frame(frame)

    def with_cells_of(self, others: Self, taken: np.ndarray) -> Self:
        frame, count = self.frame.copy(), len(self)
        both = pd.concat([frame, others.frame], ignore_index=True)
        for column, moved in zip(self._names.values(), taken.T, strict=True):
            frame[column] = (
                both[column].iloc[np.arange(count) + count * moved].set_axis(frame.index)
            )
        return self._with_frame(frame)

    @property
    def texts(self) -> list[str]:
        return list(as_text(self.features[self.text]).fillna(""))

    def with_texts(self, texts: list[str]) -> Self:
        assert self.text is not None
        frame, column = self.frame.copy(), self._names[self.text]
        kind = (
            "str" if isinstance(frame[column].dtype, pd.CategoricalDtype) else frame[column].dtype
        )
        frame[column] = pd.Series(texts, frame.index, kind)
        return self._with_frame(frame)

    @cached_property
    def _names(self) -> dict[str, Hashable]:
        """Each feature's column in `frame`."""
        return {feature_name(name): name for name in self.frame if name not in self.hidden}

    def _with_frame(self, frame: pd.DataFrame) -> Self:
        return replace(self, given=frame)


@dataclass(frozen=True, eq=False)
class Images(Inputs):
    """An array of images, with their channels last, first, or left out for grey."""

    format: ImageFormat = field(kw_only=True)
    channels_first: bool = False

    @property
    def frame(self) -> pd.DataFrame:
        """The pixels in (height, width, channel) order."""
        return pd.DataFrame(self._flat(), copy=False)

    @property
    def features(self) -> pd.DataFrame:
        return pd.DataFrame(self._flat(), copy=False).add_prefix("pixel-")

    @property
    def encoded(self) -> Encoded:
        pixels = np.ascontiguousarray(self._flat(), dtype=np.float32) / self.format.brightest
        return Encoded(pixels, np.zeros(pixels.shape[1], dtype=bool), self.format.shape)

    def with_values(self, values: np.ndarray) -> Self:
        kind = np.promote_types(self.given.dtype, np.float32)
        return self._with_flat((values * self.format.brightest).astype(kind))

    def with_cell(self, feature: str, donor: int) -> Self:
        flat, place = self._flat().copy(), int(feature.removeprefix("pixel-"))
        flat[:, place] = flat[donor, place]
        return self._with_flat(flat)

    def with_cells_of(self, others: Self, taken: np.ndarray) -> Self:
        return self._with_flat(np.where(taken, others._flat(), self._flat()))

    def hashes(self) -> np.ndarray:
        return pd.util.hash_array(np.array([row.tobytes() for row in self.given], dtype=object))

    def content(self) -> list[Any]:
        return [self.given]

    @property
    def channels_last(self) -> np.ndarray:
        images = self.given.transpose(0, 2, 3, 1) if self.channels_first else self.given
        return images[..., None] if images.ndim == 3 else images

    @property
    def given_shape(self) -> tuple[int, int, int]:
        """The height, width and channels of the pixels in `frame`."""
        return self.format.shape

    def _flat(self) -> np.ndarray:
        return self.channels_last.reshape(len(self), -1)

    def _with_flat(self, flat: np.ndarray) -> Self:
        return replace(self, given=self._as_given(flat.reshape(-1, *self.format.shape)))

    def _as_given(self, images: np.ndarray) -> np.ndarray:
        """Images with their channels last, laid out as `given` is."""
        images = images.transpose(0, 3, 1, 2) if self.channels_first else images
        return np.ascontiguousarray(images).reshape(self.given.shape)


def is_number(column_or_type: Any) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column_or_type))


def feature_name(column: Hashable) -> str:
    return f"x{column}" if isinstance(column, int | np.integer) else str(column)
