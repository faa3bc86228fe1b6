"""Keeping a parsed table from the check before a launch until the worker has it.

A file is then parsed once for each audit. Outside `keeping`, nothing is kept.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[tuple[str, int, int], "pd.DataFrame"]

_KEPT: ContextVar[Tables | None] = ContextVar("tables", default=None)
# It lies beside the run's copy of the file. The number is the format's version.
_HANDED_OVER = ".parsed-2.arrow"
_NAMED_ENCODING = "mia_named_encoding"


@contextmanager
def keeping(tables: Tables) -> Iterator[None]:
    """Within this block, files are looked up in `tables`, and added to it."""
    token = _KEPT.set(tables)
    try:
        yield
    finally:
        _KEPT.reset(token)


def once(path: Path, encoding: str, parse: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if (tables := _KEPT.get()) is None or not path.exists():
        return parse()
    if (key := _key(path)) not in tables or tables[key].attrs[_NAMED_ENCODING] != encoding:
        tables[key] = parse()
        tables[key].attrs[_NAMED_ENCODING] = encoding
    return tables[key].copy(deep=False)


def hand_over(given: Path, copy: Path) -> None:
    """If the `given` file is kept, leave its table beside its `copy`, for `taken_over`."""
    if (table := (_KEPT.get() or {}).get(_key(given))) is not None:
        import pyarrow as pa
        from pyarrow import feather

        stored = pa.Table.from_pandas(table, preserve_index=False)
        stored = stored.replace_schema_metadata({"attrs": json.dumps(table.attrs)})
        feather.write_feather(stored, copy.with_name(_HANDED_OVER), compression="uncompressed")


def taken_over(copies: Iterable[Path]) -> Tables:
    """The tables that were left beside these files. They are removed from the disk."""
    import pyarrow as pa
    from pyarrow import feather

    from mia_engine.data.readers.strings import TEXT

    tables: Tables = {}
    for copy in copies:
        # Where there is none, or it is damaged, the file itself is parsed.
        with suppress(OSError, pa.ArrowException):
            stored = feather.read_table(left := copy.with_name(_HANDED_OVER), memory_map=False)
            left.unlink()
            table = stored.to_pandas(types_mapper={pa.string(): TEXT, pa.large_string(): TEXT}.get)
            table.attrs = json.loads(stored.schema.metadata[b"attrs"])
            tables[_key(copy)] = table
    return tables


def _key(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns
