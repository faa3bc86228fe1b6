"""Quick fits that call private parts of scikit-learn, on its tested version only."""

from functools import cache
from importlib.metadata import version

TESTED_SCIKIT_LEARN = "1.9."


@cache
def is_tested() -> bool:
    """Whether the tests cover the private parts of the scikit-learn that is installed."""
    return version("scikit-learn").startswith(TESTED_SCIKIT_LEARN)
