"""Checks on a split that we did not draw: do the two groups differ, without asking the model?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.core.seeds import stream
from mia_engine.data.inputs import Inputs, Table
from mia_engine.data.pictures import Pictures
from mia_engine.data.records import AnsweredRecords, Records
from mia_engine.data.settings import Drawn
from mia_engine.data.splits import check_enough
from mia_engine.data.texts import STYLE, wordiest_column
from mia_engine.metrics.curve import unit_ranks
from mia_engine.review.drift.columns import Columns, differing, recording_the_split
from mia_engine.review.drift.comparison import Comparison, Unmatched
from mia_engine.review.drift.encoding import OF_IMAGES
from mia_engine.review.drift.sample import Sample
from mia_engine.review.result.attacks import Baseline
from mia_engine.review.result.drift import Drift

_STRATA = 40
_MOST_COMPARED = 25_000


@dataclass(frozen=True)
class SplitCheck:
    """The blind baselines on some records. They do not look at `ignored` columns.

    Matching silences the baselines by design, even where it leaves a difference that the model can
    see. So a check on matched records keeps the one from `before`.
    """

    records: Records
    seed: int
    before: "SplitCheck | None" = None
    ignored: tuple[str, ...] = ()

    @property
    def set_aside(self) -> tuple[str, ...]:
        return (self.before or self).ignored

    @cached_property
    def _inputs(self) -> Inputs:
        """The audited inputs, with any sentences read as such. As categories, they show nothing."""
        # As written, since a model may react to a spelling that only one side has.
        inputs = self.records.subjects
        if not isinstance(inputs, Table) or inputs.text:
            return inputs
        text = wordiest_column(inputs.features)
        return replace(inputs, text=text).with_categories() if text else inputs

    @cached_property
    def comparison(self) -> Comparison:
        records, encoded = self.records, self._inputs.encoded
        values, coded = encoded.values, encoded.categorical
        if self.set_aside:
            places = [self._names.index(name) for name in self.set_aside]
            values, coded = np.delete(values, places, axis=1), np.delete(coded, places)
        sample = Sample(
            member=records.member,
            values=values,
            categorical=coded,
            labels=records.known_labels,
            regression=records.task.regresses,
            image=encoded.image,
            texts=encoded.texts,
            person=records.person,
            sizes=records.subjects.sizes if isinstance(records.subjects, Pictures) else None,
        )
        return Comparison(sample, self.seed, self._unmatched())

    def baselines(self) -> dict[str, Baseline]:
        """Each baseline's three tests, and whether it fired. The first names the columns."""
        found = dict(self.comparison.baselines)
        found["records"] = found["records"].replace(columns=self._differing())
        return found

    def drift(self, drawn: Drawn) -> Drift:
        comparison, before = self.comparison, self.before
        differed = bool(self.set_aside) or (before is not None and before.comparison.differ)
        return Drift(
            drawn=drawn,
            bunched=self.records.bunched,
            checked=comparison.sample.values.shape[1] > 0,
            differ=comparison.differ or differed,
            overlap=comparison.adjustment.overlap,
            split_columns=self._split_columns(),
            set_aside=list(self.set_aside),
            columns_before_matching=before._differing() if before else [],
        )

    def for_matching(self) -> Self:
        """This check without the columns that record the split, on which nothing could match."""
        columns = self._split_columns()
        return replace(self, ignored=tuple(columns)) if columns else self

    def matched(self) -> Records:
        """As many members as non-members from each stratum of the chance of being a member.

        A person's rows on one side are kept or left together, by their mean chance.
        """
        rng, sample = stream(self.seed, "matching"), self.comparison.sample
        sides, unit = np.unique(2 * sample.units + sample.member, return_inverse=True)
        member = sides % 2 == 1
        chance = np.bincount(unit, self.comparison.adjustment.chance) / np.bincount(unit)
        strata = (unit_ranks(chance) * min(_STRATA, max(2, len(member) // 20))).astype(int)
        kept = []
        for stratum in np.unique(strata):
            inside = strata == stratum
            each = [rng.permutation(np.flatnonzero(inside & side)) for side in (member, ~member)]
            kept += [one[: min(map(len, each))] for one in each]
        records = self.records.keeping(np.flatnonzero(np.isin(unit, np.concatenate(kept))))
        return check_enough(records, " that match the other group")

    def _unmatched(self) -> Unmatched | None:
        if self.before is None:
            return None
        adjustment, earlier = self.before.comparison.adjustment, self.before.records
        by_row = pd.Series(adjustment.ease_logit, earlier.rows[: earlier.audited])
        ease_logit = by_row.reindex(self.records.rows[: self.records.audited], fill_value=0)
        # A model that was handed the columns may have used them, and in them nothing overlaps.
        handed = self.set_aside and not isinstance(self.records, AnsweredRecords)
        return Unmatched(0.0 if handed else adjustment.overlap, ease_logit.to_numpy())

    @cached_property
    def _names(self) -> list[str]:
        """The names of the encoded columns that have one, which come first."""
        if self.records.image:
            return []
        text = self._inputs.text
        names = [str(name) for name in self.records.features if name != text]
        return [*names, *STYLE] if text else names

    @cached_property
    def _compared(self) -> np.ndarray:
        """One row of each independent unit, and no more than a test needs, from each side."""
        sample = self.comparison.sample
        order = stream(self.seed, "columns").permutation(len(sample))
        sides = [order[side[order]] for side in (sample.member, ~sample.member)]
        firsts = [side[~pd.Index(sample.units[side]).duplicated()] for side in sides]
        return np.concatenate([side[:_MOST_COMPARED] for side in firsts])

    def _columns(self) -> Columns:
        encoded = self._inputs.encoded
        return {
            name: (encoded.values[self._compared, place], bool(encoded.categorical[place]))
            for place, name in enumerate(self._names)
            if name not in self.set_aside
        }

    def _split_columns(self) -> list[str]:
        if not self.comparison.baselines["records"].fired:
            return []
        own = {name: one for name, one in self._columns().items() if name not in STYLE}
        return recording_the_split(own, self.records.member[self._compared])

    def _differing(self) -> list[str]:
        """The records' own columns if any differ, and otherwise our measures of their noise."""
        if not self.comparison.differ:
            return []
        sample, rows = self.comparison.sample, self._compared
        summaries = self.comparison.guesses.encoding.summaries
        measures = {name: (values[rows], False) for name, values in summaries.items()}
        columns = {
            **self._columns(),
            **{key: measures[key] for key in OF_IMAGES if key in measures},
        }
        if sample.labels is not None:
            columns["the label"] = sample.labels[rows], not sample.regression
        return differing(columns, sample.member[rows]) or differing(measures, sample.member[rows])
