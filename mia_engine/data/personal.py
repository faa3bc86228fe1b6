"""E-mail addresses, and telephone and account numbers, found by their form; and the mask.

The mask hides names as well. They are found too loosely to count in any figure.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from mia_engine.data.names import is_in_a_word, known_in, names_in, words_of

Kind = Literal["e-mail", "telephone", "account"]

_FORMS = re.compile(
    r"""(?<![\w@.+-])(?:
      (?P<mail>[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})
    | (?P<iban>[A-Z]{2}\d\d(?:\ ?[A-Z0-9]{4}){2,7}(?:\ ?[A-Z0-9]{1,3})?)
    | (?P<date>\d{4}[-./]\d\d?[-./]\d\d?(?![-./]?\d)|\d\d?[-./]\d\d?[-./]\d{4})
    | (?P<number>(?:[A-Z]{1,4}-?)?[+(]?\d(?:[ ().-]{0,2}\d){6,23})
    )(?!\w)""",
    re.VERBOSE,
)
_FRACTION = re.compile(r"\d+\.\d+")
_YEARS = re.compile(r"\(?(?:1\d|20)\d\d(?:[ ().-]+(?:1\d|20)\d\d)+")
_MOST_IN_A_TELEPHONE = 11
# A length limit can cut the last detail short, so that it no longer has its form.
_CUT_OFF = re.compile(r"(?:\d[\d ().-]{2,}|[\w.+-]+@[\w.-]*)$")
_LONGEST = 128
DOT = "•"


def details_in(text: str) -> Iterator[tuple[Kind, int, int]]:
    """Each one's kind, start and end. A number's kind is a guess from how it is written."""
    for found in _FORMS.finditer(text):
        written = found[0]
        if found["date"] or _FRACTION.fullmatch(written) or _YEARS.fullmatch(written):
            continue
        digits = sum(map(str.isdigit, written))
        grouped = written[0].isdigit() and (written[0] == "0" or not written.isdigit())
        dialled = written[0] in "+(" or (grouped and digits <= _MOST_IN_A_TELEPHONE)
        yield "e-mail" if found["mail"] else "telephone" if dialled else "account", *found.span()


def masked(text: str, known: frozenset[str] = frozenset()) -> str:
    """The text, as long as before, with a dot for each letter and digit of details and names.

    `known` has the words of names that are masked wherever they stand, as `words_of` gives them.
    """
    details = list(details_in(text))
    mailboxes = (text[start:end].split("@")[0] for kind, start, end in details if kind == "e-mail")
    spans = [one[1:] for one in details] + list(names_in(text, known | words_of(mailboxes)))
    cut_off = _CUT_OFF.search(text, max(0, len(text) - _LONGEST))
    return _dotted(text, spans + ([cut_off.span()] if cut_off else []))


def without_known(label: str, known: frozenset[str]) -> str:
    """A label, such as a file's name, with only the `known` names masked."""
    return _dotted(label, known_in(label, known))


def _dotted(text: str, spans: Iterable[tuple[int, int]]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = (
            DOT if one.isalnum() or one == "_" or is_in_a_word(one) else one
            for one in text[start:end]
        )
    return "".join(letters)
