"""A result as it may be passed on: with no name or count of fewer than `min_cell` people.

Every count keeps its true value and only prints otherwise, so the assessment cannot change. Print
such a result in words and tables only: its JSON has the true counts.
"""

from mia_engine.core.masked import Masked, Rounded
from mia_engine.present.shareable.crowd import Crowd
from mia_engine.present.shareable.groups import SharedGroups
from mia_engine.present.shareable.sentences import Sentences
from mia_engine.present.shareable.table import masked_parts
from mia_engine.review.assessment import Assessment, assess
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Measured
from mia_engine.review.result.file import FileRead
from mia_engine.review.result.people import People
from mia_engine.review.result.recitation import Extraction, Tallies, Tally
from mia_engine.review.result.repair import Repair
from mia_engine.review.result.studies import SmallLeaves
from mia_engine.runs.folder import RunFolder


def for_a_summary(folder: RunFolder, found: Assessment) -> Assessment:
    """For the terminal and notebooks, which end up in logs. They still say why an attack failed."""
    stored = found.stored
    shared = Sharing(folder, stored, found.review.min_cell).of(stored)
    failed = {name: one for name, one in stored.not_run.items() if one.status == "failed"}
    return assess(shared.replace(attacks=shared.attacks | failed), found.review)


class Sharing:
    """What one run may tell. A group has the same name in every result that this is `of`."""

    def __init__(self, folder: RunFolder, result: Result, min_cell: int) -> None:
        self._crowd = Crowd(folder, result, min_cell)
        self._groups = SharedGroups(self._crowd)

    def of(self, result: Result) -> Result:
        if result.target is None:
            return result
        counted = self._with_counts_masked(result) if self._crowd.min_cell > 1 else result
        return Sentences(self._crowd, self._groups.names, result, counted).rewritten()

    def _with_counts_masked(self, result: Result) -> Result:
        crowd, facts, kept = self._crowd, result.facts, result.if_kept
        sides = {side: crowd.masked(getattr(facts, side)) for side in ("members", "non_members")}
        if result.synthetic and any(isinstance(one, Masked) for one in sides.values()):
            # A stand-in's sentence gives these two, whose difference is the non-members.
            sides |= {one: Masked(getattr(facts, one)) for one in ("trained_on", "resplit_of")}
        changes: dict[str, object] = {
            "target": facts.replace(**sides),
            "groups": result.groups and self._groups.of(result.groups),
            "if_kept": kept and kept.replace(groups=kept.groups and self._groups.of(kept.groups)),
            "repair": result.repair and self._repair(result.repair),
            "people": result.people and self._people(result.people),
            "file": result.file and self._file(result.file, facts.members),
            "leaves": result.leaves and self._leaves(result.leaves, result.people),
            "extraction": result.extraction and self._extraction(result.extraction, result),
            "attacks": {
                name: self._attack(one) if isinstance(one, Measured) else one
                for name, one in result.attacks.items()
            },
        }
        changes |= masked_parts(crowd, result)
        own = result.own_risk
        if own and own.people and self._has_few(result.people):
            count = Rounded.to(crowd.min_cell, own.people.count)
            changes["own_risk"] = own.replace(people=own.people.replace(count=count))
        return result.replace(**{name: part for name, part in changes.items() if part})

    def _has_few(self, people: People | None) -> bool:
        """Whether few are on one side, or on both. Exact totals would then give their number."""
        counts = (people.members, people.non_members, people.on_both_sides) if people else ()
        return any(0 < one < self._crowd.min_cell for one in counts)

    def _people(self, people: People) -> People:
        if not self._has_few(people):
            return people
        least = self._crowd.min_cell
        counts = {one: getattr(people, one) for one in ("members", "non_members", "on_both_sides")}
        return people.replace(
            **{
                name: Rounded.to(least, count) if count >= least else self._crowd.few(count)
                for name, count in counts.items()
                if count
            }
        )

    def _repair(self, repair: Repair) -> Repair:
        """Only groups that the audit's own table names, under the same names."""
        names, least = self._groups.names, self._crowd.min_cell
        kept = (one for one in repair.groups if one.group in names and one.non_members >= least)
        return repair.replace(groups=[one.replace(group=names[one.group]) for one in kept])

    def _attack(self, attack: Measured) -> Measured:
        if not attack.experiments:
            return attack
        titled = [one.replace(title=self._groups.title(one.title)) for one in attack.experiments]
        return attack.replace(experiments=titled)

    def _file(self, file: FileRead, members: int) -> FileRead:
        masked, parts = self._crowd.masked, []
        for part in file.parts:
            named, copied = masked(part.members_named, members), part.members_copied
            # Those who are copied are among those who are named.
            copied = masked(copied, members, part.members_named)
            parts.append(part.replace(members_named=named, members_copied=copied))
        fit = file.fit
        if fit and fit.trained_on and self._crowd.is_few(abs(fit.trained_on - file.members)):
            fit = fit.replace(trained_on=None)
        return file.replace(parts=parts, fit=fit)

    def _leaves(self, leaves: SmallLeaves, people: People | None) -> SmallLeaves:
        least, inside, alone = self._crowd.min_cell, leaves.people_in_small, leaves.people_alone
        counts = (leaves.single, inside, alone, inside - alone)
        if any(0 < one < least for one in (*counts, leaves.people - inside, leaves.people - alone)):
            leaves = leaves.replace(small=Masked(leaves.small))
        if self._has_few(people) or leaves.people < least:
            return leaves.replace(people=Masked(leaves.people, "audited"))
        return leaves

    def _extraction(self, found: Extraction, result: Result) -> Extraction:
        crowd, facts, counts = self._crowd, result.facts, found.counts
        short = (
            facts.members - counts.members.tested,
            facts.non_members - counts.non_members.tested,
        )
        rough = any(map(crowd.is_few, short))

        def tally(one: Tally, *, rough: bool) -> Tally:
            tested = crowd.masked(one.tested)
            if rough and one.tested and not isinstance(tested, Masked):
                tested = Rounded.to(crowd.min_cell, tested)
            completed = crowd.masked(one.completed, one.tested)
            if isinstance(tested, Masked) and completed and not isinstance(completed, Masked):
                # With its share, it would give the number tested.
                completed = Rounded.to(crowd.min_cell, completed)
            return one.replace(tested=tested, completed=completed)

        def tallies(each: Tallies, *, rough: bool = False) -> Tallies:
            sides = {side: getattr(each, side) for side in ("members", "non_members", "base")}
            return each.replace(
                **{at: one and tally(one, rough=rough) for at, one in sides.items()}
            )

        return found.replace(
            counts=tallies(counts, rough=rough),
            too_short=Masked(found.too_short, "Some") if rough else found.too_short,
            details=found.details and {kind: tallies(one) for kind, one in found.details.items()},
        )
