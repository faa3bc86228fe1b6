"""Noticing a column whose synthetic values are written otherwise than its real ones.

No attack would match such cells, so the table would seem to give less away than it does.
"""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.wording import percent
from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted

# A value that is expected this often in the other table is not missing from it by chance.
_SURELY_SEEN = 15
_ENOUGH_FOR_A_RANGE = 100
_ALIKE = 0.85
_MOST_COMPARED = 200
# With more values than this, two may differ only in their punctuation and both be right.
_FEW_VALUES = 50
# The share of new values that chance explains, where the real rows are only a sample.
_FEW_NEW = 0.02
_WRITE_ALIKE = "Write the column alike in all of the tables, and audit again."


class SpeltOtherwiseError(InputError):
    """One `column` has a `synthetic` value in place of one of the `real` ones, likeliest first."""

    def __init__(self, column: str, synthetic: str, real: list[str]) -> None:
        super().__init__(column, synthetic, real)
        self.column, self.synthetic, self.real = column, synthetic, real

    def __str__(self) -> str:
        return (
            f"In column {quoted([self.column])}, the synthetic table has "
            f"{quoted([self.synthetic])} where the real rows have {quoted(self.real[:1])}. "
            "Spell each category alike in all of the tables. If categories were pooled on purpose, "
            "pool those of the real rows too."
        )


def check_spelling(both: Table, real_rows: int, names: list[str]) -> Iterator[Note]:
    """Refuse a category that is spelt otherwise, and note any other sign of a misread column.

    `both` has the real rows first, and then the synthetic ones. Columns of `names` are passed over.
    """
    for name, column in both.features.drop(columns=names).items():
        real, synthetic = column.iloc[:real_rows].dropna(), column.iloc[real_rows:].dropna()
        if real.empty or synthetic.empty:
            continue
        if name in both.categories:
            yield from _on_categories(name, real.value_counts(), synthetic.value_counts())
        elif _lie_apart(real, synthetic):
            yield (
                "written-otherwise",
                f"In column {quoted([name])}, the synthetic values lie apart from the real ones, "
                f"as if in other units or shifted. That would hide a leak. {_WRITE_ALIKE}",
            )


def _on_categories(name: str, real: pd.Series, synthetic: pd.Series) -> Iterator[Note]:
    """Both are counts of each value, the commonest first."""
    new, lost = (one[~one.index.isin(other.index)] for one, other in _each_way(synthetic, real))
    if new.empty:
        return
    ratio = real.sum() / synthetic.sum()
    pair = _respelt(new, lost, many=len(real) > _MOST_COMPARED)
    if not pair and len(real) <= _FEW_VALUES:
        pair = _also_spelt(new, real)
    if not pair and len(lost) and min(lost.iloc[0] / ratio, new.iloc[0] * ratio) >= _SURELY_SEEN:
        pair = new.index[0], lost.index[0]
    if pair:
        raise SpeltOtherwiseError(name, pair[0], [*dict.fromkeys([pair[1], *lost.index])])
    share = new.sum() / synthetic.sum()
    said = f"In column {quoted([name])}, {percent(share)} of synthetic values are in no real row."
    # Good and Turing's estimate of how often a further real row would have a new value.
    by_chance = (real == 1).sum() / real.sum()
    # Noise over a public list of categories adds new values too, but takes no real ones away.
    replace_real_ones = lost.sum() / real.sum() > min(share / 2, _FEW_NEW) + by_chance
    if share > _FEW_NEW + 2 * by_chance and replace_real_ones:
        yield "written-otherwise", f"{said} That could hide a leak. {_WRITE_ALIKE}"
    elif share > _FEW_NEW:
        yield "made-up-values", f"{said} The audit takes them for made-up ones."


def _each_way(one: pd.Series, other: pd.Series) -> list[tuple[pd.Series, pd.Series]]:
    return [(one, other), (other, one)]


def _respelt(new: pd.Series, lost: pd.Series, *, many: bool) -> tuple[str, str] | None:
    """A new value, and a lost one that differs only in its punctuation or in a letter or two."""
    ours, theirs = ({_squashed(one): one for one in each.index} for each in (new, lost))
    same = [key for key in ours if key and key in theirs]
    # Among very many codes, a few may differ by only a point, as 25.01 and 250.1 do.
    if same and (not many or len(same) > len(ours) / 10):
        return ours[same[0]], theirs[same[0]]
    words = [key for key in theirs if not re.search(r"\d", key)]
    for key in [] if many else list(ours)[:_MOST_COMPARED]:
        if near := get_close_matches(key, words, 1, _ALIKE):
            return ours[key], theirs[near[0]]
    return None


def _also_spelt(new: pd.Series, real: pd.Series) -> tuple[str, str] | None:
    """A new word that is a real one but for its punctuation, though the table has that one too."""
    words = {_squashed(one): one for one in real.index if not re.search(r"\d", one)}
    pairs = ((one, words.get(_squashed(one))) for one in new.index if _squashed(one))
    return next(((one, word) for one, word in pairs if word), None)


def _squashed(value: str) -> str:
    """Its letters and digits, and the signs that mean something, as in <=50K and AB-."""
    return re.sub(r"[^\w<>+-]|-(?!$)|_", "", fold(unicodedata.normalize("NFKC", value)))


def _lie_apart(real: pd.Series, synthetic: pd.Series) -> bool:
    """Whether most values of one table, besides its commonest, lie outside the other's range."""
    if min(real.nunique(), synthetic.nunique()) < 2:
        return not real.min() <= synthetic.median() <= real.max()
    for one, other in _each_way(real, synthetic):
        rest = one[one != one.mode().iloc[0]]
        # A column that is nearly all zeros has a range that varies much by chance.
        least_inside = 0.5 if len(rest) >= _ENOUGH_FOR_A_RANGE else 0.1
        inside = rest.between(other.min(), other.max()).mean()
        if len(rest) >= _SURELY_SEEN and inside < least_inside:
            return True
    return False
