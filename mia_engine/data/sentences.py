"""Which of a table's columns a model of text reads: one of sentences, or a pair of them."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.containers import Array
from mia_engine.data.inputs import Table
from mia_engine.data.pairs import Pairs
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.tables import find_column
from mia_engine.data.texts import sentence_columns, text_column

# What transformers itself calls the two sentences.
_PAIR = ("text", "text_pair")
# What half of a pair is often called. It may be only a word or two long.
_OF_A_PAIR = re.compile(
    r"(sent(ence)?|text|question)[ _]?([12ab]|pair)|query|question|hypothesis|claim|anchor"
    r"|aspect([ _]?(term|category))?",
    re.IGNORECASE,
)


def with_sentences(table: Table, first: str, second: str, *, needed: bool, finished: bool) -> Table:
    """The table with its `text`, or its pair. `first` and `second` are what the user named.

    They are `needed` by a model that reads nothing else. A `finished` one was trained on whichever
    its owner chose, so nothing is guessed for it.
    """
    if needed and not second:
        table = _unpacked(table)
        if set(_PAIR) <= set(table.features) and (not first or (finished and first == _PAIR[0])):
            first, second = _PAIR
    if second:
        second = find_column(table.features, second)
        others = table.features.drop(columns=second)
        if first and find_column(table.features, first) == second:
            raise InputError(
                f"data.text and data.text_pair both name {second!r}. Name two columns."
            )
        return Pairs.of(table, str(text_column(others, first, needed=True)), second)
    if needed and (finished or not first):
        _refuse_a_second(table.features, first, finished=finished)
    return replace(table, text=text_column(table.features, first, needed=needed))


def left_out(table: Table) -> tuple[Note, ...]:
    """What to say of the columns that a model of text is not given."""
    if not (others := [name for name in table.features if name != table.text]):
        return ()
    read = [table.text, table.second] if isinstance(table, Pairs) else [table.text]
    message = f"The model reads only {quoted(read)}. It was not given {quoted(others, 20)}."
    if len(read) == 1 and any(table.features[name].dtype.kind == "O" for name in others):
        message += " If it takes pairs of texts, name the second in data.text_pair."
    return (("column-left-out", message),)


def _unpacked(table: Table) -> Table:
    """Pairs from Python, as tuples or as the dictionaries that a pipeline takes, in two columns."""
    frame = table.frame
    if frame.shape[1] == 1 and all(isinstance(one, Mapping) for one in frame.iloc[:, 0]):
        return Table(pd.DataFrame(list(frame.iloc[:, 0])))
    if isinstance(table, Array) and [kind.kind for kind in frame.dtypes] == ["O", "O"]:
        return Table(frame.set_axis(list(_PAIR), axis="columns"))
    return table


def _refuse_a_second(features: pd.DataFrame, named: str, *, finished: bool) -> None:
    found = sentence_columns(features)
    if finished:
        worded = features.select_dtypes(exclude=["number", "bool"])
        found += [name for name in worded if name not in found and _OF_A_PAIR.fullmatch(name)]
    first = find_column(features, named) if named else next(iter(found), "")
    if others := [name for name in found if name != first]:
        both = [name for name in features if name in (first, *others)]
        raise InputError(
            f"The records have sentences in {quoted(both)}, and nothing says which the model "
            f"reads. If it takes pairs, name them in its own order, as in data.text={both[0]} and "
            f"data.text_pair={both[1]}. If it reads one alone, set the rest aside, as in "
            f"data.ignore={','.join(others)}. In the dashboard, these are the columns' roles."
        )
