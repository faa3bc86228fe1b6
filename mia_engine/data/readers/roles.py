"""Deciding what each column of a predictions file holds.

A role is written as the name that such a column has in the documented format, such as `member` or
`prob_yes`. There are three more: `confidence`, `feature` and `ignore`.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers import conventions
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted

FEATURE, IGNORE = "feature", "ignore"
_DOCUMENTED = ("member", "label", "id", "loss", "prediction")
_DISPLACED = (
    "Another column was given the role of that name. If it describes the records, give it the role "
    "'feature' in data.roles."
)
# Says which of two files a row is from, where `member` is the name of a feature.
IN_FIRST_FILE = "member (by its file)"
_OUTPUT = re.compile(r"(logit|prob)(?:_(.+))?")


@dataclass(frozen=True)
class Roles:
    """The role `of` every column. The user has `given` some, and others were `guessed`."""

    of: Mapping[str, str]
    given: Mapping[str, str]
    guessed: frozenset[str]
    notes: tuple[Note, ...]

    @property
    def chosen(self) -> Collection[str]:
        return self.given.keys()

    def giving(self, roles: Mapping[str, str]) -> Self:
        return replace(self, of={**self.of, **roles})

    def open_columns(self) -> list[str]:
        """Those that are features only for want of another role."""
        return [name for name in self.columns(FEATURE) if name not in self.given]

    def outputs(self) -> dict[str, str]:
        """The columns of the most informative kind of output, with their roles."""
        if scored := self.class_outputs():
            names = list(scored[1].values())
        else:
            names = self.columns("loss") or self.columns("prediction")
            if names and self.of[names[0]] == "prediction":
                names += self.columns("confidence")
        return {name: self.of[name] for name in names}

    def column(self, role: str) -> str | None:
        return next((name for name, own in self.of.items() if own == role), None)

    def columns(self, role: str) -> list[str]:
        return [name for name, own in self.of.items() if own == role]

    def class_outputs(self) -> tuple[str, dict[str, str]] | None:
        """The best kind of output, and each class's column; the class of a bare `prob` is ""."""
        groups: dict[tuple[str, bool], dict[str, str]] = {}
        for name, role in self.of.items():
            if match := _OUTPUT.fullmatch(role):
                groups.setdefault((match[1], bool(match[2])), {})[match[2] or ""] = name
        # Logits first, since they keep the differences that probabilities round away near 1.
        for kind, named in (("logit", True), ("prob", True), ("logit", False), ("prob", False)):
            if (kind, named) in groups:
                return kind, groups[kind, named]
        return None


def documented_role(name: str) -> str:
    """The role that a column has by its name alone."""
    key = "member" if name == IN_FIRST_FILE else fold(name)
    if match := _OUTPUT.fullmatch(key):
        return f"{match[1]}_{canonical(match[2])}" if match[2] else key
    return key if key in _DOCUMENTED else FEATURE


def find_roles(
    table: pd.DataFrame, chosen: Mapping[str, str], classes: Collection[str] | None = None
) -> Roles:
    """The roles that the user has `chosen`, then documented names, then other tools' names.

    `classes`, in the order of unnamed outputs, are for a table that needs no `member` or `label`.
    """
    chosen = {
        fold(name): documented_role(role) if _OUTPUT.fullmatch(fold(role)) else role
        for name, role in chosen.items()
    }
    given = {name: chosen[fold(name)] for name in table if fold(name) in chosen}
    roles, taken = dict(given), set(given.values())
    displaced = []
    for name in table:
        if name not in given and (role := documented_role(name)) != FEATURE:
            if role not in taken:
                roles[name] = role
            elif conventions.is_pycarets_prediction(table, name) and "prediction" not in taken:
                roles[name] = "prediction"
            elif role not in ("member", "loss"):  # Those are then a club's, and an insurer's.
                displaced.append(name)
    _check_distinct(roles)
    search = conventions.Search(table, roles)
    if displaced:
        search.leave_out(displaced, _DISPLACED)
    search.complete(given, classes)
    of = {name: roles.get(name, FEATURE) for name in table}
    return Roles(of, given, frozenset(search.guesses), tuple(search.notes))


def _check_distinct(roles: Mapping[str, str]) -> None:
    first: dict[str, str] = {}
    for name, role in roles.items():
        if role not in (FEATURE, IGNORE) and first.setdefault(role, name) != name:
            same = "are for the same class" if "_" in role else "have the same role"
            raise InputError(
                f"Columns {quoted([first[role]])} and {quoted([name])} {same}. Change one."
            )
