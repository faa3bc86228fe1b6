"""The columns and values that carry a table's leak, in sentences and a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from mia_engine.core.wording import percent, points
from mia_engine.present.tables import Rows, share_cell
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.carriers import Carrier, Carriers, Changed, Leak, RareValues
from mia_engine.synthesis.mend.settings import Change

TITLE = "What carries the leak"
# A column stands out if changing it alone removes this much of the attacks' lead over guessing.
_STANDS_OUT = 0.25
# A share within this of none or all is given in words, since it may stand for very few people.
_HARDLY = 0.05


def sentences(result: Result) -> list[str]:
    """What matters most, and by which values. None is named. Empty if there is nothing to say."""
    if not (found := result.carriers) or not found.columns:
        return []
    rare = [_on_values(one.column, one.rare) for one in found.columns if one.rare]
    return [_on_the_first(found), *rare]


def rows(result: Result) -> Rows:
    """The table as it is, and then with one change to one column. Empty if there is none."""
    if not (found := result.carriers) or not any(one.changes for one in found.columns):
        return []

    def row(column: str, change: str, leak: Leak) -> dict[str, str]:
        cost = leak.likeness - found.as_it_is.likeness
        share = Estimate(leak.found.value, *leak.found.interval) if leak.found else None
        return {
            "Column": column,
            "Change": change,
            **({"Members found": share_cell(share)} if found.as_it_is.found else {}),
            "AUC": f"{leak.auc:.2f}",
            "Likeness": f"{leak.likeness:.1%}" + (f" ({points(cost)})" if change else ""),
        }

    return [
        row("As it is", "", found.as_it_is),
        *(
            row(one.column, _words(one, change), change)
            for one in found.columns
            for change in one.changes
        ),
    ]


def caption(result: Result) -> str:
    """How to read those rows, and what they rest on."""
    if not (found := result.carriers):
        return ""
    said = [
        "Each row shows what is left of the leak if that one column is changed, and the attacker "
        "knows it. A column may matter more once those above it are mended.",
        f"Members are found at {percent(found.fpr)} false alarms." if found.as_it_is.found else "",
        "Likeness is how well pairs of columns match the members’, with its change in points.",
        "This uses only the two attacks that need no shadow tables, so a full audit may find more.",
        "" if result.groups_are_alike else "They do not allow for the two groups’ difference.",
    ]
    return " ".join(filter(None, said))


def value_rows(stored: Mapping[str, Sequence[Mapping[str, Any]]]) -> Rows:
    """The rare values themselves, from the run's folder, for its owner's screen alone."""

    def cell(held: Mapping[str, Any]) -> str:
        more = held["total"] - len(held["values"])
        return "; ".join(held["values"]) + (f"; and {more:,} more" if more else "")

    return [
        {
            "Column": column,
            "How many": f"{held['total']:,}",
            "The most telling": cell(held),
        }
        for column, lists in stored.items()
        for held in lists
    ]


def _on_the_first(found: Carriers) -> str:
    first, before = found.columns[0], found.as_it_is
    best = min(first.changes, key=lambda one: one.auc, default=None)
    if best is None:
        return f"The column “{first.column}” carries the most."
    if before.found and best.found and before.found.value > 2 * found.fpr:
        old, new, chance = before.found.value, best.found.value, found.fpr
        effect = f"find {percent(new)} of members, in place of {percent(old)}"
    else:
        old, new, chance = before.auc, best.auc, 0.5
        effect = f"reach an AUC of {new:.2f}, in place of {old:.2f}"
    if old - new <= _STANDS_OUT * (old - chance):
        return f"No one column carries the leak, though “{first.column}” has the most."
    changed = "Without it" if best.kind == "drop" else f"With it {_words(first, best)}"
    return f"The column “{first.column}” carries the most. {changed}, the quick attacks {effect}."


def _on_values(column: str, rare: RareValues) -> str:
    members = "Nearly all" if rare.found > 1 - _HARDLY else percent(rare.found)
    others = "Hardly any" if rare.non_members < _HARDLY else f"Only {percent(rare.non_members)} of"
    return (
        f"{members} of the members found have a value of “{column}” that at most {rare.people} "
        f"people have, and that the synthetic table repeats. {others} non-members do."
    )


def _words(carrier: Carrier, change: Changed) -> str:
    return Change(change.kind, carrier.column, change.to).words
