"""Quick fits that call private parts of scikit-learn and torch, on tested versions only."""

from functools import cache
from importlib.metadata import version

from mia_engine.models.recipes.private import TESTED_SCIKIT_LEARN

TESTED = {"scikit-learn": TESTED_SCIKIT_LEARN, "torch": "2.13."}


@cache
def is_tested(library: str) -> bool:
    """Whether the tests cover the private parts of the version that is installed."""
    return version(library).startswith(TESTED[library])
