"""Stopping to ask what a column holds, where a guess could change the verdict."""

from collections.abc import Mapping

from mia_engine.core.errors import InputError
from mia_engine.data.readers.roles import IGNORE

Answers = Mapping[str, Mapping[str, str]]
"""Each answer in words, with the roles that it gives to columns."""


class UnsettledError(InputError):
    """A `doubt` that only the user can settle. The dashboard offers its `answers`."""

    def __init__(self, doubt: str, answers: Answers | None = None) -> None:
        self.doubt, self.answers = doubt, answers or {}
        ways = (f"If {words}, set {_setting(roles)}." for words, roles in self.answers.items())
        super().__init__(" ".join([doubt, *ways]))


def _setting(roles: Mapping[str, str]) -> str:
    if set(roles.values()) == {IGNORE}:
        return f"data.ignore={','.join(roles)}"
    return "data.roles=" + ",".join(f"{name}={role}" for name, role in roles.items())
