"""The words of a text that may be people's names. It takes far too many, so as to miss few."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LETTERS = re.compile(r"[^\W\d_]+")
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_CONTRACTION = re.compile(r"(?:n't|'(?:s|m|d|t|re|ve|ll))$")


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


# With a capital, these are names too.
_ALSO_NAMES = _set_of("a an he so do to no on in or my me you her his can go")
_COMMON = _ALSO_NAMES | _set_of(
    """i the this that these those it its we our us your she him they their them there here and
    but if as at by for from of with without about after before during into over under since until
    while because although though however also then than not yes is are was were be been am has
    have had does did could would should what when where which who whose why how all any some each
    every both many most more other such just very please sorry thanks thank hi hello hey dear
    regards sincerely mr mrs ms dr prof"""
)
_PARTICLES = _set_of(
    "van von der den de del della di da das do dos du la le el al bin binti bint ibn ben ter ten zu"
)
_CUE = re.compile(
    r"""\b(?:
      (?:mr|mrs|ms|mx|dr|prof|mme|mlle|sra?)\b(?:\ ?\.)?
    | (?:miss|sir|madame?|monsieur|doctor|professor|herr|frau)\b
    | (?:named|called|call\ me|i\ am|i['’]m|this\ is|signed)\b
    | (?:dear|hi|hello|hey|thanks|thank\ you|regards|sincerely|cheers)\b[,!]?
    | (?:sur|first|last|user|nick)?name(?:\ is\b|\ was\b|['’]s\b|["']?\ ?[:=])
    )[\s"'“‘]*""",
    re.VERBOSE | re.IGNORECASE,
)
_MOST_AFTER_A_CUE = 3
# A length limit can cut the last name short. So much of a known one is taken for it.
_SHORTEST_START = 3


class _Word(NamedTuple):
    start: int
    end: int
    written: str
    key: str
    # The text between it and the word before.
    gap: str

    @property
    def is_common(self) -> bool:
        return self.key in _COMMON or _CONTRACTION.sub("", self.key) in _COMMON

    @property
    def is_lower_case(self) -> bool:
        """False for a script without capitals, in which any word may be a name."""
        # Georgian's letters count as lower case, but its names take no capital.
        is_georgian = "\u10d0" <= self.written[0] <= "\u10ff"
        return not is_georgian and all(one.islower() for one in self.written if one.isalpha())


def words_of(people: Iterable[object]) -> frozenset[str]:
    """The words in these people's names, without case or accents, for `names_in` to look for."""
    keys = _LETTERS.findall(_key(" ".join(map(str, people))))
    return frozenset(one for one in keys if len(one) > 1)


def names_in(text: str, known: frozenset[str] = frozenset()) -> Iterator[tuple[int, int]]:
    """The start and end of each word that may be a name, or is among the `known` words."""
    words = _words(text)
    found = {*_by_capitals(words), *_after_cues(text, words)}
    # What is a name once is a name throughout the text, however it is written.
    known |= words_of(_CONTRACTION.sub("", words[at].key) for at in found)
    found |= {at for at, word in enumerate(words) if _is_known(word, known)}
    if words and words[-1].end == len(text) and _begins_one_of(words[-1], known):
        found.add(len(words) - 1)
    for at in reversed(range(1, len(words))):
        if at in found and words[at].gap.isspace() and words[at - 1].key in _PARTICLES:
            found.add(at - 1)
    return ((words[at].start, words[at].end) for at in sorted(found))


def known_in(text: str, known: frozenset[str]) -> Iterator[tuple[int, int]]:
    """The start and end of the `known` words alone."""
    return ((one.start, one.end) for one in _words(text) if _is_known(one, known))


def is_in_a_word(letter: str) -> bool:
    """Whether it is a letter, an accent on one, or what stands for one that a token cut in two."""
    return unicodedata.category(letter)[0] in "LM" or letter == "\ufffd"


def _words(text: str) -> list[_Word]:
    outline = "".join("x" if is_in_a_word(one) else one for one in text)
    words, done = [], 0
    for start, end in (one.span() for one in _WORD.finditer(outline)):
        words.append(_Word(start, end, text[start:end], _key(text[start:end]), text[done:start]))
        done = end
    return words


def _key(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text.casefold().replace("’", "'"))
    return "".join(one for one in parts if unicodedata.category(one)[0] != "M")


def _by_capitals(words: list[_Word]) -> Iterator[int]:
    """The places of the words with a capital, but for the commonest in English."""
    for at, word in enumerate(words):
        if word.is_lower_case:
            continue
        if not word.is_common:
            yield at
        elif word.key in _ALSO_NAMES:
            within_a_sentence = at > 0 and word.gap.strip(" ") in ("", ",")
            after = words[at + 1] if at + 1 < len(words) else None
            leads_a_name = after and not (after.is_lower_case or after.is_common)
            if within_a_sentence or leads_a_name:
                yield at


def _after_cues(text: str, words: list[_Word]) -> Iterator[int]:
    """The places of the few words that follow a title, a greeting or "my name is"."""
    place = {word.start: at for at, word in enumerate(words)}
    for first in (place[cue.end()] for cue in _CUE.finditer(text) if cue.end() in place):
        left = _MOST_AFTER_A_CUE
        for at in range(first, len(words)):
            word = words[at]
            after_an_initial = len(words[at - 1].key) == 1 and word.gap.strip() == "."
            goes_on = at == first or word.gap == " " or after_an_initial
            if not (left and goes_on) or word.is_common:
                break
            yield at
            left -= word.key not in _PARTICLES


def _is_known(word: _Word, known: frozenset[str]) -> bool:
    parts = known.intersection(_LETTERS.findall(word.key))
    return bool(parts - _COMMON or (parts & _ALSO_NAMES and not word.is_lower_case))


def _begins_one_of(word: _Word, known: frozenset[str]) -> bool:
    is_enough = len(word.key) >= _SHORTEST_START and not word.is_common
    return is_enough and any(one.startswith(word.key) for one in known)
