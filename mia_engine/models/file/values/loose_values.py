"""The text, numbers and tables inside any Python object, found without running any of it."""

from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from types import FunctionType, MethodType, ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import column_of, pairs
from mia_engine.models.file.values.row_matching import row_places, rows_held

# A lone text of up to this length is a setting or a name.
_SHORT = 200
_MOST_TABLES, _FEW_KEYWORDS = 20, 8
_NO_DATA = (type, ModuleType, np.ufunc, np.dtype, np.random.RandomState, np.random.Generator)
_LIBRARIES = {"numpy", "scipy", "pandas", "sklearn", "imblearn", "builtins"}


@dataclass
class LooseValues:
    """All that was found in one object, and could be records' cells.

    Lone numbers, short lone texts and the names of the user's `columns` are left out.
    It is `opaque` if there is something else that could not be looked into.
    """

    columns: Set[str]
    texts: set[str] = field(default_factory=set)
    numbers: list[np.ndarray] = field(default_factory=list)
    tables: list[Any] = field(default_factory=list)
    opaque: bool = False

    @classmethod
    def within(cls, root: Any, columns: Set[str]) -> Self:
        found, waiting, seen = cls(columns), [root], {}
        while waiting:
            if id(value := waiting.pop()) not in seen:
                seen[id(value)] = value
                waiting.extend(found._take(value))
        return found

    def __bool__(self) -> bool:
        return bool(self.texts or self.numbers or self.tables or self.opaque)

    def part(self, name: str, unread: str) -> FilePart:
        texts = pd.Index(sorted(self.texts), dtype=object)
        numbers = np.unique(np.concatenate([[], *self.numbers]))
        numbers = numbers[np.isfinite(numbers)]
        tables = sorted(self.tables, key=lambda one: -one.shape[0])[:_MOST_TABLES]
        held, seems = [_table_held(one) for one in tables], []
        if tables:
            seems.append(f"a table of {tables[0].shape[0]:,} rows")
        for what, values in (("texts", texts), ("numbers", numbers)):
            if len(values):
                held.append(Held(what, values, partial(_in_any_column, values)))
                seems.append(f"{len(values):,} different {what}")
        holds = f"It seems to hold {' and '.join(seems)}." if seems else "Not known."
        return FilePart(name, holds, unread, tuple(held))

    def _take(self, value: Any) -> Iterable[Any]:
        """Note what the value is itself, and give whatever else lies inside it."""
        if isinstance(value, str | bytes):
            self.opaque |= len(value) > _SHORT
        elif value is None or isinstance(value, (*_NO_DATA, Real, np.generic, range, slice)):
            pass
        elif isinstance(value, pd.DataFrame):
            self._take_table(value)
            return [value.index, *(column.to_numpy() for _, column in value.items())]
        elif isinstance(value, pd.Series):
            return [value.index, value.to_numpy()]
        elif isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
            return [] if isinstance(value, pd.RangeIndex) else [value.to_numpy()]
        elif sparse.issparse(value):
            self._take_table(value)
        elif isinstance(value, np.ndarray):
            return self._take_array(value)
        elif isinstance(value, dict):
            return self._take_mapping(value)
        elif isinstance(value, list | tuple | set | frozenset):
            return self._take_cells(value)
        else:
            return self._insides(value)
        return []

    def _take_table(self, table: Any) -> None:
        if min(table.shape) > 1:
            self.tables.append(table)

    def _take_array(self, array: np.ndarray) -> Iterable[Any]:
        if array.dtype.kind not in "biuf":
            self.opaque |= array.dtype.kind in "Mm"
            return self._take_cells(array.ravel().tolist())
        if array.ndim > 1:
            self._take_table(array.reshape(len(array), -1) if array.size else array)
        if array.size > 1:
            self.numbers.append(pd.unique(array.ravel().astype(float)))
        return []

    def _take_mapping(self, mapping: dict[Any, Any]) -> Iterable[Any]:
        """A few keys that are names, as keywords are, hold settings. Any others are a lookup."""
        named = (str(key).isidentifier() and str(key).islower() for key in mapping)
        if len(mapping) <= _FEW_KEYWORDS and all(named):
            return list(mapping.values())
        return [list(mapping), list(mapping.values())]

    def _take_cells(self, cells: Iterable[Any]) -> list[Any]:
        cells = list(cells)
        self.texts |= {one for one in cells if isinstance(one, str)} - set(self.columns)
        if len(numbers := [one for one in cells if isinstance(one, Real)]) > 2:
            self.numbers.append(np.array(numbers, dtype=float))
        return [one for one in cells if not isinstance(one, str | Real | None)]

    def _insides(self, value: Any) -> list[Any]:
        if isinstance(value, partial):
            return [value.func, *value.args, *value.keywords.values()]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if hasattr(value, "__name__") and _home(value) in _LIBRARIES:
            return []
        if isinstance(value, FunctionType):
            return list(_carried_by(value))
        if hasattr(value, "__dict__"):
            return list(vars(value).values())
        if callable(value):
            return [getattr(value, "__self__", None)]
        self.opaque |= any(hasattr(type(value), name) for name in ("__len__", "__slots__"))
        return []


def _home(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _carried_by(function: FunctionType) -> Iterator[Any]:
    """cloudpickle, which MLflow uses, saves these with a function of the owner's."""
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
    codes = [function.__code__]
    for code in codes:
        codes.extend(one for one in code.co_consts if isinstance(one, type(code)))
        yield from (function.__globals__.get(name) for name in code.co_names)


def _in_any_column(values: Any, candidates: Candidates) -> Any:
    rows, is_text = candidates.rows, values.dtype == object
    # Numbers are compared in single precision, in which either side may have been kept.
    keys = pd.Series(range(len(values)), values if is_text else values.astype(np.float32))
    keys = keys[~keys.index.duplicated()]
    records, places = [], []
    for cells in _columns(rows, candidates.labels):
        if is_text == (cells.dtype.kind in "biuf"):
            continue
        cells = cells.astype(object if is_text else np.float32)
        found = keys.index.get_indexer(cells)
        records.append(np.flatnonzero(found >= 0))
        places.append(keys.to_numpy()[found[records[-1]]])
    return pairs(records, places, (len(candidates.labels), len(values)))


def _columns(rows: Any, labels: np.ndarray) -> Iterator[pd.Series]:
    """Each column of a table or an array, and a regression's labels."""
    if not sparse.issparse(rows):
        rows = np.array(rows, dtype=object) if isinstance(rows, list) else rows
        for at in range(int(np.prod(rows.shape[1:]))):
            cells = pd.Series(column_of(rows, at))
            yield (cells.astype(object) if cells.dtype == "category" else cells).infer_objects()
    if labels.dtype.kind == "f":
        yield pd.Series(labels)


def _table_held(table: Any) -> Held:
    """Its rows match if it has the records' columns, by name or by number."""
    held = replace(rows_held("rows", table), rows=False)

    def match(candidates: Candidates) -> np.ndarray:
        rows, nobody = candidates.rows, np.full(len(candidates.labels), -1)
        if isinstance(table, pd.DataFrame) and isinstance(rows, pd.DataFrame):
            if not (shared := [name for name in table.columns if name in rows.columns]):
                return nobody
            return row_places(rows[shared], held.values[shared])
        same_width = int(np.prod(getattr(rows, "shape", (0, 0))[1:])) == table.shape[1]
        return held.match(candidates) if same_width else nobody

    return replace(held, match=match)
