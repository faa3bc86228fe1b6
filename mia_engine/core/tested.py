"""The versions of libraries whose private parts the tests cover. Only there are those called."""

from functools import cache
from importlib.metadata import version

TESTED = {"scikit-learn": "1.9.", "torch": "2.13."}


@cache
def is_tested(library: str) -> bool:
    return version(library).startswith(TESTED[library])
