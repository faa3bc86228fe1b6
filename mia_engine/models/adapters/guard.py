"""Running a user's model so that it leaves no trace, and its errors hold no record's values."""

import re
import sysconfig
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import seeded_globally
from mia_engine.data.inputs import Inputs

_CAUSES = {
    "unknown categor|category not in the training": "a column holds a category that it never saw",
    "could not convert string|non-numeric data": "a column holds text where it needs numbers",
    "pandas dtypes must be|Cannot convert .* to float": "it needs numbers where there is text",
    "contains NaN": "a cell is empty, and it does not accept empty cells",
    "contains infinity": "a number is too large for it",
}
# These messages hold sizes only, which are worth showing.
_SIZES = re.compile(r"mat1 and mat2 shapes|Given groups=|X has \d+ features|Expected \dD \(")
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1(?!\w)""")
_WORD = re.compile(r"\w+")
_NAME = re.compile(r"[A-Za-z_][A-Za-z_. ]*")
# Errors whose quotes hold the names of types and attributes.
_ABOUT_CODE = (AttributeError, TypeError, NameError, ImportError)
# A message needs these to keep its sense, and they say nothing of a record that holds them.
_COMMON_WORDS = (
    "a an and are argument as at attribute be but by can cannot column columns could data does "
    "error expected failed for found from got has have in index input instead invalid is it "
    "missing model must no none not object of on only or should than that the this to type use "
    "value values was were with without"
)


@contextmanager
def guarded(
    failure: str, inputs: Inputs | None = None, seed: int = 0, advice: str = ""
) -> Iterator[None]:
    """Seed the global generators for a while, and turn any error into `failure` with its cause."""
    try:
        # Warnings can quote records too, and would reach the run's log.
        with seeded_globally(seed), warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{failure}: {_cause(error, inputs)}. {advice}".strip()) from None


def _cause(error: BaseException, inputs: Inputs | None) -> str:
    lines = str(error).strip().splitlines() or ["no reason given"]
    # XGBoost starts with the time and a place in its own source.
    line = re.sub(r"^\[[\d:]+\] \S+ ", "", lines[0])
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, line):
            return cause
    if inputs is not None and not _SIZES.match(line):
        line = _without_values(line, inputs, isinstance(error, _ABOUT_CODE))
    return f"{type(error).__name__}: {line[:300].rstrip('.: ')}{_place(error)}"


def _place(error: BaseException) -> str:
    """The user's own function in which this went wrong, if there is one."""
    ours = (str(Path(__file__).parents[2]), *map(sysconfig.get_path, ("stdlib", "purelib")))
    frames = [
        (frame.f_code.co_qualname.rpartition("<locals>.")[2], line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if Path(name := frame.f_code.co_filename).suffix not in (".pyx", ".pxi")
        and not name.startswith((*ours, "<frozen"))
    ]
    return " (in {}, line {})".format(*frames[-1]) if frames else ""


def _without_values(line: str, inputs: Inputs, about_code: bool) -> str:
    """Blank every number, every word that a record holds, and quotes that may come from one."""
    frame = inputs.frame
    cells = (
        str(cell).casefold()
        for _, column in frame.select_dtypes(exclude="number").items()
        for cell in column.astype(str).unique()
    )
    held, columns = "\n".join(cells), set(map(str, frame.columns))
    private = set(_WORD.findall(held)) - set(_COMMON_WORDS.split())

    def word(found: re.Match[str]) -> str:
        return "…" if found[0].casefold() in private or found[0][0].isdigit() else found[0]

    def quote(found: re.Match[str]) -> str:
        text = found[2]
        if text in columns and not text.isdigit():
            return found[0]
        if _QUOTED.search(text):
            return scrubbed(text)
        if _NAME.fullmatch(text) and (about_code or text.casefold() not in held):
            return _WORD.sub(word, found[0])
        return "…"

    def scrubbed(text: str) -> str:
        parts, start = [], 0
        for found in _QUOTED.finditer(text):
            parts += [_WORD.sub(word, text[start : found.start()]), quote(found)]
            start = found.end()
        return "".join(parts) + _WORD.sub(word, text[start:])

    return scrubbed(line)
