"""Reading a column of text as dates, however they are spelled."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.numbers import MISSING, all_match
from mia_engine.data.readers.places import quoted, refuse_first, row_name
from mia_engine.data.readers.strings import as_text, is_text, matches

DayOrder = Literal["auto", "day-first", "month-first"]

# A first, cheap test: three parts, of which the month may be a word, and perhaps a time.
_DATE = r"(?:[0-9]{1,4}|[A-Za-z]{3,9})[-/. ]+(?:[0-9]{1,2}|[A-Za-z]{3,9})[-/., ]+[0-9]{1,4}"
_SHAPE = rf"{_DATE}(?:[T ,]+[0-9]{{1,2}}:[0-9]{{2}}.*)?"
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y")
_PLAIN = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_TIMES = [gap + clock + zone for gap, clock, zone in product((" ", "T", ", "), _CLOCKS, ("", "%z"))]
# Excel counts days from this one. Such a number is a date only where its column's name says so.
_SERIAL, _DAY_ZERO = "serial", pd.Timestamp("1899-12-30")
_SERIAL_TEXT = r"[1-6][0-9]{4}(?:\.[0-9]+)?"
_SAYS_DATE = re.compile(
    r"(?<!up)(?<!candi)(?<!vali)(?<!man)date\b|\bdate|datum|fecha|дата|日期|日付|timestamp|"
    r"\b(dob|dt|birthday)\b|\w (at|on)$"
)
_HINTS_AT_DATE = re.compile(
    r"\b(day|time|week|month|period|when|data|start|end|visit|admission|admitted|discharged?|"
    r"created|updated|opened|closed|joined|enrolled|registered|signup|seen|since|due|born|sold|"
    r"purchased|ordered|issued|received|reported|recorded|hired|expiry)\b"
)
_SAY_WHICH = "Set data.dates to day-first or month-first, or write dates as 2024-03-31."


@dataclass(frozen=True)
class Dates:
    """A column's dates, and the `format` of its first. If `ambiguous`, the day was taken first."""

    values: pd.Series
    format: str
    ambiguous: bool = False


def read_dates(column: pd.Series, order: DayOrder = "auto") -> Dates | None:
    """The column as dates, or None if it holds something else. Zoned times are brought to UTC."""
    if column.dtype.kind in "if":
        return _from_serial(column) if _are_serial(column) else None
    shapes = f"{_SHAPE}|{_SERIAL_TEXT}"
    if not is_text(column) or not all_match(_without_gaps(column.head(100)), shapes):
        return None
    cells = _without_gaps(column)
    # A sheet shows a date as its number wherever a cell has lost its format.
    serial = matches(cells, _SERIAL_TEXT)
    if cells.count() == serial.sum() or not all_match(cells, shapes):
        return None
    dates = _from_text(cells.mask(serial), order)
    if not (dates and serial.any()):
        return dates
    counted = _from_serial(cells.where(serial).astype(float))
    return replace(dates, values=dates.values.mask(serial, counted.values))


