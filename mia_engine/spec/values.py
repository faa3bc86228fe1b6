"""Reading the values that somebody typed for a sweep or a study, such as "1, 10%; no limit"."""

import re
from decimal import Decimal

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Knob

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?%?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"\d+,\d+%?")
# No number is written as 000 or 05, so these digits belong to the number before them.
_LEADING_ZERO = re.compile(r"0\d+%?")
# A setting whose 0 has one of these words takes any of them.
_NOTHING = ("no limit", "unlimited", "none", "off")


class UnreadableValuesError(InputError):
    """What was typed is not a list of one setting's values, or could be two different lists."""


def read_values(typed: str, knob: Knob | None, *, careful: bool = False) -> list[str]:
    """The different values in `typed`, in their order, each as `--set` would take it.

    With no `knob` they are names, such as those of models. A command's "0,5" is two values.
    Being `careful` refuses it where 0.5 might have been meant.
    """
    if knob is None or knob.type == "text":
        values = re.split(r"[,;\n]", typed)
    elif knob.low is None:
        values = re.split(r"[,;\s]", typed.lower())
    else:
        values = [_number(one, knob) for one in _parted(_with_zeros(typed, knob), knob, careful)]
    return list(dict.fromkeys(filter(None, map(str.strip, values))))


def _with_zeros(typed: str, knob: Knob) -> str:
    """In lower case, with 0 in place of its word, and each % beside its number."""
    typed = re.sub(r"\s+%", "%", typed.lower().replace("’", "'"))
    for word in _NOTHING if knob.zero in _NOTHING else filter(None, [knob.zero]):
        # A plain 0 would make "off,5" look like 0,5.
        typed = re.sub(r"\b" + r"[\s-]+".join(word.split()) + r"\b", "0.0", typed)
    return typed


def _parted(typed: str, knob: Knob, careful: bool) -> list[str]:
    """The numbers, with no comma left in any."""
    words = [word for one in re.split(r"[;\s]", typed) if (word := one.strip(","))]
    if len(words) == 1:
        return _alone(words[0], knob, careful)
    commas_part = ";" not in typed and bool(re.search(r",\s|\s,", typed.strip(", \n")))
    return [one for word in words for one in _among_others(word, knob, commas_part)]


def _alone(word: str, knob: Knob, careful: bool) -> list[str]:
    """Text with no space or semicolon: a list with commas, unless it can only be one number."""
    pieces, takes_fractions = word.split(","), knob.type == "number"
    if _THOUSANDS.fullmatch(word) and _LEADING_ZERO.fullmatch(pieces[1]) and len(pieces) == 2:
        return [word.replace(",", "")]
    if takes_fractions and _DECIMAL_COMMA.fullmatch(word):
        if _LEADING_ZERO.fullmatch(pieces[1]):
            return [word.replace(",", ".")]
        if pieces[0] == "0" and (careful or not all(_fits(_value(one), knob) for one in pieces)):
            raise _either(word)
    is_halved = takes_fractions and pieces.count("0") > 1
    if is_halved or any(map(_LEADING_ZERO.fullmatch, pieces[1:])):
        raise UnreadableValuesError(
            f"In “{word}”, some commas seem to be inside numbers. Put semicolons or spaces "
            "between the values."
        )
    return [*filter(None, pieces)]


def _among_others(word: str, knob: Knob, commas_part: bool) -> list[str]:
    """One of several words. If `commas_part` the others, they may part this one too."""
    if _LEADING_ZERO.fullmatch(word):
        raise UnreadableValuesError(
            f"“{word}” seems to be part of a number. Write each with no space inside it."
        )
    if _THOUSANDS.fullmatch(word):
        return [word.replace(",", "")]
    if _DECIMAL_COMMA.fullmatch(word):
        if not commas_part or (knob.type == "number" and word.startswith("0,")):
            return [word.replace(",", ".")]
        if knob.type == "number":
            raise _either(word)
    return _alone(word, knob, careful=True)


def _either(word: str) -> UnreadableValuesError:
    return UnreadableValuesError(
        f"“{word}” could be {word.replace(',', '.')}, or {word.replace(',', ' and ')}. Write a "
        "fraction with a point, or put a space after the comma."
    )


def _value(number: str) -> Decimal:
    return Decimal(number.removesuffix("%")).scaleb(-2 if number.endswith("%") else 0)


def _fits(value: Decimal, knob: Knob) -> bool:
    is_low = knob.low is not None and float(value) < knob.low
    return not (is_low or (knob.high is not None and float(value) > knob.high))


def _number(word: str, knob: Knob) -> str:
    """One number in its plainest form, so that 1 and 1.0 are the same."""
    if not _NUMBER.fullmatch(word):
        also = f" or “{knob.zero}”" if knob.zero else ""
        raise UnreadableValuesError(f"“{word}” is not a number{also}.")
    value = _value(word)
    if knob.type == "integer" and re.fullmatch(r"[1-9]\d{0,2}\.000", word):
        raise UnreadableValuesError(
            f"“{word}” could be {int(value)} or {1000 * int(value)}. Write it with no point."
        )
    if knob.type == "integer" and (word.endswith("%") or value != value.to_integral_value()):
        raise UnreadableValuesError(f"“{word}” is not a whole number, as {knob.label} must be.")
    if not _fits(value, knob):
        low, high = (knob.word(end) if end else "0" for end in (knob.low, knob.high))
        is_percent = knob.form == "share" and _fits(value / 100, knob) and "%" not in word
        hint = f" Did you mean {word}%?" if is_percent else ""
        raise UnreadableValuesError(f"{knob.label} goes from {low} to {high}, not {word}.{hint}")
    return f"{value.normalize():f}"
