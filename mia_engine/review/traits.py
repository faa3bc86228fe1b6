"""What the most exposed records have in common, if anything can be shown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, ndtr

from mia_engine.data.groups import Groups
from mia_engine.data.inputs import is_number
from mia_engine.data.withheld import withheld_number
from mia_engine.metrics.curve import unit_ranks
from mia_engine.metrics.significance import holm
from mia_engine.review.own_aucs import OwnFigures
from mia_engine.review.result.own_risk import WORST

_EXPOSED_SHARE = 0.02
# A value is rare if at most this share of the records have it, or lie further out.
_RARE = 0.01
# A column where more of the records have a rare value holds names or codes.
_MOST_RARE = 0.25
_LEVEL = 0.01
# A trait is told only if it is this many times as common among the most exposed.
_LEAST_LIFT = 1.5

Marks = tuple[str, np.ndarray]


@dataclass(frozen=True)
class Trait:
    """Of the `exposed` worst records, `holders` have it, against a share of the `others`."""

    trait: str
    holders: int
    exposed: int
    others: float
    p_value: float


def in_common(
    stored: OwnFigures, candidates: Iterable[Marks], person: np.ndarray | None
) -> list[Trait]:
    """The candidates that pass two tests, after Holm's correction for their number.

    A trait must be commoner among the worst. But records that the shadows fit badly are ranked high
    even by chance, so its holders must also have larger gaps, in shadows that chose no trait.
    """
    figures = stored.records
    measured = np.isfinite(figures.auc)
    count = int(measured.sum())
    worst = figures.worst_first(min(count // 4, max(WORST, round(_EXPOSED_SHARE * count))))
    ranks = unit_ranks(stored.later_gap[measured])
    sizes = np.ones(1) if person is None else np.bincount(person[measured])
    # At worst, all of a person's rows tell no more than one.
    effect, found = float(sizes @ sizes / sizes.sum()), []
    for name, marked in candidates:
        own, holders = marked[measured], int(marked[worst].sum())
        if not 0 < (total := int(own.sum())) < count:
            continue
        others, p_value = (total - holders) / (count - len(worst)), 1.0
        if holders > 1 and holders / len(worst) >= _LEAST_LIFT * others and ranks.std():
            commoner = betainc(holders / effect, (len(worst) - holders) / effect + 1, total / count)
            error = ranks.std() * np.sqrt(effect * (1 / total - 1 / count))
            p_value = max(commoner, ndtr((ranks.mean() - ranks[own].mean()) / error))
        found.append((name, holders, len(worst), others, p_value))
    corrected = zip(found, holm([one[-1] for one in found]), strict=True)
    shown = [Trait(*one[:-1], p_value) for one, p_value in corrected if p_value < _LEVEL]
    return sorted(shown, key=lambda one: one.others - one.holders / one.exposed)


def of_groups(groups: Groups) -> Iterator[Marks]:
    """A candidate for each group that may be named."""
    for code, name in enumerate(groups.names):
        if withheld_number(name) is None and not name.endswith(" is anything else"):
            yield name, groups.codes == code


def of_rare_values(cells: pd.Series) -> Iterator[Marks]:
    """The records with a rare value in this column, as one candidate that names none of them."""
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    rare, kind = np.bincount(codes)[codes] <= max(1, _RARE * len(cells)), "a rare"
    if is_number(cells) and cells.nunique() > 2:
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        low, high = np.nanquantile(values, [_RARE, 1 - _RARE])
        rare, kind = (values < low) | (values > high), "an extreme"
    if rare.mean() <= _MOST_RARE:
        yield f"{kind} value of {cells.name}", rare
