"""Figures in the words that every screen and report uses."""

from collections.abc import Sequence


def number(value: float, form: str = ".2f", *, signed: bool = False) -> str:
    """Write a figure that may be negative, in a format such as ".2f" or ".1%".

    It gets a true minus sign, and a plus if it is `signed`. What rounds to zero gets no sign.
    """
    size = format(abs(value), form)
    if not size.strip("0.%"):
        return size
    return ("−" if value < 0 else "+" if signed else "") + size


def percent(share: float) -> str:
    """Whole percents, but a tenth more at either end, where it matters."""
    tenths = 0 < share < 0.0995 or 0.995 <= share < 1
    return number(100 * share, ".1f" if tenths else ".0f").removesuffix(".0") + "%"


def round_to_two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def two_digits(value: float) -> str:
    """Two significant digits. From 0.0001 to under a million, there is no exponent."""
    return f"{round_to_two_digits(value):z,g}"


def fine_percent(share: float) -> str:
    """Two digits, for a share that may be far below 0.1%."""
    return percent(share) if share >= 0.1 else f"{two_digits(100 * share)}%"


def percent_with(share: float, interval: Sequence[float]) -> str:
    low, high = map(percent, interval)
    joint = " to " if low.startswith("−") else "–"
    return f"{percent(share)} ({low[:-1]}{joint}{high})"


def number_with(value: float, interval: Sequence[float]) -> str:
    low, high = map(number, interval)
    joint = " to " if low.startswith("−") else "–"
    return f"{number(value)} ({low}{joint}{high})"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 20 else 5 * round(seconds / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{two_digits(size / 1e6)} MB"


def points(difference: float) -> str:
    """A difference of two shares, signed, without its unit."""
    size = percent(abs(difference))[:-1]
    return size if size == "0" else f"{'−' if difference < 0 else '+'}{size}"


def some_names(names: Sequence[str], most: int = 8) -> str:
    """A list that stays short however many names there are: "age, ward and 80 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def is_rough(rate: float, non_members: int) -> bool:
    """Whether a rate rests on fewer than three false alarms."""
    return rate * non_members < 3 - 1e-9
