"""A synthetic table's copies of real rows, beside what chance gives, in sentences and a table."""

from mia_engine.core.masked import Masked, MaskedShare
from mia_engine.core.wording import percent, points
from mia_engine.present.tables import Rows
from mia_engine.review.result import Result
from mia_engine.review.result.table_measures import Copies, Matched

TITLE = "Copies of real rows"


def sentences(result: Result) -> list[str]:
    """Whether members are copied more often than chance explains. Empty until that is counted."""
    if not (found := result.copies):
        return []
    # Any leak puts members first in that order, so it says nothing more beside one.
    is_doubted = found.may_be_altered and result.verdict.level != "leak"
    altered = "But those who most seem to have a more altered copy are members, beyond chance."
    if not found.near.members:
        none = "No member has an exact or near copy in the table."
        return [none, altered] if is_doubted else [none]
    exact = found.exact.beyond_chance and not found.near.beyond_chance
    kind, one = ("an exact", found.exact) if exact else ("an exact or near", found.near)
    if found.control == "non-members":
        control = f"{one.non_members:,} of {found.non_members:,} non-members"
    else:
        control = f"{_chance(one)} by chance"
    counted = (
        f"The table has {kind} copy of {one.members:,} of {found.members:,} members, "
        f"against {control}."
    )
    if found.beyond_chance:
        return [counted, "That is more than chance explains."]
    if is_doubted:
        return [counted, "Chance could explain that.", altered]
    if one.interval[0] > 0:
        return [counted, "The members lead, but the stricter test of copies does not confirm it."]
    return [counted, "Chance could explain that."]


def rows(result: Result) -> Rows:
    if not (found := result.copies):
        return []
    return [_row("Exact", found.exact, found), _row("Exact or near", found.near, found)]


def caption(result: Result) -> str:
    """How to read those rows, and what they rest on."""
    if not (found := result.copies):
        return ""
    said = ["A near copy is at most half as far from a person’s row as from anyone else’s."]
    if found.control == "each-other":
        said.append(
            "No real rows were held back, so chance is how often they match each other. These "
            "copies are counted in your own table."
        )
    else:
        said.append("A non-member can be matched only by chance.")
        if not result.groups_are_alike:
            said.append("These counts do not allow for the two groups’ difference.")
    if any(one.beyond_chance and one.interval[0] <= 0 for one in (found.exact, found.near)):
        said.append("Even a few copies are beyond chance, if the rows are unusual.")
    if any(not one.beyond_chance and one.interval[0] > 0 for one in (found.exact, found.near)):
        said.append("The test is stricter than the interval, and counts equal rows once.")
    return " ".join(said)


def _row(kind: str, one: Matched, found: Copies) -> dict[str, str]:
    if found.control == "non-members":
        control = {"Non-members": f"{one.non_members:,} of {found.non_members:,}"}
    else:
        control = {"By chance": _chance(one)}
    return {
        "Copy": kind,
        "Members": f"{one.members:,} of {found.members:,}",
        **control,
        "Excess, in points": _excess(one, found),
        "Beyond chance": "yes" if one.beyond_chance else "not shown",
    }


def _chance(one: Matched) -> str:
    return one.chance.words if isinstance(one.chance, MaskedShare) else percent(one.chance)


def _excess(one: Matched, found: Copies) -> str:
    """A share would give a masked count away."""
    counts = one.members + one.non_members + found.members + found.non_members
    if isinstance(counts, Masked) or isinstance(one.chance, MaskedShare):
        return "withheld"
    return f"{points(one.excess)} ({points(one.interval[0])} to {points(one.interval[1])})"
