"""Which tests show a leak, once they are corrected for each other."""

from dataclasses import dataclass
from functools import cached_property

from mia_engine.metrics.significance import holm
from mia_engine.review.drift.rule import p_value_of_both
from mia_engine.review.exposure import FLAGGING_RATE
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import TESTS
from mia_engine.review.result.groups import Group
from mia_engine.review.result.people import People

# An attack's name, and one of its tests.
Key = tuple[str, str]

# At most 5% of audits with no leak may say that there is one. Records and people get nearly all
# of that. The two tests of the groups, and the looks that may stop an audit early, share the rest.
LEVEL = 0.0489
STOPPING_LEVEL = 0.0001
_GROUP_LEVEL = 0.0005
# How much wider a group's bound is at that level than at the 1% at which it was stored, at most.
_GROUP_STRETCH = 1.42
_EXTRACTION: Key = ("extraction", "exact")


@dataclass(frozen=True)
class Proof:
    """A result's tests under one correction, in which attacks that have not ended count too."""

    result: Result

    @property
    def shows_a_leak(self) -> bool:
        return bool(self.of_records or self.of_people or self.recited or self.group)

    @property
    def of_records(self) -> list[Key]:
        return [key for key, p in self._adjusted[0].items() if p < LEVEL and key != _EXTRACTION]

    @property
    def of_people(self) -> list[Key]:
        return [key for key, p in self._adjusted[1].items() if p < LEVEL]

    @property
    def recited(self) -> bool:
        return self._adjusted[0].get(_EXTRACTION, 1) < LEVEL

    @cached_property
    def group(self) -> Group | None:
        """The group that most surely leaks, if that is sure enough to decide the verdict."""
        # A group's tests are not adjusted for the split, so they cannot overrule those that are.
        if self.is_overruled:
            return None
        surest = next(iter(self.flagged), None)
        # Groups overlap, so what explains the surest may explain the others.
        return surest if surest and _is_sure(surest) and not surest.differs else None

    @cached_property
    def flagged(self) -> list[Group]:
        """The flagged groups, the surest first."""
        rows = self.result.groups.rows if self.result.groups else []
        flagged = [row for row in rows if row.flagged]
        return sorted(flagged, key=lambda row: (not _is_sure(row), row.p_value))

    @cached_property
    def p_value(self) -> float | None:
        """The lowest, with no allowance for how the two sides differ."""
        return _lowest(*self._corrected(adjusted=False))

    @property
    def adjusted_p_value(self) -> float | None:
        return _lowest(*self._adjusted)

    @property
    def is_overruled(self) -> bool:
        """Whether an attack beats guessing only until the split is allowed for."""
        plain, adjusted = self.p_value, self.adjusted_p_value
        return plain is not None and adjusted is not None and plain < LEVEL <= adjusted

    def of_test(self, name: str, test: str, plain: float | None = None) -> float:
        """A test's p-value, or `plain` in its place, with whatever the split makes us allow for."""
        attack, drift = self.result.working[name], self.result.drift
        if plain is None:
            plain = max(attack.tests[test].p_value, attack.if_people.get(test, 0))
        if drift is None:
            return plain
        if attack.adjusted is None:
            return 1.0
        return p_value_of_both(plain, attack.adjusted.tests[test], drift)

    @cached_property
    def _adjusted(self) -> tuple[dict[Key, float], dict[Key, float]]:
        return self._corrected(adjusted=True)

    def _corrected(self, *, adjusted: bool) -> tuple[dict[Key, float], dict[Key, float]]:
        """The p-values for records, and those for whole people."""
        result, people = self.result, tested_people(self.result)
        of_records, of_people = (
            {(name, test): one.tests[test].p_value for name, one in each.items() for test in TESTS}
            for each in (result.working, people.attacks if people else {})
        )
        if adjusted:
            of_records = {key: self.of_test(*key) for key in of_records}
            of_people = {key: self.of_test(*key, plain) for key, plain in of_people.items()}
        if extraction := result.extraction:
            of_records[_EXTRACTION] = extraction.p_value
            if adjusted and result.drift and extraction.adjusted:
                both = p_value_of_both(extraction.p_value, extraction.adjusted, result.drift)
                of_records[_EXTRACTION] = both
        pending = [1.0] * len(TESTS) * len(result.pending) * (2 if people else 1)
        corrected = holm([*of_records.values(), *of_people.values(), *pending])
        return (
            dict(zip(of_records, corrected, strict=False)),
            dict(zip(of_people, corrected[len(of_records) :], strict=False)),
        )


def tested_people(result: Result) -> People | None:
    """The people, if their tests are sound, and are not the records' tests over again."""
    people = result.people_with_rows
    if people is None or people.rows_differ or (result.drift and result.drift.differ):
        return None
    return people


def _lowest(*p_values: dict[Key, float]) -> float | None:
    return min((p for each in p_values for p in each.values()), default=None)


def _is_sure(row: Group) -> bool:
    picked = row.picked_at(FLAGGING_RATE)
    excess = picked.excess if picked else None
    if picked and excess and excess > _GROUP_STRETCH * (excess - picked.at_least):
        return True
    return row.p_value < _GROUP_LEVEL