def _are_serial(column: pd.Series) -> bool:
    """Whether it is named as dates are, and its numbers are Excel's for days of our times."""
    words = re.sub(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", " ", str(column.name)).strip().lower()
    if _SAYS_DATE.search(words):
        return _within(column, 1901, 2100) and bool(column.median() > _serial_of(1970))
    return bool(_HINTS_AT_DATE.search(words)) and _within(column, 1990, 2040)


def _within(column: pd.Series, first: int, last: int) -> bool:
    return bool(_serial_of(first) <= column.min() and column.max() < _serial_of(last))


def _serial_of(year: int) -> int:
    return (pd.Timestamp(year, 1, 1) - _DAY_ZERO).days


def _from_serial(column: pd.Series) -> Dates:
    values = _DAY_ZERO + pd.to_timedelta((column * 86_400).round(), unit="s")
    return Dates(values.dt.as_unit("us"), _SERIAL)


def _from_text(cells: pd.Series, order: DayOrder) -> Dates | None:
    by_day, by_month = _parse(cells, _DAY_FIRST), _parse(cells, _MONTH_FIRST)
    if by_day and by_month and not by_day.values.equals(by_month.values):
        chosen = by_month if order == "month-first" else by_day
        return Dates(chosen.values, chosen.format, ambiguous=order == "auto")
    return (by_month or by_day) if order == "month-first" else (by_day or by_month)


def find_dates(table: pd.DataFrame, order: DayOrder) -> tuple[dict[str, pd.Series], list[Note]]:
    """For each column of dates, the date that each cell spells; and notes on doubtful columns."""
    found, notes = {}, []
    for name, column in table.items():
        dates, problem = read_dates(column, order), ""
        if dates and not dates.ambiguous:
            found[name] = dates.values.set_axis(column.to_numpy())[~column.duplicated().to_numpy()]
        elif dates:
            example = quoted(column.dropna().head(1))
            problem = f"in {example}, the day and the month cannot be told apart. {_SAY_WHICH}"
        elif (
            column.dtype.kind == "O"
            and matches(column.head(100), _SHAPE).mean() > 0.5
            and (odd := _not_dates(column)).mean() < 0.5
        ):
            at = int(odd.argmax())
            problem = (
                f"{row_name(column, at)} holds {quoted([column.iloc[at]])}. Correct or empty it."
            )
        if problem:
            notes.append(
                ("unread-dates", f"Column {name!r} was read as categories, not as dates: {problem}")
            )
    return found, notes


def looked_up(column: pd.Series, spelt: pd.Series) -> pd.Series:
    """What each cell spells, such as its date."""
    dates = spelt.reindex(column.to_numpy(dtype=object)).set_axis(column.index)
    return dates.rename(column.name)


def as_years(dates: pd.Series) -> pd.Series:
    """Each date as a number, such as 2024.5."""
    plain = dates.dt.tz_convert(None) if dates.dt.tz else dates
    days = (plain.to_numpy(dtype="datetime64[us]") - np.datetime64("1970")) / np.timedelta64(1, "D")
    return pd.Series(1970 + days / 365.2425, dates.index, name=dates.name)


def from_years(years: np.ndarray) -> np.ndarray:
    """The dates that `as_years` made these numbers from, to the millisecond."""
    return np.round((years - 1970) * 365.2425 * 86_400_000).astype("datetime64[ms]")


def in_one_spelling(
    train: pd.Series, test: pd.Series, order: DayOrder, sides: tuple[str, str]
) -> pd.Series | None:
    """The train dates and then the test dates, all spelt as the train table spells them."""
    if not (is_text(train) or is_text(test)):
        return None
    ours, theirs = read_dates(train, order), read_dates(test, order)
    # Beside a column of dates, Excel's numbers need no telling name.
    if theirs and not is_text(train) and _within(train, 1901, 2100):
        ours = _from_serial(train)
    if ours and not is_text(test) and _within(test, 1901, 2100):
        theirs = _from_serial(test)
    if not ours or not theirs:
        for dates, other, side in ((ours, test, sides[0]), (theirs, train, sides[1])):
            if dates and dates.format != _SERIAL and other.count():
                _refuse_other_spelling(other, dates, side)
        return None
    if not (ours.ambiguous or theirs.ambiguous or "%z" in ours.format):
        test = respelt(theirs, train, ours)
    elif _without_order(ours.format) != _without_order(theirs.format):
        if ours.ambiguous or theirs.ambiguous:
            column, side = (train, sides[0]) if ours.ambiguous else (test, sides[1])
            problem = f"In the {side} table the day and the month cannot be told apart."
            refuse_first(column, column.notna(), f"{problem} {_SAY_WHICH}")
        test = respelt(theirs, train, ours)
    if ours.format == _SERIAL:
        return pd.concat([train, test], ignore_index=True)
    return pd.concat([_without_gaps(train), _without_gaps(test)], ignore_index=True)


def respelt(dates: Dates, model: pd.Series, known: Dates) -> pd.Series:
    """The dates as the `model` column spells them, or would."""
    if known.format == _SERIAL:
        days = (dates.values - _DAY_ZERO) / pd.Timedelta(days=1)
        return days.astype(model.dtype) if (days % 1 == 0).all() else days
    written = as_text(dates.values.dt.tz_localize("UTC").dt.strftime(known.format))
    if (
        not known.format.startswith("%Y")
        and not matches(model, r"(.*[-/. ])?0[0-9][-/., ].*").any()
    ):
        written = written.str.replace(r"(^|[-/. ])0([0-9][-/., ])", r"\1\2", regex=True)
        written = written.str.replace(r"([-/.])0([0-9][-/.])", r"\1\2", regex=True)
    spelling = model.set_axis(known.values)[
        (known.values.notna() & ~known.values.duplicated()).to_numpy()
    ]
    return spelling.reindex(dates.values).set_axis(written.index).fillna(written)


def _refuse_other_spelling(column: pd.Series, dates: Dates, side: str) -> None:
    """A column that is not all dates can be joined only as text, so it must be spelt alike."""
    cells = _without_gaps(as_text(column))
    alike = pd.to_datetime(cells.astype(object), format=dates.format, errors="coerce", utc=True)
    if alike.count() < cells.count() / 2:
        fix = f"In the {side} table this column is dates: write one here too, or leave it empty."
        refuse_first(column, _not_dates(as_text(column)), fix)


def _not_dates(column: pd.Series) -> pd.Series:
    cells = _without_gaps(column)
    shaped = cells.where(matches(cells, _SHAPE))
    unread = (_parse_some(shaped, order)[0].isna() for order in (_DAY_FIRST, _MONTH_FIRST))
    return cells.notna() & min(unread, key=np.count_nonzero)


def _without_gaps(column: pd.Series) -> pd.Series:
    return column.mask(column.str.lower().isin(MISSING | {"nat"}))


def _without_order(spelling: str) -> str:
    return re.sub("%[dm]", "", spelling)


def _parse(cells: pd.Series, ordered: tuple[str, ...]) -> Dates | None:
    values, formats = _parse_some(cells, ordered)
    return Dates(values, formats[0]) if values.count() == cells.count() else None


def _parse_some(cells: pd.Series, ordered: tuple[str, ...]) -> tuple[pd.Series, list[str]]:
    """Read by the first unread cell's format, again and again: a column may mix a few."""
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct.to_numpy(dtype=object))
    values = pd.Series(pd.NaT, range(len(texts) + 1), "datetime64[us]")  # The last is for gaps.
    formats: list[str] = []
    while len(texts) and (found := _format_of(texts.iloc[0], ordered)) and found not in formats:
        formats.append(found)
        parsed = pd.to_datetime(texts, format=found, errors="coerce", utc=True).dropna()
        values[parsed.index] = parsed.dt.tz_localize(None).dt.as_unit("us")
        texts = texts.drop(parsed.index)
    return pd.Series(values.to_numpy()[codes], cells.index, name=cells.name), formats


def _format_of(text: str, ordered: tuple[str, ...]) -> str | None:
    for day, time in product((*_PLAIN, *ordered), _TIMES if ":" in text else ("",)):
        try:
            datetime.strptime(text, day + time)
        except ValueError:
            continue
        return day + time
    return None
