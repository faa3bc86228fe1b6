"""Groups as they may be passed on: small ones unnamed, and counts rounded or withheld.

Withholding guards against subtraction within a column. Rounding guards against it between two,
as when a region less its large towns leaves a small one.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal

from mia_engine.core.masked import Masked, Rounded
from mia_engine.data.groups import value_in_words
from mia_engine.data.withheld import is_plain_number
from mia_engine.present.shareable.cells import Cell, shown
from mia_engine.present.shareable.crowd import Crowd
from mia_engine.review.exposure import FLAGGING_RATE
from mia_engine.review.result.groups import Group, Groups, Picked

_UNNAMED = re.compile(r"unnamed group \d+$")
_EDGE = re.compile(r"(?:(?<= over )|(?<= up to ))-?\d[\d.]*(?:e[-+]?\d+)?")
_EDGE_DIGITS, _YEAR_DIGITS = 3, 5
_YEAR = re.compile(r"(19|20)\d\d\.")
_OF_A_VALUE = re.compile(r"^class | (is|over|up to) ")


def is_unnamed(row: Group) -> bool:
    """Whether its name was withheld, by the audit or since."""
    return row.withheld or bool(_UNNAMED.search(row.group))


class SharedGroups:
    """`names` has what is shown for each stored name that has been met."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd, self._numbered = crowd, Counter[str]()
        self.names: dict[str, str] = {}

    def of(self, groups: Groups) -> Groups:
        facts = self._crowd.result.facts
        totals = (facts.members, facts.non_members)
        rows = [one for part in _partitions(groups.rows, totals) for one in self._table(part)]
        sampled = [self._row(row, (False, False, False)) for row in groups.of_sample]
        changes = {"rows": rows} | ({"of_sample": sampled} if sampled else {})
        return groups.replace(**changes)

    def title(self, stored: str) -> str:
        """The name of some records that an attack chose. Their people cannot be counted."""
        if stored not in self.names and _OF_A_VALUE.search(stored):
            self.names[stored] = self._unnamed("subsets")
        return self.names.get(stored, stored)

    def _table(self, rows: Sequence[Group]) -> Iterator[Group]:
        """Groups that share no record. The reader knows each side's total, and the total found."""
        crowd, facts = self._crowd, self._crowd.result.facts
        needs = list(zip(rows, map(crowd.rows_in, rows), strict=True))
        for row, (_, _, needed) in needs:
            self._name(row, needed)
        members = shown(
            [[Cell(row.members, needed[0])] for row, needed in needs],
            [facts.members - sum(row.members for row in rows)],
            crowd.rows,
        )
        others = shown(
            [[Cell(row.non_members, needed[1])] for row, needed in needs],
            [facts.non_members - sum(row.non_members for row in rows)],
            crowd.rows,
        )
        found = shown(
            [
                [Cell(_found(row), needed[0]), Cell(row.members - _found(row), needed[0])]
                for row, needed in needs
            ],
            [0, 0],
            crowd.rows,
        )
        for row, *sides, is_found in zip(rows, members, others, found, strict=True):
            yield self._row(row, (*sides, is_found and sides[0]))

    def _row(self, row: Group, allowed: Sequence[bool]) -> Group:
        """`allowed` is for its members, its non-members, and its members found."""

        def told(count: int, is_allowed: bool) -> Masked:
            return Rounded.to(self._crowd.min_cell, count) if is_allowed else Masked(count)

        def pick(one: Picked, is_allowed: bool = False) -> Picked:
            found = told(one.members, is_allowed)
            return one.replace(members=found, non_members=Masked(one.non_members))

        tabled, answers = str(FLAGGING_RATE), row.picked_from_answers
        return row.replace(
            group=self._name(row, self._crowd.rows),
            members=told(row.members, allowed[0]),
            non_members=told(row.non_members, allowed[1]),
            picked={at: pick(one, allowed[2] and at == tabled) for at, one in row.picked.items()},
            picked_from_answers=answers and {at: pick(one) for at, one in answers.items()},
            runners_up={at: list(map(pick, each)) for at, each in row.runners_up.items()},
        )

    def _name(self, row: Group, needed: int) -> str:
        if row.group not in self.names:
            name = row.group
            if not name.startswith(f"{row.column} is "):
                name = _EDGE.sub(lambda edge: _roughly(edge[0]), name)
            is_small = row.members + row.non_members < needed and not row.withheld
            is_taken = name != row.group and name in self.names.values()
            self.names[row.group] = self._unnamed(row.column) if is_small or is_taken else name
        return self.names[row.group]

    def _unnamed(self, column: str) -> str:
        self._numbered[column] += 1
        return f"{column}, unnamed group {self._numbered[column]}"


def _partitions(rows: Sequence[Group], totals: tuple[int, int]) -> Iterator[list[Group]]:
    """The rows, cut where a column ends or begins anew: numbers may be ranges, and then codes."""
    part: list[Group] = []
    members = others = 0
    for row in rows:
        members, others = members + row.members, others + row.non_members
        if part and (row.column != part[0].column or members > totals[0] or others > totals[1]):
            yield part
            part, members, others = [], row.members, row.non_members
        part.append(row)
    if part:
        yield part


def _found(row: Group) -> int:
    picked = row.picked.get(str(FLAGGING_RATE))
    return picked.members if picked else 0


def _roughly(edge: str) -> str:
    """The end of a range, which in full may be one person's value, or next to it."""
    # A date is a year with a fraction, and is told to about a month.
    digits = _YEAR_DIGITS if _YEAR.match(edge) else _EDGE_DIGITS
    rough = float(Context(digits).plus(Decimal(edge)))
    is_round = rough == float(edge) or is_plain_number(edge)
    return edge if is_round else f"about {value_in_words(rough)}"
