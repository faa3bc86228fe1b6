"""Running a user's model so that it leaves no trace, and its errors hold no record's values."""

import random
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs

_CAUSES = {
    "unknown categor|category not in the training": "a column holds a category that it never saw",
    "could not convert string|non-numeric data": "a column holds text where it needs numbers",
    "contains NaN": "a cell is empty, and it does not accept empty cells",
    "contains infinity": "a number is too large for it",
}
# These messages hold sizes only, which are worth showing.
_SIZES = re.compile(r"mat1 and mat2 shapes|Given groups=|X has \d+ features|Expected \dD \(")
_QUOTED = re.compile(r"(?<!\w)'.*'|\".*\"|[\[{].*")
_WORD = re.compile(r"\w+")


@contextmanager
def guarded(failure: str, inputs: Inputs | None = None, seed: int = 0) -> Iterator[None]:
    """Seed the global generators for a while, and turn any error into `failure` with its cause."""
    try:
        # Warnings can quote records too, and would reach the run's log.
        with _seeded(seed), warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{failure}: {_cause(error, inputs)}.") from None


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            in_use = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(devices=in_use))
            for generator in [torch.default_generator, *torch.cuda.default_generators]:
                generator.manual_seed(seed)
        yield


def _cause(error: BaseException, inputs: Inputs | None) -> str:
    lines = str(error).strip().splitlines() or ["no reason given"]
    # XGBoost starts with the time and a place in its own source.
    line = re.sub(r"^\[[\d:]+\] \S+ ", "", lines[0])
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, line):
            return cause
    if inputs is not None and not _SIZES.match(line):
        line = _without_values(line, inputs)
    return f"{type(error).__name__}: {line[:300].rstrip('.: ')}"


def _without_values(line: str, inputs: Inputs) -> str:
    """Blank what is quoted, every number, and every word that a record holds."""
    cells = [] if inputs.texts is None else list(inputs.texts)
    if inputs.table is not None:
        for _, column in inputs.table.select_dtypes(exclude="number").items():
            cells.extend(column.astype(str).unique())
    private = {word for cell in cells for word in _WORD.findall(str(cell).casefold())}

    def blank(word: re.Match[str]) -> str:
        return "…" if word[0].casefold() in private or word[0][0].isdigit() else word[0]

    return _WORD.sub(blank, _QUOTED.sub("…", line))
