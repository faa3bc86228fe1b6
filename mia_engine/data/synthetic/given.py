"""The tables that Python gives to `audit_synthetic`: DataFrames, or the paths of files."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.home import atomic_write
from mia_engine.data.labels import fold
from mia_engine.data.readers.strings import with_default_text
from mia_engine.data.readers.tables import read_table, tidy_table
from mia_engine.data.settings import DataSettings


def as_file(given: Any, key: str, folder: Path) -> str:
    """The path of a file that holds this table. A DataFrame is written into `folder`."""
    if isinstance(given, str | os.PathLike):
        return str(Path(given).expanduser())
    if not isinstance(given, pd.DataFrame):
        raise InputError(
            f"{key} must be a pandas DataFrame or the path of a file, not {type(given).__name__}."
        )
    with naming(key):
        table = tidy_table(given)
    with atomic_write(path := folder / f"{key}.parquet") as file:
        table.to_parquet(file, index=False)
    return str(path)


def real_rows(train: Any, test: Any, data: DataSettings) -> pd.DataFrame:
    """The rows that were read, as their owner has them, under the members' column names."""
    first, *others = (
        one if isinstance(one, pd.DataFrame) else _read(Path(path), data)
        for one, path in zip((train, test), data.tables, strict=False)
    )
    names = {fold(str(name)): name for name in first}
    others = [one.rename(columns=lambda name: names.get(fold(str(name)), name)) for one in others]
    both = pd.concat([first, *others], ignore_index=True)[first.columns]
    # Joining two tables whose categories differ leaves plain text.
    coded = first.select_dtypes("category").columns
    return both.astype(dict.fromkeys(coded, "category"))


def _read(path: Path, data: DataSettings) -> pd.DataFrame:
    return with_default_text(read_table(path, encoding=data.encoding))
