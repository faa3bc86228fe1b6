"""Withholding the rare values that earlier releases wrote into a run.

The run's own figures decide, since an export or a forgotten run has no records left to count
people in. Where they cannot show that enough people hold a value, it is withheld.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mia_engine.data.labels import fold
from mia_engine.data.withheld import (
    FEW_VALUES,
    FEWEST_PEOPLE,
    VERY_MANY_VALUES,
    Holders,
    is_plain_number,
    rows_needed,
    stand_in,
    withheld_number,
)
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group
from mia_engine.runs.quoted_cells import remove_quoted_cells

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]

# The first key of a result.json whose rare values were withheld when it was written.
WITHHELD = "rare_values_withheld"

_POOLED = "anything else"
_CLAUSE = re.compile(r"(.+? is (?:not )?)(.+)", re.DOTALL)
_OF_A_COLUMN = re.compile(r"(.+?) (?:is|over|up to) ")
# Between two conditions of a cluster.
_AND = re.compile(r" and (?=(?:(?! and ).)+? (?:is|over|up to) )")
_IN_THE_GROUP = re.compile(r"(?<= in the group ').+(?=' for subsets)", re.DOTALL)


@dataclass(frozen=True)
class _Column:
    """The stored groups of one column. Some more were `unlisted`."""

    name: str
    rows: list[Group]
    unlisted: int

    def value(self, row: Group) -> str | None:
        """The one value that a group stands for, unless it is a range or a pool of values."""
        value = row.group.removeprefix(f"{self.name} is ")
        return None if value in (row.group, _POOLED, "given", "given or empty") else value

    @property
    def count(self) -> int:
        """It has at least so many values. Each of those that were pooled had few rows."""
        count = self.unlisted + sum(self.value(row) is not None for row in self.rows)
        pooled = sum(_size(row) for row in self.rows if row.group == f"{self.name} is {_POOLED}")
        if not pooled:
            return count
        return max(FEW_VALUES + 1, count + math.ceil(pooled / (FEWEST_PEOPLE - 1)))

    def rows_needed(self, records: int, *, named: bool) -> float:
        values = [one for one in map(self.value, self.rows) if one not in (None, "empty")]
        return rows_needed(self.name, values, self.count, records, named=named)


class OldNames:
    """What an earlier release's run may show in place of each name that it stored."""

    def __init__(self, result: Result, records: Mapping[str, np.ndarray]) -> None:
        self._result, self._person = result, records.get("person")
        self._size = result.target.records if result.target else 0
        self._data = result.spec.data
        self._ignored = set(map(fold, self._data.ignore)) - {fold(self._data.label)}
        self._named = self._person is not None or bool(self._data.dataset)
        self._old_classes: list[str] = records["classes"].tolist() if "classes" in records else []
        columns = self._columns()
        self._fewest_rows = max(FEWEST_PEOPLE, self._rows_of_few_people(columns) + 1)
        self._classes = self._class_names(records)
        pairs = zip(self._old_classes, self._classes, strict=True)
        self._names = {f"class {old}": f"class {new}" for old, new in pairs}
        self._withheld: dict[str, int] = defaultdict(int)
        for column in columns:
            self._names |= dict(self._names_in(column))

    @cached_property
    def result(self) -> Result:
        stored = self._result.to_json()
        groups = stored.get("groups") or {}
        for key in {"rows", "of_sample"} & set(groups):
            groups[key] = _in_new_order([self._with_name(row) for row in groups[key]])
        for attack in stored["attacks"].values():
            attack |= self.details(attack)
        if guessed := stored.get("attribute"):
            guessed["values"] = [self._name(one) for one in guessed["values"]]
        for part in filter(None, (stored["verdict"], stored.get("tolerance"))):
            part |= {key: self._sentences(part[key]) for key in ("summary", "note") if key in part}
            part |= self._with_name(part)
        pairs = zip(self._old_classes, self._classes, strict=True)
        remove_quoted_cells(stored, {old: new for old, new in pairs if old != new})
        return Result.model_validate(stored)

    def details(self, stored: Json) -> Json:
        """An attack's entry in the result, or its details.json."""
        lists = {"pairs", "groups", "experiments"} & set(stored)
        each = {key: [self._with_name(one) for one in stored[key]] for key in sorted(lists)}
        return self._with_name(stored) | each

    def records(self, stored: Arrays) -> Arrays:
        if self._classes == self._old_classes:
            return stored
        return stored | {"classes": np.array(self._classes, dtype=str)}

    def _columns(self) -> list[_Column]:
        rows, found = defaultdict(list), self._result.groups
        for row in found.rows if found else ():
            if row.column != "class" or _OF_A_COLUMN.match(row.group):
                rows[row.column].append(row)
        unlisted = found.unlisted if found else {}
        return [_Column(name, own, unlisted.get(name, 0)) for name, own in rows.items()]

    def _rows_of_few_people(self, columns: list[_Column]) -> int:
        """The most rows that too few people can have between them, as far as the run shows."""
        few = FEWEST_PEOPLE - 1
        if self._person is not None:
            return int(np.sort(np.bincount(self._person))[-few:].sum())
        most = [0]
        for column in columns:
            needed = column.rows_needed(self._size, named=self._named)
            if needed == math.inf or (needed and column.count > VERY_MANY_VALUES):
                sizes = [_size(row) for row in column.rows if column.value(row)]
                most.append(sum(sorted(size for size in sizes if size < needed)[-few:]))
        for one in self._result.warnings:
            if one.column and (values := re.search(r"it has ([1-9][\d,]*) values", one.message)):
                most.append(few * math.ceil(self._size / int(values[1].replace(",", ""))))
        return max(most)

    def _class_names(self, records: Mapping[str, np.ndarray]) -> list[str]:
        if not self._old_classes:
            return []
        codes = records["label"].astype(int)
        holders = Holders(self._person)
        if self._person is None:
            each = np.arange(len(codes)) if self._named else None
            holders = Holders(each, fewest_rows=self._fewest_rows)
        return holders.class_names(self._data.label, codes, self._old_classes)

    def _names_in(self, column: _Column) -> Iterator[tuple[str, str]]:
        ignored = fold(column.name) in self._ignored
        needed = column.rows_needed(self._size, named=self._named)
        # Among many values, the earlier release pooled those of too few named people.
        counted = self._person is not None and column.count > FEW_VALUES

        def may_be_named(row: Group) -> bool:
            if (value := column.value(row)) is None:
                return not ignored
            # A group has bounds only with enough people on each side.
            bounded = self._person is not None and any(one.interval for one in row.picked.values())
            enough = counted or bounded or _size(row) >= self._fewest_rows
            return enough and not ignored and (value == "empty" or _size(row) >= needed)

        # By their figures, since the order of the values would hint at them.
        for row in sorted(column.rows, key=lambda row: (-_size(row), str(row.replace(group="")))):
            new = row.group if may_be_named(row) else f"{column.name} is {self._next(column.name)}"
            yield row.group, new

    def _next(self, column: str) -> str:
        self._withheld[column] += 1
        return stand_in(self._withheld[column] + (len(self._classes) if column == "class" else 0))

    def _name(self, old: str) -> str:
        """A group's new name. A value that is in no stored group cannot be shown to be common."""
        if old not in self._names and withheld_number(old) is None:
            if len(clauses := _AND.split(old)) > 1:
                self._names[old] = " and ".join(map(self._name, clauses))
            elif found := _CLAUSE.fullmatch(old):
                self._names[old] = found[1] + self._value(found[1].rpartition(" is ")[0], found[2])
            elif found := _OF_A_COLUMN.match(old):
                if fold(found[1]) in self._ignored:
                    self._names[old] = f"{found[1]} is {self._next(found[1])}"
            elif old.startswith("class ") and not is_plain_number(old.removeprefix("class ")):
                self._names[old] = f"class {self._next('class')}"
        return self._names.get(old, old)

    def _value(self, column: str, value: str) -> str:
        if (known := self._names.get(f"{column} is {value}")) is not None:
            return known.removeprefix(f"{column} is ")
        return value if value in (_POOLED, "empty", "given or empty") else self._next(column)

    def _with_name(self, part: Json) -> Json:
        new = {key: self._name(part[key]) for key in ("group", "title") if part.get(key)}
        if "reason" in part:
            new["reason"] = _IN_THE_GROUP.sub(lambda found: self._name(found[0]), part["reason"])
        return part | new

    def _sentences(self, text: str) -> str:
        # The longest first, and those that stay as well, since one name may begin another.
        if not (names := sorted((one for one in self._names if one in text), key=len)):
            return text
        pattern = "|".join(map(re.escape, reversed(names)))
        return re.sub(rf"(?<=[ (])(?:{pattern})(?=[;.)]| \()", lambda at: self._names[at[0]], text)


def _size(row: Group) -> int:
    return row.members + row.non_members


def _in_new_order(rows: list[Json]) -> list[Json]:
    """Each column's withheld groups after its others, and by their numbers."""
    first: dict[str, int] = {}
    for at, row in enumerate(rows):
        first.setdefault(row["column"], at)
    return sorted(rows, key=lambda row: (first[row["column"]], withheld_number(row["group"]) or 0))
