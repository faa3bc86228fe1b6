"""Which values may be named in a result, and what stands for those that few people hold."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from mia_engine.data.headers import is_called_after_people
from mia_engine.data.inputs import is_number
from mia_engine.data.records import Records

# A value is named only if this many people hold it.
FEWEST_PEOPLE = 5
# Where people are not named, a column with more values than this might name them. A value with
# enough rows for five people of 20 rows is still named, unless the column has very many.
FEW_VALUES, VERY_MANY_VALUES = 20, 50
ROWS_OF_A_CROWD = 20 * FEWEST_PEOPLE
# A column such as `student` with fewer values than this describes people, and names none.
_FEWEST_NAMES = 8
_MOST_GUESSES = 4
_STAND_IN = re.compile(r"\bwithheld value (\d+)\b")


def stand_in(number: int) -> str:
    return f"withheld value {number}"


def withheld_number(name: str) -> int | None:
    """Which of its column's values a name stands for, or None if the name is given."""
    found = _STAND_IN.search(name)
    return int(found[1]) if found else None


def is_plain_number(value: Any) -> bool:
    """Whether it is a small whole number or a year, as an age or a class's code is."""
    return bool(re.fullmatch(r"(-?\d{1,3}|(19|20)\d\d)(\.0)?", str(value)))


def rows_needed(column: str, values: Iterable[Any], count: int, rows: int, *, named: bool) -> float:
    """The rows that one of a column's `count` values needs to be named, among all `rows`.

    It is 0 unless the column might name people. If they are `named`, only its header suggests that.
    """
    if count >= _FEWEST_NAMES and is_called_after_people(column):
        return math.inf
    if named or count <= FEW_VALUES or all(pd.isna(one) or is_plain_number(one) for one in values):
        return 0
    return ROWS_OF_A_CROWD if count <= VERY_MANY_VALUES else max(ROWS_OF_A_CROWD, rows / 2)


def people_holding(codes: np.ndarray, count: int, person: np.ndarray | None) -> np.ndarray:
    """How many people have each of `count` codes. With no `person`, each row is one."""
    if person is not None:
        codes = pd.unique(person.astype(np.int64) * count + codes) % count
    return np.bincount(codes, minlength=count)


@dataclass(frozen=True)
class Holders:
    """What is known of whose each row is: its `person`, or else some `guesses` at that.

    A value is named only if enough people hold it by every guess, in at least `fewest_rows`.
    """

    person: np.ndarray | None = None
    guesses: tuple[np.ndarray, ...] = ()
    fewest_rows: int = 0

    @classmethod
    def of(cls, records: Records, *, public: bool = False) -> Self:
        """The catalogue's `public` records have no column that names people."""
        if records.person is not None or public:
            return cls(np.arange(records.audited) if records.person is None else records.person)
        suspected = [] if records.suspected_person is None else [records.suspected_person]
        if records.unseen_people is not None:
            suspected += list(records.unseen_people[: records.audited].T)
        guesses = (*suspected, *guessed_people(records.features))
        return cls(None, guesses, ROWS_OF_A_CROWD if records.bunched else 0)

    def may_name(self, column: str, codes: np.ndarray, values: Sequence[Any]) -> np.ndarray:
        """Which of a column's `values` may be named. `codes` gives each row's."""
        count, named = len(values), self.person is not None
        rows = np.bincount(codes, minlength=count)
        needed = rows_needed(column, values, count, len(codes), named=named)
        allowed = (rows >= self.fewest_rows) & ((rows >= needed) | pd.isna(pd.Index(values)))
        for person in (self.person, *self.guesses):
            allowed &= people_holding(codes, count, person) >= FEWEST_PEOPLE
        return np.asarray(allowed)

    def class_names(self, label: str, codes: np.ndarray, classes: Sequence[str]) -> list[str]:
        """The classes as they may be shown. A class's number says no more than its stand-in."""
        if all(map(is_plain_number, classes)):
            return list(classes)
        allowed = self.may_name(label, codes, classes)
        return [name if allowed[at] else stand_in(at + 1) for at, name in enumerate(classes)]

    def classes_of(self, records: Records) -> list[str]:
        return self.class_names(records.label_name, records.class_codes, records.task.classes)


def guessed_people(table: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Each row's person, according to each of the first few columns that might name people."""

    def guesses() -> Iterator[np.ndarray]:
        called = {name: is_called_after_people(str(name)) for name in table}
        text = (name for name, kind in table.dtypes.items() if not is_number(kind))
        for name in dict.fromkeys([*filter(called.get, table), *text]):
            codes, values = pd.factorize(table[name])
            needed = rows_needed(str(name), values, len(values), len(codes), named=False)
            # The last place is for empty cells, which name nobody.
            rows = np.bincount(codes[codes >= 0], minlength=len(values) + 1)
            one_person = ((rows > 1) & (rows < needed))[codes]
            if one_person.any():
                yield np.where(one_person, codes, len(values) + np.arange(len(codes)))

    return tuple(islice(guesses(), _MOST_GUESSES))
