"""Which columns of a table hold what a generative model read, and their cells as texts or chats."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data import chats
from mia_engine.data.labels import fold
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.places import refuse_any
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.tables import find_column, tidy_table
from mia_engine.data.texts import text_column

TEXT_COLUMN = "text"
# The names by which a record's columns are known, in the order in which TRL would take them.
_SHAPES = (
    ("messages",),
    ("conversations",),
    ("conversation",),
    ("prompt", "completion"),
    (TEXT_COLUMN,),
    ("prompt", "response"),
    ("instruction", "output"),
    ("instruction", "response"),
)
_PLACE = re.compile(r"\{([^{}]+)\}")
LAY_OUT = 'lay the columns out in data.text, as "Q: {question}\\nA: {answer}".'
_MESSAGES = (
    'Write a list of messages, as [{"role": "user", "content": "…"}, …]. They can hold text and '
    "calls of tools, but no images."
)


def is_layout(named: str) -> bool:
    """Whether `data.text` lays several columns out, as in "Q: {question} A: {answer}"."""
    return bool(_PLACE.search(named))


def texts_in(
    stored: pd.DataFrame, named: str = "", point_is_usual: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """The texts of a table as it was stored, and the columns that they came from.

    Chats have `chats.TURNS` beside them.
    """
    names = {fold(str(name)): name for name in stored}
    if is_layout(named) and fold(named) not in names:
        return _laid_out(stored, named)
    shape: tuple[str, ...] = next(
        (one for one in _SHAPES if all(name in names for name in one)), ()
    )
    if named:
        used = [find_column(stored, named)]
    else:
        used = [names[one] for one in shape] or [_only_sentences(stored, point_is_usual)]
    first = stored[used[0]]
    is_chat = (fold(str(used[0])),) in _SHAPES[:3] or first.map(pd.api.types.is_list_like).any()
    if len(used) == 1 and not is_chat:
        return _as_texts(_written(first)), used
    if len(used) == 2 and shape[0] == "instruction":
        found, used = _instructions(stored, names, shape[1])
    else:
        found = _chats(stored[used])
    for key in (one for one in chats.OPTIONS if one in names):
        used.append(names[key])
        for chat, value in zip(found, _options(stored[names[key]], key), strict=True):
            chat.update({key: value} if value else {})
    texts = _as_texts([cell_text(chats.said(one)) for one in found])
    return texts.assign(**{chats.TURNS: pd.array(list(map(json.dumps, found)), TEXT)}), used


def _only_sentences(stored: pd.DataFrame, point_is_usual: bool) -> str:
    tidy = tidy_table(stored, point_is_usual=point_is_usual)
    try:
        return find_column(stored, str(text_column(tidy, "", needed=True)))
    except InputError as error:
        raise InputError(f"{error} To join several, {LAY_OUT}") from None


def _laid_out(stored: pd.DataFrame, layout: str) -> tuple[pd.DataFrame, list[str]]:
    """Braces round anything but a column's name are text, as in a sample of JSON."""
    names = {fold(str(name)): name for name in stored}
    parts, used = list[list[str]](), list[str]()
    for at, part in enumerate(_PLACE.split(layout)):
        if at % 2 and (fold(part) in names or part.isidentifier()):
            used.append(find_column(stored, part))
            parts.append(_written(stored[used[-1]]))
        else:
            parts.append([(f"{{{part}}}" if at % 2 else part).replace("\\n", "\n")] * len(stored))
    if not used:
        find_column(stored, layout)
    return _as_texts(["".join(one) for one in zip(*parts, strict=True)]), [*dict.fromkeys(used)]


def _instructions(
    stored: pd.DataFrame, names: dict[str, str], output: str
) -> tuple[list[chats.Chat], list[str]]:
    """Alpaca's records, and Dolly's, whose input is called `context`."""
    given = "context" if "context" in names and "input" not in names else "input"
    wanted = {"instruction": "instruction", "input": given, "output": output, "system": "system"}
    used = {key: names[name] for key, name in wanted.items() if name in names}
    cells = {key: _written(stored[name]) for key, name in used.items()}
    found = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    for one in found:
        one.setdefault("input", "")
        if not one.get("system"):
            one.pop("system", None)
    return found, list(used.values())


def _chats(columns: pd.DataFrame) -> list[chats.Chat]:
    found: list[Any]
    if columns.shape[1] == 1:
        found = [one and {"messages": one} for one in map(chats.as_messages, columns.iloc[:, 0])]
        problem = _MESSAGES
    else:
        found = [chats.of_pair(*pair) for pair in columns.itertuples(index=False)]
        problem = "The prompt and its completion must both be text, or both lists of messages."
    refuse_any(columns.iloc[:, -1], np.array([one is None for one in found]), problem)
    return found


def _options(column: pd.Series, key: str) -> list[Any]:
    kind = list if key == "tools" else dict
    found = []
    for cell in column:
        try:
            found.append(kind() if _is_empty(cell) else chats.nested(cell) or kind())
        except (RecursionError, ValueError):
            found.append(None)
    problem = f"Write it as a JSON {'list' if kind is list else 'object'}, or leave it empty."
    refuse_any(column, np.array([not isinstance(one, kind) for one in found]), problem)
    return found


def _is_empty(cell: Any) -> bool:
    return not pd.api.types.is_list_like(cell) and (pd.isna(cell) or cell == "")


def _written(column: pd.Series) -> list[str]:
    return ["" if _is_empty(cell) else cell_text(cell) for cell in column]


def _as_texts(texts: list[str]) -> pd.DataFrame:
    return pd.DataFrame({TEXT_COLUMN: pd.array(texts, dtype=TEXT)})
