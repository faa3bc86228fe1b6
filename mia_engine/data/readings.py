"""The other ways in which a model's owner may have read the columns of their file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pandas as pd

from mia_engine.data.labels import fold
from mia_engine.data.readers import numbers
from mia_engine.data.readers.codes import as_codes
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.table_file import TableFile

# What `pd.read_csv` and `pd.read_excel` take for an empty cell, letter for letter.
PANDAS_GAPS = (
    *("", "NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)
# Each reading's name ends the sentence "The model was given these columns …".
OURS, PANDAS, WRITTEN = "without outer spaces", "by pandas' defaults", "exactly as written"
NUMBERS, CODES = "as numbers, without leading zeros", "as codes, without their value labels"
LABELS, NO_MARKS = "as value labels", "with marks such as ? and - as empty cells"

Readings = dict[str, dict[str, pd.Series]]
"""For each column that can be read in several ways, its cells by each, the likeliest first."""


def readings_of(table: pd.DataFrame, files: Sequence[TableFile]) -> Readings:
    """`table` has the rows of the `files` in turn. Equal readings are one Series."""
    found: Readings = {}
    own_names = [{fold(name): name for name in file.table} for file in files]
    for name, ours in table.items():
        names = [own[fold(name)] for own in own_names]
        if ours.dtype.kind != "O" and names[0] not in files[0].written:
            continue
        readings: dict[str, pd.Series] = {}
        for kind, cells in _readings(ours, files, names):
            readings[kind] = next((one for one in readings.values() if one.equals(cells)), cells)
        if any(not one.equals(ours) for one in readings.values()):
            found[name] = readings
    return found


def _readings(
    ours: pd.Series, files: Sequence[TableFile], names: list[str]
) -> Iterator[tuple[str, pd.Series]]:
    train, name = files[0], names[0]
    written = _in_one_column(ours, *map(_written, files, names))
    if name in train.codes:
        both = {LABELS: written, CODES: _codes(ours, files, names)}
        yield from both.items() if is_text(train.table[name]) else reversed(both.items())
        return
    if not is_text(ours) or ours.dropna().isin(["True", "False"]).all():
        yield from ((OURS, ours), (WRITTEN, written))
        return
    as_pandas = written.mask(written.isin(PANDAS_GAPS))
    bare = numbers.without_gaps(ours)
    counted = numbers.all_match(bare, r"[+-]?[0-9]+(\.[0-9]*)?") and bare.count() > 0
    if train.typed:
        yield from ((WRITTEN, written), (PANDAS, as_pandas))
    elif counted:
        yield from ((NUMBERS, _as_numbers(bare)), (WRITTEN, written), (PANDAS, as_pandas))
    else:
        yield from ((PANDAS, as_pandas), (WRITTEN, written))
    yield from ((OURS, ours), (NO_MARKS, bare))
    if counted and train.typed:
        yield NUMBERS, _as_numbers(bare)


def _written(file: TableFile, name: str) -> pd.Series:
    return file.written[name] if name in file.written else as_codes(file.table[name])


def _in_one_column(ours: pd.Series, train: pd.Series, test: pd.Series | None = None) -> pd.Series:
    """A test cell in a spelling that the train file lacks is spelt as that file spells it."""
    if test is None:
        return train
    is_shared = test.isin(train.dropna().unique()) | (test.isna() & train.hasnans)
    if is_shared.all():
        return pd.concat([train, test], ignore_index=True)
    values = as_codes(ours)
    usual, rest = _usual(values.iloc[: len(train)], train), values.iloc[len(train) :]
    places = usual.index.get_indexer(rest)
    respelt = pd.Series(usual.array.take(places, allow_fill=True), rest.index)
    respelt = respelt.where(places >= 0, rest)
    test = test.set_axis(rest.index).where(is_shared.to_numpy(), respelt)
    return pd.concat([train, test], ignore_index=True)


def _usual(values: pd.Series, spellings: pd.Series) -> pd.Series:
    """The most common spelling of each value, empty cells included."""
    pairs = pd.DataFrame({"value": values.array, "spelling": spellings.array})
    ranked = pairs.groupby(["value", "spelling"], dropna=False).size().reset_index(name="count")
    first = ranked.sort_values("count", ascending=False, kind="stable").drop_duplicates("value")
    return first.set_index("value")["spelling"].astype(spellings.dtype)


def _codes(ours: pd.Series, files: Sequence[TableFile], names: list[str]) -> pd.Series:
    """A test file without value labels has the train file's codes for the same values."""
    train = files[0].codes[names[0]]
    if len(files) == 1:
        return train
    if (test := files[1].codes.get(names[1])) is None:
        test = files[1].table[names[1]]
        if is_text(test) and is_text(ours):
            test = ours.iloc[len(train) :].map(_usual(ours.iloc[: len(train)], train))
    return pd.concat([train, test], ignore_index=True)


def _as_numbers(cells: pd.Series) -> pd.Series:
    with suppress(ValueError):
        return numbers.to_numbers(cells, ".")
    return cells
