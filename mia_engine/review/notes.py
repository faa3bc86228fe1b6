"""The sentences that a verdict and a standing share: on a figure, a tie, an attack or groups."""

from collections.abc import Sequence

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.masked import Masked, is_withheld
from mia_engine.core.wording import fine_percent, is_rough, percent, percent_with
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.review.exposure import FLAGGING_RATE
from mia_engine.review.figures import Figure
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group, Picked
from mia_engine.review.shortage import fewest_to_bound, is_unbounded, non_members_behind

MORE_OF_THE_GROUP = "Audit more non-members from each group that stands out."
_MOST_NAMED = 3
# An even split can come out a few records short on one side.
_ABOUT_AS_MANY = 0.99


def on_figure(result: Result, figure: Figure) -> str:
    """A figure in words, beside what guessing gives."""
    found, people = figure.estimate, figure.of_people
    share = percent_with(found.value, found.interval)
    words = result.spec.subject.words
    members = words.people if people else words.records
    if figure.kind == "auc":
        shown = f"one {words.record} and one other"
        if people:
            shown = f"all the rows of one {words.person} and of one other"
        return (
            f"Shown {shown}, an attacker tells which is which {share} of the time. Guessing is "
            "right half of the time."
        )
    if figure.kind in TOP_SHARES:
        return (
            f"Of the {percent(TOP_SHARES[figure.kind])} of {'people' if people else 'records'} "
            f"that an attacker is surest about, {share} are {members}, which is more than chance "
            "explains."
        )
    alarms, guess = f"1 false alarm in {round(1 / figure.chance)}", percent(figure.chance)
    if figure.group:
        return f"Allowing for its false alarms, an attacker picks out {share} of its members."
    if figure.kind == "at-most":
        finds = f"at {alarms}, these attacks find at most {percent(found.high)} of the {members}"
        finds += f". Guessing finds {guess}."
    else:
        finds = f"an attacker who accepts {alarms} picks out {share} of the {members}"
        finds += f". Guessing picks out {guess}."
    finds = f"With all of a person's rows, {finds}" if people else finds[0].upper() + finds[1:]
    return " ".join(filter(None, (finds, on_roughness(result, figure), on_tie(result, figure))))


def on_file_attacker(result: Result) -> str:
    """Which attacker the attacks on the file's parts have played."""
    played = (
        "The attacker played here holds the model’s file, and a list of candidates that includes "
        "the members."
    )
    sides = result.file or result.facts
    if sides.non_members >= sides.members * _ABOUT_AS_MANY:
        return played
    return (
        f"{played} It has fewer non-members than members, {sides.non_members:,} against "
        f"{sides.members:,}, which flatters the attacker."
    )


def on_roughness(result: Result, figure: Figure) -> str:
    count, kind = non_members_behind(result, figure)
    if figure.kind == "found" and is_unbounded(figure.estimate, figure.chance, count):
        return (
            f"With only {count:,} {kind}, its interval must start at 0: a lower bound takes about "
            f"{fewest_to_bound(figure.chance):,}."
        )
    rough = is_rough(figure.chance, count)
    return f"With only {count:,} {kind}, that figure is rough." if rough else ""


def on_tie(result: Result, figure: Figure) -> str:
    attacks = result.people.attacks if figure.of_people and result.people else result.working
    reached = attacks[figure.attack].tie_stops_at.get(str(figure.chance)) if figure.attack else None
    if reached is None:
        return ""
    return (
        f"Tied scores stop the threshold at {fine_percent(reached)} false alarms, so the figure "
        f"for {percent(figure.chance)} is read there, and may be too low."
    )


def on_missing(result: Result, names: Sequence[str]) -> str:
    said = {"failed": "failed", "skipped": "was skipped"}
    each = [f"{ATTACKS[name].title} {said[result.not_run[name].status]}" for name in names]
    return f"{' and '.join(each)}, and might have found more." if each else ""


def in_one_group(row: Group, picked: Picked) -> str:
    """The start of a sentence on a group that stands out, with its counts if they may be told."""
    if is_withheld(picked.members) or is_withheld(picked.non_members):
        return f"But in one group ({row.group}), members are picked out more than non-members"
    return (
        f"But in one group ({row.group}), {picked.members:,} of {row.members:,} members are "
        f"picked out, against {picked.non_members:,} of {row.non_members:,} non-members"
    )


def on_lead(row: Group, picked: Picked) -> str:
    """How far a group that is surely beyond a tolerance stands out."""
    lead = f"at least {percent(picked.at_least)[:-1]} points"
    # A share would give away a count that a report must not tell.
    if any(isinstance(one, Masked) for one in (picked.members, row.members)):
        return f"{in_one_group(row, picked)}. Allowing for chance, they lead by {lead}."
    return (
        f"But in one group ({row.group}), the attack finds {percent(picked.members / row.members)} "
        f"of the members. Allowing for chance, that is {lead} more than it accuses wrongly."
    )


def on_unsettled_group(row: Group, picked: Picked) -> str:
    of_them = "" if is_withheld(picked.members) else f" of {row.members:,}"
    return (
        f"It is not settled for one group ({row.group}), where {picked.members:,}{of_them} members "
        "stand above the threshold."
    )


def small_groups(result: Result) -> list[tuple[Group, int]]:
    """The groups that are too small to test, each with how many of its members are picked out.

    Those whose members stand out most come first.
    """
    small = [
        (row, picked.members)
        for row in (result.groups.rows if result.groups else [])
        if row.small and row.members and not row.flagged
        if (picked := row.picked_at(FLAGGING_RATE))
    ]
    return sorted(small, key=lambda one: -(one[1] ** 2) / one[0].members)


def on_small_groups(result: Result, *, with_names: bool = True) -> str:
    """Count them, and name the few in which several members, and most, are picked out."""
    if not (small := small_groups(result)):
        return ""
    count = "1 group is" if len(small) == 1 else f"{len(small):,} groups are"
    named = [
        f"{row.group} ({above:,} of {row.members:,})"
        for row, above in small
        if above > max(1, row.members / 2) and not (row.withheld or isinstance(above, Masked))
    ]
    most = f" Most members are picked out in: {listed(named, len(named))}."
    return f"{count} too small to test.{most if named and with_names else ''}"


def listed(names: Sequence[str], total: int, most: int = _MOST_NAMED) -> str:
    shown = names[:most]
    more = [f"and {total - len(shown):,} more"] if total > len(shown) else []
    return "; ".join([*shown, *more])
