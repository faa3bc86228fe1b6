"""Judging whole people, and what to say where rows may share people that nobody named."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.attacks.attack import Scores
from mia_engine.core.seeds import subseed
from mia_engine.data.people import ENOUGH_PEOPLE, FEWEST_PEOPLE
from mia_engine.data.records import Records, Suspect
from mia_engine.metrics.people import means, repeated
from mia_engine.metrics.significance import three_tests
from mia_engine.metrics.summary import parts_of
from mia_engine.review.checks import warning
from mia_engine.review.judge import judge
from mia_engine.review.result import Caution
from mia_engine.review.result.attacks import TESTS, Measured
from mia_engine.review.result.people import People

_ROWS_DIFFER = 0.01


@dataclass(frozen=True)
class WholePeople:
    """The people whose rows all lie on one side. `kept` marks them among everyone."""

    person: np.ndarray
    kept: np.ndarray
    member: np.ndarray

    @classmethod
    def of(cls, member: np.ndarray, person: np.ndarray) -> Self:
        share = means(member, person)
        kept = (share == 0) | (share == 1)
        return cls(person, kept, share[kept] == 1)

    @property
    def can_be_judged(self) -> bool:
        return bool(min(self.member.sum(), (~self.member).sum()) >= FEWEST_PEOPLE)

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(means(values, self.person)[self.kept])


def count_people(records: Records, *, own_split: bool) -> People | None:
    """Who is on which side, before any attack has run."""
    from scipy.stats import mannwhitneyu

    if records.person is None:
        return None
    whole = WholePeople.of(records.member, records.person)
    sizes, member = np.bincount(records.person)[whole.kept], whole.member
    return People(
        column=records.person_column,
        members=int(member.sum()),
        non_members=int((~member).sum()),
        on_both_sides=int((~whole.kept).sum()),
        rows_differ=bool(
            own_split
            and whole.can_be_judged
            and np.ptp(sizes)
            and mannwhitneyu(sizes[member], sizes[~member]).pvalue < _ROWS_DIFFER
        ),
        attacks={},
    )


def person_level_figures(
    scores: Scores, records: Records, fpr: float, seed: int
) -> Measured | None:
    """An attack's figures for whole people, if there are enough, and their scores differ."""
    if records.person is None:
        return None
    whole = WholePeople.of(records.member, records.person)
    values = whole.means(scores.values)
    if not whole.can_be_judged or np.ptp(values) == 0:
        return None
    half = None if scores.half is None else whole.means(scores.half).astype(np.int8)
    return judge(Scores(values, half), whole.member, fpr, seed).figures


def p_values_if_people(scores: Scores, records: Records, seed: int) -> dict[str, float] | None:
    """Each test's p-value, if the column that looks like a person's is one.

    A cross-fitted attack may have learnt each person from their other rows, so it shows nothing.
    """
    if (person := records.suspected_person) is None:
        return None
    if scores.half is not None:
        return dict.fromkeys(TESTS, 1.0)
    values, everyone = np.asarray(scores.values, dtype=float), parts_of(records.audited, None)
    tests = three_tests(records.member, values, everyone, subseed(seed, "metrics"), person)
    return {name: one.p_value for name, one in tests.items()}


def people_warnings(
    records: Records, people: People | None, thing: str = "model"
) -> Iterator[Caution]:
    """`thing` is what is audited: a model, or a table."""
    if records.suspect:
        yield _unnamed(records.suspect, thing)
    if people is None or repeated(records.person) is None:
        return
    if both := people.on_both_sides:
        yield warning(
            "people-on-both-sides",
            f"{both:,} of the {people.total:,} people have rows on both sides, so there is no "
            f"answer for them as people. The {thing} has met them, so this split flatters the "
            f"{thing} and hides part of the leak.",
            "Split by person, or audit a split of the members (data.resplit).",
        )
    sides = {"members": people.members + both, "non-members": people.non_members + both}
    if short := [
        f"{ENOUGH_PEOPLE - count} more people to the {name}"
        for name, count in sides.items()
        if count < ENOUGH_PEOPLE
    ]:
        yield warning(
            "few-records",
            f"The members belong to {sides['members']:,} people, and the non-members to "
            f"{sides['non-members']:,}. It takes at least {ENOUGH_PEOPLE} people on each side to "
            "bound a leak, however many rows they have.",
            f"Add {' and '.join(short)}.",
        )


def _unnamed(suspect: Suspect, thing: str) -> Caution:
    column = f"The column {suspect.column!r}"
    if suspect.unusable:
        return warning(
            "dependent-records",
            f"{column} was not used to keep each person's rows together, because "
            f"{suspect.unusable}. If rows share people, the intervals are too narrow.",
            "Name the person in every row, or rename the column if it holds something else.",
        )
    remedy = f"If it names people, set data.person to {suspect.column}."
    seems = f"{column} seems to say whose each row is: it has {suspect.values:,} values"
    if suspect.undivided:
        return warning(
            "dependent-records",
            f"{seems}, which repeat and keep to one side. Rows of one person are not independent, "
            "so the intervals are too narrow, and chance can pass for a leak.",
            remedy,
        ).replace(column=suspect.column)
    return warning(
        "dependent-records",
        f"{seems}, which repeat. People with rows on both sides flatter the {thing}, and hide "
        "part of the leak.",
        remedy,
    ).replace(column=suspect.column)
