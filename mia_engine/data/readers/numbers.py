"""Reading a column of text as numbers, however they are spelled."""

import re
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mia_engine.data.readers.places import refuse_any, refuse_first
from mia_engine.data.readers.strings import TEXT, matches

NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
# Among words these can be real categories, so they mean "empty" only among numbers.
MISSING = NOT_AVAILABLE | {"none", "nil", "missing", "n.a.", "-nan", "-", "--", "–", "—", "?", "."}
# A workbook's reader gives these as empty cells, so the same sheet saved as CSV must too.
_SHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}

AMBIGUOUS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_SURE_FRACTION = re.compile(rf"(?!{AMBIGUOUS}$)-?[0-9]+(\.[0-9]+|(\.[0-9]+)?[eE]-[0-9]+)")
_SURE_CODE = r"0[0-9]{2,}|[A-Z][0-9]{2,}(\.[0-9]+)?"  # As 0420, or V10.3 among diagnoses.
_GROUPING = " '’"


def _number(decimal: str, thousands: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_GROUPING}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"


_POINT, _COMMA = _number(".", ","), _number(",", ".")


def is_number(text: str) -> bool:
    return bool(re.fullmatch(f"{_POINT}|{_COMMA}", text))


def not_numbers(column: pd.Series) -> pd.Series:
    """Which cells of a text column are neither numbers nor gaps."""
    cells = _bare(column)
    return cells.notna() & ~matches(cells, f"{_POINT}|{_COMMA}")


def plain_integers(column: pd.Series) -> pd.Series | None:
    """The column as integers, if that loses nothing of how it is written."""
    cells = pa.array(column)
    numbers = None if cells.null_count else _cast(cells, pa.int64())
    exact = numbers is not None and numbers.cast(cells.type).equals(cells)
    return like(column, numbers) if exact else None


def are_codes(column: pd.Series) -> bool:
    """Whether a column is digits that a number would not keep: leading zeros, or very many."""
    if not all_match(without_gaps(column.head(100)), "[0-9]+"):
        return False
    cells = without_gaps(column)
    return all_match(cells, "[0-9]+") and bool(matches(cells, "0[0-9]+|[0-9]{16,}").any())


def without_gaps(column: pd.Series) -> pd.Series:
    return column.mask(column.str.lower().isin(MISSING | _SHEET_ERRORS))


def plain_fractions(column: pd.Series) -> pd.Series | None:
    """The column as floats, if every cell is one and the first show a decimal point for sure."""
    cells = pa.array(column)
    sure = any(_SURE_FRACTION.fullmatch(cell.as_py() or "") for cell in cells[:100])
    floats = _cast(cells, pa.float64()) if sure else None
    return None if floats is None else like(column, floats)


def decimal_marks(column: pd.Series) -> str:
    """The decimal marks under which every cell is a number: none, one or both."""
    if _cast(pa.array(column), pa.float64()) is not None:
        return ".," if all_match(column, rf"(?i:nan)|[+-]?[0-9]+|{AMBIGUOUS}") else "."
    cells = _bare(column).dropna()
    point, comma = matches(cells, _POINT), matches(cells, _COMMA)
    if point.all() or comma.all():
        return "." * bool(point.all()) + "," * bool(comma.all())
    words = ~(point | comma)
    if not words.any():
        odd = ~point if point.sum() >= comma.sum() else ~comma
        refuse_first(cells, odd, "The column mixes decimal points and decimal commas: use one.")
    # A slip of the hand must not turn a measurement into categories. Codes such as 1, 2, 3+ may.
    if matches(cells, _SURE_CODE).any():
        return ""
    if words.mean() <= 0.25 and cells[words].nunique() <= 3:
        fractions = cells[~words].str.contains("[.,]").any()
        if fractions or (words.mean() <= 0.05 and cells[~words].nunique() > 10):
            fix = "The rest of the column is numbers: correct the cell or leave it empty."
            refuse_first(cells, words, fix)
    return ""


def settle_mark(column: pd.Series, seen: set[str], *, point_is_usual: bool) -> str:
    """Choose the decimal mark for a column that allows both, from those `seen` in other columns."""
    if seen == {"."}:
        return "."
    cells = _bare(column)
    doubtful = matches(cells, f"{AMBIGUOUS}(?:[eE].*)?")
    if seen == {","}:
        doubtful &= cells.str.contains(".", regex=False, na=False) & point_is_usual
    elif point_is_usual and not seen:
        doubtful &= cells.str.contains(",", regex=False, na=False)
    refuse_any(
        column,
        doubtful,
        "This is ambiguous: the mark may be a decimal mark or a thousands separator. Remove "
        "thousands separators or, if it is a decimal mark, add a zero at the end of such numbers.",
    )
    return "," if seen == {","} else "."


def to_numbers(column: pd.Series, mark: str) -> pd.Series:
    floats = _cast(pa.array(column), pa.float64()) if mark == "." else None
    if floats is None:
        thousands = "," if mark == "." else "."
        column = _bare(column).str.replace(f"[{thousands}{_GROUPING}]", "", regex=True)
        column = column.str.replace(",", ".")
        floats = pa.array(column).cast(pa.float64())
    if not floats.null_count and all_match(column, "[+-]?[0-9]{1,18}"):
        return like(column, pa.array(column.str.removeprefix("+")).cast(pa.int64()))
    return like(column, floats)


def widen(column: pd.Series) -> pd.Series:
    """float32 to float64 by way of its digits, so that 0.1 equals the 0.1 of a CSV file."""
    return like(column, pa.array(column).cast(pa.string()).cast(pa.float64()))


def _bare(column: pd.Series) -> pd.Series:
    """The cells without gaps and without a spreadsheet's number formats."""
    if not all_match(column, "[ -~]*"):
        column = column.str.normalize("NFKC")
    cells = without_gaps(column)
    if all_match(cells, "[+-]?[0-9.,]+(?:[eE][+-]?[0-9]+)?"):
        return cells
    signs = [sign for sign in "$€£¥" if cells.str.contains(sign, regex=False).any()]
    formats = [(rf" ?[{signs[0]}] ?", "")] if signs else []
    formats += [("−", "-"), (r"^\(([0-9., ]+)\)$", r"-\1"), (r"^([0-9., ]+)-$", r"-\1")]
    text = pa.array(cells)
    for pattern, replacement in (*formats, ("([0-9]) ?%$", r"\1e-2")):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return like(column, text)


def all_match(column: pd.Series, pattern: str) -> bool:
    cells = pa.array(column)
    return all(
        pc.all(pc.match_substring_regex(part, f"^(?:{pattern})$"), min_count=0).as_py()
        for part in (cells[:100], cells)
    )


def _cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The quick way for the usual case. Arrow rounds correctly, which `pd.to_numeric` does not."""
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(kind)  # A cast that fails is slow, so try it on a few cells first.
        return cells.cast(kind)
    return None


def like(column: pd.Series, values: pa.Array) -> pd.Series:
    """The values under the column's name, index and row numbers."""
    is_text = values.type in (pa.string(), pa.large_string())
    cells = pd.array(values, dtype=TEXT) if is_text else values.to_numpy(zero_copy_only=False)
    result = pd.Series(cells, column.index, name=column.name)
    result.attrs = column.attrs
    return result
