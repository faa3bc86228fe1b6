"""Which columns and values carry a table's leak, and what changing each column would do.

It rests on the attacks that need no shadows, so it is a guide. Only a mend's own audit is a test.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mia_engine.attacks.synthetic.scoring import column_scores, distance_scores, rare_value_scores
from mia_engine.data.withheld import people_holding
from mia_engine.metrics.curve import Roc
from mia_engine.pipeline.repair.found import found_by_rate
from mia_engine.pipeline.synthetic import measures
from mia_engine.review.result.carriers import Carrier, Carriers, Changed, Leak, RareValues, Rung
from mia_engine.review.result.part import Json
from mia_engine.synthesis.copies.matching import NEAR
from mia_engine.synthesis.fidelity import is_empty, likeness, mean_likeness
from mia_engine.synthesis.mend.ladder import ladder
from mia_engine.synthesis.mend.mend import FEWEST_COLUMNS, Mend
from mia_engine.synthesis.mend.options import changes_for
from mia_engine.synthesis.mend.settings import Change, MendSettings
from mia_engine.synthesis.release import Release

_MOST_COLUMNS, _FPR = 3, 0.01
# A value is rare if at most so many people have it.
_FEW_PEOPLE = 2
# Rare values are spoken of if so many members are found, and this share of those have one.
_FEWEST_FOUND, _LEAST_SHARE = 20, 0.25
_MOST_VALUES = 12


@dataclass(frozen=True, eq=False)
class CarrierSearch:
    """`member` marks the records that the `release` was made from.

    Likeness is measured on `truth`, whose real records are as they are, even if it was mended.
    """

    release: Release
    truth: Release
    member: np.ndarray
    seed: int

    def carriers(self, report: Callable[[float], None]) -> Carriers:
        parts = column_scores(self.release)
        lead = parts[self.member].mean(axis=0) - parts[~self.member].mean(axis=0)
        places = [
            int(at) for at in np.argsort(-lead, kind="stable")[:_MOST_COLUMNS] if lead[at] > 0
        ]
        columns = []
        for done, at in enumerate(places):
            report(done / len(places))
            changes = [self._changed(one) for one in self._changes(at)]
            rare = self._rare(at)
            columns.append(Carrier(column=self.release.names[at], changes=changes, rare=rare))
        as_it_is = Leak(**self._leak(self._scores, self.truth))
        return Carriers(fpr=_FPR, as_it_is=as_it_is, columns=columns)

    def rungs(self, label: str) -> Iterator[Rung]:
        """No table with copies is within a tolerance, so a rung that leaves any removes them."""
        for one in ladder(self.release, label, column_scores):
            mended = Mend.of(one, self.release).release()
            has_copies = measures.copies_members(mended, self.member, self.seed)
            entries = one.model_dump(include={"drop", "round", "pool"})
            yield Rung(**entries, close=NEAR if has_copies else 0.0)

    def values(self, found: Carriers, real: pd.DataFrame) -> Json:
        """Some of the rare values by which members are found. These are raw data.

        `real` has the records' cells as their owner spells them.
        """
        lists = {}
        for name in (one.column for one in found.columns if one.rare):
            rows = np.flatnonzero(self._has_rare(self.release.names.index(name)) & self._found)
            cells = real[name].iloc[rows[np.argsort(-self._strongest[rows])]].drop_duplicates()
            some = [str(one).removesuffix(".0") for one in cells.head(_MOST_VALUES)]
            lists[name] = [{"what": "rare values", "values": some, "total": len(cells)}]
        return lists

    def _changes(self, at: int) -> list[Change]:
        """The mildest change that keeps the column, and dropping it."""
        *coarser, drop = changes_for(self.release, at)
        return coarser[:1] + [drop] * (len(self.release.names) > FEWEST_COLUMNS)

    def _changed(self, change: Change) -> Changed:
        settings = MendSettings().with_change(change)
        scores = _quick_scores(Mend.of(settings, self.release).release())
        leak = self._leak(scores, Mend.of(settings, self.truth).beside_the_truth())
        return Changed(kind=change.kind, to=change.to, **leak)

    def _leak(self, scores: list[np.ndarray], table: Release) -> Json:
        member, person = self.member, self.release.person
        columns, pairs = likeness(table, member, self.seed)
        return {
            "auc": max(Roc.of(member, one).auc for one in scores),
            "found": found_by_rate(member, self._best(scores), None, person, self.seed).get(
                str(_FPR)
            ),
            "likeness": mean_likeness(pairs or columns)[0],
        }

    def _rare(self, at: int) -> RareValues | None:
        has, found = self._has_rare(at), self._found
        if found.sum() < _FEWEST_FOUND:
            return None
        share, others = has[found].mean(), has[~self.member].mean()
        if share < max(_LEAST_SHARE, 2 * others):
            return None
        return RareValues(people=_FEW_PEOPLE, found=share, non_members=others)

    def _has_rare(self, at: int) -> np.ndarray:
        """Marks the records whose value at this place is in the table, and is a rare one."""
        real, synthetic = self.release.real, self.release.synthetic
        cells = real.values[:, at]
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        few = people_holding(codes, len(distinct), self.release.person) <= _FEW_PEOPLE
        shown = np.isin(cells, synthetic.values[:, at]) & ~is_empty(cells, real.categorical[at])
        return np.asarray(few[codes] & shown)

    def _best(self, scores: list[np.ndarray]) -> np.ndarray:
        return max(scores, key=lambda one: Roc.of(self.member, one).tpr_at(_FPR) or 0)

    @cached_property
    def _scores(self) -> list[np.ndarray]:
        return _quick_scores(self.release)

    @cached_property
    def _strongest(self) -> np.ndarray:
        return self._best(self._scores)

    @cached_property
    def _found(self) -> np.ndarray:
        """Marks the members who stand above all but a few of the non-members."""
        others = np.sort(self._strongest[~self.member])[::-1]
        return np.asarray(self.member & (self._strongest > others[int(_FPR * len(others))]))


def _quick_scores(release: Release) -> list[np.ndarray]:
    return [rare_value_scores(release), distance_scores(release)]
