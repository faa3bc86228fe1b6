"""A run's records and people by their own risk, the worst first, and the look-up of one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.data.readers.codes import code_key
from mia_engine.metrics.threshold import above_threshold
from mia_engine.review.own_aucs import Figures, OwnFigures
from mia_engine.review.own_bound import how_to_get_shadows, why_unmeasured
from mia_engine.review.result import Result
from mia_engine.review.result.own_risk import OwnRisk
from mia_engine.runs.folder import RunFolder

Column = Literal["id", "person", "row"]

_STEPS = 10_000
_FALSE_ALARMS = 0.01


def refuse_a_table(result: Result) -> None:
    if result.spec.data.synthesises:
        raise InputError(
            f"{why_unmeasured(result)} The holder’s copy of its report (--show-records) lists the "
            "most exposed records, and `mia scores` has every record’s scores."
        )


@dataclass(frozen=True)
class Listing:
    """The tables are indexed by each record's place in the run, or by each person's code."""

    folder: RunFolder
    result: Result
    summary: OwnRisk
    figures: OwnFigures

    @classmethod
    def of(cls, folder: RunFolder, result: Result) -> Self:
        """Refuse a run that has no figures, with the cause and the next step."""
        refuse_a_table(result)
        if why := why_unmeasured(result):
            is_there = bool(folder.has_raw_data or result.spec.dataset)
            raise InputError(f"{why} {how_to_get_shadows(result, has_raw_data=is_there)}")
        if not (figures := folder.own_risk()):
            raise InputError(
                f"The raw data of run {result.run} was removed, and each record’s own risk went "
                "with it. Its report still has the share of people at each level. To list them, "
                "audit the model again."
            )
        assert result.own_risk is not None
        return cls(folder, result, result.own_risk, figures)

    def records(self, places: np.ndarray | None = None) -> pd.DataFrame:
        """`row`, any `id` and `person`, `member`, `auc`, `low` and `high`. By default, of all."""
        places = self.figures.records.worst_first() if places is None else places
        table = pd.DataFrame({"row": self.saved["row"][places]}, index=places)
        if "id" in self._sources:
            table["id"] = self._sources["id"].to_numpy(dtype=object)[places]
        if self._person is not None:
            table["person"] = self._names[self._person[places]]
        table["member"] = self.saved["member"][places]
        return table.assign(**_rounded(self.figures.records.at(places)))

    def people(self) -> pd.DataFrame | None:
        """`person`, their `records`, their figures, and those of their worst record."""
        if self._person is None or not self.result.people_with_rows:
            return None
        order = self.figures.records.worst_first()
        firsts = np.sort(np.unique(self._person[order], return_index=True)[1])
        worst, whole = order[firsts], self.figures.people
        own = whole.at(self._person[worst]) if whole else self.figures.records.at(worst)
        order = own.worst_first()
        worst, codes = worst[order], self._person[worst[order]]
        return pd.DataFrame(
            {
                "person": self._names[codes],
                "records": np.bincount(self._person)[codes],
                **_rounded(own.at(order)),
                "worst_row": self.saved["row"][worst],
                "worst_auc": _rounded(self.figures.records.at(worst))["auc"],
            },
            index=codes,
        )

    @property
    def columns(self) -> list[Column]:
        """What records can be looked up by. Where they have no ID or person, that is their row."""
        named: tuple[Column, ...] = ("id", "person")
        return [one for one in named if one in self._sources] or ["row"]

    def find(self, typed: object, column: Column | None = None) -> np.ndarray:
        """The places of the records with this in the column, or else in the first that has it.

        The worst comes first.
        """
        typed, searched = str(typed).strip(), [column] if column else self.columns
        if column == "person" and column not in self.columns and not self.result.imported:
            raise InputError("This run names no people. Name their column in data.person.")
        each = (self._matches(typed, one) for one in searched)
        if (matches := next((one for one in each if len(one)), None)) is None:
            raise InputError(self._why_unknown(typed, searched))
        if not len(order := self.figures.records.at(matches).worst_first()):
            raise InputError(
                f"'{typed}' is in this run, but not in the sample that its guessed shadows use. "
                "Audit it again with the model's recipe, or with your own shadows."
            )
        return matches[order]

    def people_at(self, places: np.ndarray) -> pd.DataFrame | None:
        """The people whose records these are."""
        if (people := self.people()) is None or self._person is None:
            return None
        return people[people.index.isin(self._person[places])]

    def picked_out(self, places: np.ndarray) -> np.ndarray:
        """Whether the leading attack accuses each, on this one model, at 1% false alarms."""
        if not self.result.working:
            return np.zeros(len(places), dtype=bool)
        scores = self.folder.scores(self.result.leading_attack)
        scored, picked = np.isfinite(scores), np.zeros(len(scores), dtype=bool)
        member = self.saved["member"]
        picked[scored] = above_threshold(member[scored], scores[scored], _FALSE_ALARMS)
        return np.asarray(picked[places])

    def on_this_model(self, places: np.ndarray) -> str:
        """What happened to these records in the audit, which is a matter apart from their risk."""
        if not self.result.working:
            return "No attack on it gave a result."
        member, picked = self.saved["member"][places], self.picked_out(places)
        attack, rate = ATTACKS[self.result.leading_attack].title, "at 1% false alarms"
        if not member.any():
            these = "this record" if len(places) == 1 else "these records"
            return f"It was not trained on {these}. The figure is the risk if it had been."
        if len(places) > 1:
            return (
                f"It was trained on {member.sum():,} of these {len(places):,} records. "
                f"{attack} picks out {(picked & member).sum():,} of those, {rate}."
            )
        does = "picks it out" if picked[0] else "does not pick it out"
        return f"It was trained on this record, and {attack} {does}, {rate}."

    def on_clash(self, typed: object, remedy: str) -> list[str]:
        """Say so if what was taken for an ID is also the name of someone else."""
        typed = str(typed).strip()
        if self.columns != ["id", "person"]:
            return []
        by_id, by_person = ({*self._matches(typed, one)} for one in self.columns)
        clashes = by_id and by_person and by_id != by_person
        said = f"'{typed}' is both an ID and a person. This is the ID. For the person, {remedy}."
        return [said] if clashes else []

    def _matches(self, typed: str, column: Column) -> np.ndarray:
        if not typed or self.result.imported:
            return np.zeros(0, dtype=int)
        cells = pd.Series(self.saved["row"]) if column == "row" else self._sources[column]
        return matching(cells, typed)

    def _why_unknown(self, typed: str, searched: list[Column]) -> str:
        run = self.result.run
        if self.result.imported:
            return (
                f"Run {run} was imported without its raw data, so it has no IDs. Look '{typed}' up "
                "where it was audited, or go by the rows in the full list."
            )
        if searched == ["row"]:
            return (
                f"The records of run {run} have no IDs, and none has the row '{typed}'. Give a row "
                "from the table of scores, or audit a file that has an id column."
            )
        named = " or ".join("ID" if one == "id" else one for one in searched)
        return (
            f"No audited record of run {run} has the {named} '{typed}'. Check its "
            "spelling. If the audit took only a sample of the file, raise data.records."
        )

    @cached_property
    def saved(self) -> dict[str, np.ndarray]:
        return self.folder.records()

    @cached_property
    def _sources(self) -> pd.DataFrame:
        sources = self.folder.sources()
        return pd.DataFrame() if sources is None else sources

    @property
    def _person(self) -> np.ndarray | None:
        return self.saved.get("person")

    @cached_property
    def _names(self) -> np.ndarray:
        """The name for each person's code. Without the raw data, they are only numbered."""
        assert self._person is not None
        names = np.empty(self._person.max() + 1, dtype=object)
        if "person" in self._sources:
            names[self._person] = self._sources["person"].to_numpy(dtype=object)
        else:
            names[:] = [f"person {code + 1}" for code in range(len(names))]
        return names


def matching(cells: pd.Series, typed: str) -> np.ndarray:
    """As it was written if that occurs, or else in any spelling."""
    codes, values = pd.factorize(cells.astype(str))
    same = np.asarray(values == typed)
    if not same.any():
        key = code_key(typed)
        same = np.array([code_key(one) == key for one in values])
    return np.flatnonzero(same[codes])


def _rounded(figures: Figures) -> dict[str, np.ndarray]:
    """To four decimals, with each interval rounded outward."""
    auc, low, high = np.array([figures.auc, figures.low, figures.high], dtype=float) * _STEPS
    rounded = {"auc": auc.round(), "low": np.floor(low), "high": np.ceil(high)}
    return {name: one / _STEPS for name, one in rounded.items()}
