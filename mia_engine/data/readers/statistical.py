"""The files of Stata, SPSS and SAS, which store codes and may give each a label."""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.limits import LIMITS, check_shape
from mia_engine.data.readers.places import number_rows
from mia_engine.data.readers.strings import as_text
from mia_engine.data.readers.table_file import TableFile, set_encoding

# Each ending's program, and pyreadstat's reader of it.
_KINDS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_LINE = 80


def read_statistical(
    data: bytes,
    suffix: str,
    check_names: Callable[[list[str]], None],
    encoding: str,
    catalog: bytes,
) -> TableFile:
    """The table has a column's labels if all of its values have one, and otherwise its codes.

    SAS keeps its labels apart, in a `catalog`.
    """
    program, reader = _KINDS[suffix]

    def read(content: bytes, reader: str, **options: Any) -> tuple[pd.DataFrame, Any]:
        import pyreadstat

        try:
            # iconv writes with hyphens what Python writes with underscores.
            named = encoding.replace("_", "-") or None
            return getattr(pyreadstat, reader)(io.BytesIO(content), encoding=named, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError) as error:
            if isinstance(error, UnicodeError) or re.search("encoding|character", str(error)):
                raise InputError(
                    f"Its text cannot be read as {encoding or 'the file says it is encoded'}. Name "
                    "its encoding in data.encoding, such as cp1252 or cp1251."
                ) from error
            raise InputError(
                f"The file is not from {program}, or it is damaged. Save it again, or as .csv."
            ) from error
        except OverflowError as error:
            raise InputError("A date in it is out of range. Correct it, or empty it.") from error

    _, about = read(data, reader, metadataonly=True)
    check_shape(about.number_rows or 0, about.number_columns)
    check_names(about.column_names)
    # Some files do not say how many rows they have.
    most = min(LIMITS["rows"], LIMITS["cells"] // max(1, about.number_columns))
    table, about = read(data, reader, **({} if about.number_rows else {"row_limit": most + 1}))
    check_shape(*table.shape)
    if suffix == ".xpt":
        _check_whole(data, len(table) * sum(about.variable_storage_width.values()))
    sets = read(catalog, "read_sas7bcat")[1].value_labels if catalog else about.value_labels
    codes, labels = {}, {}
    for name in table.columns:
        table[name] = column = _with_whole_numbers(table[name].infer_objects())
        if about.readstat_variable_types[name] == "float" and column.dtype == "float64":
            table[name] = column.astype("float32")
        named = sets.get(about.variable_to_label.get(name), {})
        if (known := column.isin(list(named))).any():
            codes[name], labels[name] = column, _labelled(column, named)
            # Ages in which 99 means "refused" are still numbers.
            if known.sum() == column.count() and labels[name].nunique() == column.nunique():
                table[name] = labels[name]
    number_rows(table, np.arange(1, len(table) + 1))
    set_encoding(table, encoding or (about.file_encoding or "").lower())
    return TableFile(table, labels, codes, typed=True)


def _check_whole(data: bytes, size: int) -> None:
    """A transport file does not count its rows, but pads their `size` with blanks to 80 bytes."""
    rows = re.search(rb"HEADER RECORD\*{7}OBS(?:  |V8) +HEADER RECORD", data)
    rest = data[rows.start() + _LINE + size :] if rows else b""
    # The next table of a library would start with a header of its own.
    if len(data) % _LINE or rest.lstrip(b" \0")[:13] not in (b"", b"HEADER RECORD"):
        raise InputError("The file is cut short, in the middle of a row. Copy or save it again.")


def _with_whole_numbers(column: pd.Series) -> pd.Series:
    """SPSS and SAS store every number as a float."""
    whole = column.dtype == "float64" and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.astype("int64") if whole else column


def _labelled(column: pd.Series, named: Mapping[Any, str]) -> pd.Series:
    values = column.dropna().unique()
    return as_text(column.map({one: named.get(one) or cell_text(one) for one in values}))
