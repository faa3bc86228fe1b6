"""Does a new version leak more than the old? A function of their two assessments."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with, points, round_to_two_digits, some_names
from mia_engine.data.labels import fold
from mia_engine.review import canaries, unnamed
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.choice import best_of, growth_needed
from mia_engine.review.figures import Counted, fewest_for, highest
from mia_engine.review.file import is_wholly_read
from mia_engine.review.findings import Out
from mia_engine.review.handicaps import handicaps
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.groups import Picked
from mia_engine.review.result.table_measures import Copies

# To pass, a rise of more than this in the share of members found must be ruled out.
MARGIN = 0.1
# Training again moves a model's figure too, which no sample of records can show. This is assumed
# to be that movement's standard deviation, as a share of the figure's lead over guessing.
RETRAINING = 0.05
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Change:
    """The `outcome` of the gate, and `why`.

    `old` and `new` are what the strongest of the shared `attacks` finds at `fpr` in each. Two runs
    with nothing in common to measure have neither. Unless they are `comparable`, the figures may
    be shown, but decide nothing.
    """

    fpr: float
    margin: float
    outcome: Outcome = Outcome.OPEN
    why: str = ""
    comparable: bool = False
    attacks: tuple[str, ...] = ()
    old: Estimate | None = None
    new: Estimate | None = None

    @property
    def difference(self) -> Estimate | None:
        return _rise(self.old, self.new, self.fpr) if self.old and self.new else None

    @property
    def direction(self) -> Literal["worse", "better", "unclear"]:
        if self.outcome is Outcome.FAIL:
            return "worse"
        fell = self.outcome is Outcome.PASS and self.difference and self.difference.high < 0
        return "better" if fell else "unclear"


def compare(
    old: Assessment,
    new: Assessment,
    margin: float = MARGIN,
    *,
    only: Collection[str] | None = None,
    may_be_within: bool = True,
) -> Change:
    """Compare two runs that were assessed under one review, over `only` some attacks if given.

    A new run that is within the tolerance passes, if it `may_be_within`.
    """
    change = Change(new.counted.fpr, margin)
    before, after = (one.counted.only(only or one.counted.attacks) for one in (old, new))
    if reason := _nothing_in_common(before, after):
        return replace(change, why=reason)
    shared = tuple(name for name in after.records if name in before.records)
    passed = [*_passed(before, after), *_passed(after, before)]
    pair = _Pair(old, new, before, after, (*shared, *passed), margin)
    was, now = (highest(one.records.values()) for one in pair.shared)
    change = replace(change, attacks=shared, old=was, new=now)
    for name, one in (("old", old), ("new", new)):
        doubt = one.against(Out.FIGURES)
        if doubt and (one.result.pending or not one.is_reliable):
            return replace(change, why=f"The {name} run is in doubt. {doubt.reason}")
    outcome, why = pair.decision(within=may_be_within and new.standing == "within")
    return replace(change, outcome=outcome, why=why, comparable=True)


def _passed(one: Counted, other: Counted) -> list[str]:
    """The other run's attacks for which this one's file, read in full, holds nothing."""
    nothing = one.result.had_nothing_to_read if is_wholly_read(one.result) else []
    return [name for name in other.records if name in nothing]


def _nothing_in_common(old: Counted, new: Counted) -> str:
    was_a, is_a = (one.result.spec.subject.words.thing for one in (old, new))
    if was_a != is_a:
        return f"The old run is of a {was_a}, and the new one of a {is_a}. Compare like with like."
    if not set(old.working) & set(new.working):
        return "They share no attack that has a result and counts under the review."
    if (was := old.result.facts.task) != (now := new.result.facts.task):
        return f"They are of different tasks: {was} and {now}."
    if not old.records.keys() & new.records.keys():
        return (
            f"No attack that they share was measured at {percent(new.fpr)} false alarms in both. "
            f"That takes at least {fewest_for(new.fpr):,} non-members."
        )
    return ""


def _rise(old: Estimate, new: Estimate, chance: float, noise: float = 0.0) -> Estimate:
    """New less old. The two are not paired: retraining changes which records are exposed."""
    again = _Z * RETRAINING * math.hypot(*(max(0, one.value - chance) for one in (old, new)))
    below = math.hypot(new.value - new.low, old.high - old.value, again, noise)
    above = math.hypot(new.high - new.value, old.value - old.low, again, noise)
    rise = new.value - old.value
    # No attack finds more than everyone.
    return Estimate(rise, max(-1, rise - below), min(1 - old.low, rise + above))


@dataclass(frozen=True)
class _Pair:
    """Two runs whose figures can be relied on, and the `names` of the attacks that both have."""

    old: Assessment
    new: Assessment
    before: Counted
    after: Counted
    names: tuple[str, ...]
    margin: float

    @property
    def shared(self) -> tuple[Counted, Counted]:
        return self.before.only(self.names), self.after.only(self.names)

    def decision(self, *, within: bool) -> tuple[Outcome, str]:
        if rises := list(self._rises()):
            if weaker := handicaps("old", self.before, self.after):
                fair = replace(self, names=tuple(one for one in self.names if one not in weaker))
                if not (fair.shared[0].records and (rises := list(fair._rises()))):
                    reason = next(iter(weaker.values()))
                    return Outcome.OPEN, f"The new one seems to leak more. {reason}"
            return Outcome.FAIL, " ".join(dict.fromkeys(rises))
        if gap := next(self._gaps(), None):
            return Outcome.OPEN, gap
        if within:
            return Outcome.PASS, "The new one is within its tolerance."
        if (self.old.level, self.new.level) == ("no-evidence", "leak"):
            return Outcome.OPEN, (
                "The old one showed no leak, and the new one does. It passes once its review sets "
                "a tolerance that it is within."
            )
        if doubt := next(self._not_ruled_out(), None):
            unsure = any(unnamed.may_hide_people(one.result) for one in (self.old, self.new))
            unfair = list(handicaps("old", self.before, self.after).values())[:1]
            return Outcome.OPEN, " ".join([doubt, *unfair, *([unnamed.ANSWERS] if unsure else [])])
        return Outcome.PASS, f"A rise of more than {_size(self.margin)} points is ruled out."

    def _rises(self) -> Iterator[str]:
        """Each way in which the new one is shown to be worse."""
        (old, new), fpr = self.shared, self.after.fpr
        for whom, was, now in (
            ("members", old.records, new.records),
            ("whole people", old.people, new.people),
        ):
            if not (was and now):
                continue
            if (rise := _rise(highest(was.values()), highest(now.values()), fpr)).low > 0:
                yield f"The share of {whom} found rose by at least {_size(rise.low)} points."
                continue
            for name, found in now.items():
                earlier = self.old.result.working.get(name)
                passed = earlier is None or earlier.p_value >= 0.05
                if passed and found.low > fpr + self.margin:
                    share = percent_with(found.value, found.interval)
                    yield f"{ATTACKS[name].title} found nothing before, and now {share} of {whom}."
        if groups := list(dict.fromkeys(self._groups_that_rose())):
            more = f", and {len(groups) - 1:,} more" if len(groups) > 1 else ""
            yield f"A group leaks more than before: {groups[0]}{more}."
        yield from self._of_contents()

    def _groups_that_rose(self) -> Iterator[str]:
        old, new = self.shared
        picks = _counterparts(old, new)
        tpr, was_beyond = self.new.review.tolerance.tpr, self.old.standing == "beyond"
        for row in self.new.groups_beyond:
            # Where the old one was beyond too, a group may cross the line by chance alone.
            seen = picks.get(row.group)
            if not was_beyond or (seen and seen.excess is not None and seen.excess <= tpr):
                yield f"{row.group}, which is newly beyond the tolerance"
                return
        # A group's bounds take the threshold as given, but it moves with the non-members.
        whole = _rise(highest(old.records.values()), highest(new.records.values()), new.fpr)
        for row, picked in new.groups:
            was, now = _lead(picks.get(row.group)), _lead(picked)
            if was and now and _rise(was, now, 0, whole.value - whole.low).low > 0:
                yield row.group
        earlier, later = old.result.groups, new.result.groups
        if not (earlier and later and later.attack in self.names):
            return
        quiet = {
            row.group: row for row in earlier.rows if not (row.flagged or row.small or row.withheld)
        }
        for row in later.rows:
            if row.flagged and not row.small and (same := quiet.get(row.group)):
                auc = best_of(len(later.rows), Estimate(row.auc, *row.auc_interval))
                if auc.low > same.auc_interval[1]:
                    yield row.group

    def _of_contents(self) -> Iterator[str]:
        old, new = self.old.result, self.new.result
        if new.verdict.recited and old.extraction and (now := new.extraction):
            if not old.verdict.recited:
                yield "Only the new one recites training texts."
            elif now.members_interval[0] > old.extraction.members_interval[1]:
                yield "The new one recites more of its training texts."
        yield from _copies_more(old.copies, new.copies)
        if canaries.recites_more(old.canaries, new.canaries):
            yield "The new one recites planted canaries more readily."
        is_published = self.new.review.release == "published"
        if is_published and new.facts.stores_rows and not old.facts.stores_rows:
            yield "Only the new one’s file holds training rows, and it would be published."

    def _gaps(self) -> Iterator[str]:
        """Each reason why a rise could have gone unseen."""
        for name, one in (("old", self.old), ("new", self.new)):
            if doubt := one.against(Out.COMPARISON):
                yield f"The {name} run may hide a leak. {doubt.reason}"
        yield from handicaps("new", self.after, self.before).values()
        old, new = self.before.records, self.after.records
        best = max(one.value for one in (*old.values(), *self.shared[1].records.values()))
        for name, found in new.items():
            if name not in self.names and found.value > best and found.low > self.after.fpr:
                share = percent_with(found.value, found.interval)
                lacking = f"{ATTACKS[name].title} finds {share}, and the old run lacks it."
                yield f"{lacking} Audit the old version again, with the same attacks."
        strongest = max(old, key=lambda name: (old[name].value, name in self.names))
        if strongest not in self.names:
            title = ATTACKS[strongest].title
            yield f"The new run lacks {title}, the old one’s strongest attack. Add it."
        file = self.new.result.file
        if file and file.unread and self.new.review.release == "published":
            part = file.unread[0].name
            yield f"The new one’s published file may leak more in an unread part: {part}."
        for what, was, now in (
            ("recitation", self.old.result.extraction, self.new.result.extraction),
            ("copies", self.old.result.copies, self.new.result.copies),
            ("whole people", self.old.result.people_with_rows, self.new.result.people_with_rows),
        ):
            if bool(was) != bool(now):
                yield f"Only one of the two was tested for {what}. Audit both in the same way."
        yield from self._gaps_in_canaries()
        earlier, later = self.old.result.groups, self.new.result.groups
        if earlier and later:
            protected = {*map(fold, (*earlier.asked, *self.new.review.groups.columns))}
            lost = {row.column for row in earlier.rows} - {row.column for row in later.rows}
            if lost := {one for one in lost if fold(one) in protected}:
                yield f"The new run has no groups by {some_names(sorted(lost))}. Add them."

    def _gaps_in_canaries(self) -> Iterator[str]:
        old, new = self.old.result.canaries, self.new.result.canaries
        if old and not new:
            yield "Only the old one was tested with canaries. Plant them in the new one too."
        elif canaries.recited(new) and not old:
            yield "The new one recites canaries, and the old one had none. Plant them in it too."
        elif canaries.recited(new) and not canaries.recited(old):
            yield (
                "Only the new one recites canaries, but the old one came close. Plant more in "
                "both (canaries.count)."
            )

    def _unmatched_group(self) -> str | None:
        """A withheld group that leaks more than the rest. In the old run, another may have."""
        limit = self.new.tolerance
        rows = [row for row, _ in self.after.groups if row.above_rest]
        rows = [row for row in rows if row.is_flagged_by(self.after.attacks)]
        rows += self.new.groups_beyond if limit and limit.group else []
        return next((row.group for row in rows if row.withheld), None)

    def _not_ruled_out(self) -> Iterator[str]:
        """For groups, records and people: what would rule out a rise of more than the margin."""
        facts, people, fpr = self.new.result.facts, self.new.result.people_with_rows, self.after.fpr
        if unmatched := self._unmatched_group():
            yield (
                f"A group stands out ({unmatched}), and cannot be matched with the old run’s. "
                "Audit both with the people named (data.person), so that it can be."
            )
        each = [("records", facts.records, self.before.records, self.after.records)]
        if people:
            each.append(("people", people.judged, self.before.people, self.after.people))
        for unit, count, was, now in each:
            if not (was and now):
                yield (
                    f"Whole people are too few to be compared at {percent(fpr)} false alarms. That "
                    f"takes at least {fewest_for(fpr):,} who are not members."
                )
                continue
            rise = _rise(highest(was.values()), highest(now.values()), fpr)
            if rise.high <= self.margin:
                continue
            margin = math.ceil(100 * rise.high) / 100
            remedy = f"A margin of {percent(margin)} would pass it"
            gap = self.margin - rise.value
            if gap > 0 and (factor := growth_needed(rise.high - rise.value, gap)):
                needed = int(round_to_two_digits(count * factor))
                remedy += f", and about {needed:,} {unit} in each, not {count:,}, should settle it"
            yield f"A rise of up to {_size(rise.high)} points in {unit} is not ruled out. {remedy}."


def _copies_more(old: Copies | None, new: Copies | None) -> Iterator[str]:
    if not (old and new and new.beyond_chance):
        return
    pairs = ((old.exact, new.exact), (old.near, new.near))
    if not old.beyond_chance:
        yield "Only the new one copies members’ rows beyond chance."
    elif any(now.interval[0] > was.interval[1] for was, now in pairs):
        yield "The new one copies more of its members’ rows."


def _counterparts(old: Counted, new: Counted) -> dict[str, Picked]:
    """The old figure for each of the new run's groups.

    A withheld value has no name to go by, so those of a column are paired in order of their leak.
    A rise in any place is a rise in some group, whichever is which.
    """

    def withheld(counted: Counted, column: str) -> list[tuple[str, Picked]]:
        own = {
            row.group: one for row, one in counted.groups if row.withheld and row.column == column
        }
        return sorted(own.items(), key=lambda item: -item[1].at_least)

    picks = {row.group: picked for row, picked in old.groups if not row.withheld}
    for column in {row.column for row, _ in new.groups if row.withheld}:
        pairs = zip(withheld(new, column), withheld(old, column), strict=False)
        picks |= {name: picked for (name, _), (_, picked) in pairs}
    return picks


def _lead(picked: Picked | None) -> Estimate | None:
    if picked is None or picked.excess is None or picked.interval is None:
        return None
    return Estimate(picked.excess, *picked.interval)


def _size(share: float) -> str:
    return points(share).removeprefix("+")
