"""The leak group by group, as rows and sentences."""

from collections.abc import Iterable, Mapping, Sequence

from mia_engine.core.masked import Masked, is_withheld
from mia_engine.core.wording import number_with, percent, some_names
from mia_engine.data.withheld import FEWEST_PEOPLE, withheld_number
from mia_engine.present.tables import Rows
from mia_engine.review.exposure import FLAGGING_RATE, SMALLEST_GROUP
from mia_engine.review.notes import on_small_groups
from mia_engine.review.proof import Proof
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group, Groups

_MOST_STANDING_OUT = 20
_NEARLY_EVERYONE = 0.99

WHY_WITHHELD = (
    f"A value is withheld if fewer than {FEWEST_PEOPLE} people may hold it. Its group is tested "
    "like any other. The number in “withheld value 3” only tells such values apart."
)
_WHY_NO_COUNT = "A count is withheld if it is of few people, or leaves few: as when all are found."
HOW_JUDGED = (
    "A group “leaks” if any attack shows it, allowing for how many groups and attacks were tried. "
    "It “leaks more” if it stands out from the rest under any attack, even where a stronger one "
    "finds everyone. Its counts are those of the attack that shows the most, at one threshold for "
    "all groups. A group with under "
    f"{SMALLEST_GROUP} people on a side has no AUC, and may be exposed all the same."
)


def how_to_read(groups: Sequence[Group]) -> str:
    """What the counts in a table of these groups mean."""
    alarms = f"picked out at {percent(FLAGGING_RATE)} false alarms"
    if _are_masked(groups):
        return f"“Found” is how many members are {alarms}."
    return f"“3 of 100” means that 3 are {alarms}."


def on_withheld(rows: Iterable[Mapping[str, str]]) -> list[str]:
    """What “withheld” means in these rows of groups, for each way in which they use it."""
    cells = [cell for row in rows for cell in row.values()]
    said = {WHY_WITHHELD: any(map(withheld_number, cells)), _WHY_NO_COUNT: "withheld" in cells}
    return [sentence for sentence, applies in said.items() if applies]


def group_tables(result: Result) -> dict[str, Rows]:
    """The groups that stand out, and those of the columns that the user named, by title."""
    if not (found := result.groups):
        return {}
    asked = [row for row in found.rows if row.column in found.asked]
    title, worst = standing_out(result)
    if len(worst) > _MOST_STANDING_OUT:
        title += f" ({_MOST_STANDING_OUT} of {len(worst):,})"
    tables = {title: worst[:_MOST_STANDING_OUT], "The groups that you asked for": asked}
    counts = f", with how many are picked out at {percent(FLAGGING_RATE)} false alarms"
    return {
        title + (counts if _are_counted(rows) else ""): group_rows(rows)
        for title, rows in tables.items()
        if rows
    }


def standing_out(result: Result) -> tuple[str, list[Group]]:
    """The groups to draw attention to, the most exposed first, and what to call them."""
    rows = result.groups.rows if result.groups else []
    rows = sorted(rows, key=_lead, reverse=True)
    if Proof(result).of_records:
        title = "Groups that leak more than the rest"
        if _finds_everyone(result):
            title = "Nearly everyone is found. Groups that stand out under weaker attacks"
        return title, [row for row in rows if row.leaks_more]
    return "Groups that leak", [row for row in rows if row.leaks]


def _finds_everyone(result: Result) -> bool:
    """Whether an attack leaves no room for a group to stand out, so that only weaker ones can."""
    found = (one.tpr_at(FLAGGING_RATE) for one in result.working.values())
    return any(one and one.value >= _NEARLY_EVERYONE for one in found)


def group_rows(groups: Sequence[Group]) -> Rows:
    counted = _are_counted(groups)
    return [
        {
            "Group": row.group,
            **_counts(row, counted=counted),
            "AUC": "" if row.small else number_with(row.auc, row.auc_interval),
            "Finding": _finding(row),
        }
        for row in groups
    ]


def count_rows(groups: Sequence[Group]) -> Rows:
    """The same with the counts alone, for groups that have no other figure."""
    return [{"Group": row.group, **_counts(row, counted=True)} for row in groups]


def _counts(row: Group, *, counted: bool) -> dict[str, str]:
    sizes = {"Members": row.members, "Non-members": row.non_members}
    picked = row.picked[str(FLAGGING_RATE)] if counted else None
    if picked and not _are_masked([row]):
        return {
            "Members": f"{picked.members:,} of {row.members:,}",
            "Non-members": f"{picked.non_members:,} of {row.non_members:,}",
        }
    counts = sizes | ({"Found": picked.members} if picked else {})
    return {name: "withheld" if is_withheld(one) else f"{one:,}" for name, one in counts.items()}


def _are_masked(groups: Sequence[Group]) -> bool:
    return any(isinstance(row.members, Masked) for row in groups)


def small_groups_line(result: Result) -> str:
    """How many groups are too small to test. Names could change a decision only with no leak."""
    return on_small_groups(result, with_names=result.verdict.level != "leak")


def not_tested_lines(found: Groups) -> list[str]:
    """What the comparison of groups left out: a line for each reason."""
    if not found.is_complete:
        return [
            "An earlier release made this run. It tested at most 20 columns, and no text column "
            "of over 20 values. Run it again to test them all."
        ]
    by_reason: dict[str, list[str]] = {}
    for one in found.not_tested:
        by_reason.setdefault(one.reason, []).append(one.column)
    return [
        f"Not tested for groups: {some_names(columns)}. {reason}"
        for reason, columns in by_reason.items()
    ]


def unlisted_sentence(count: int) -> str:
    return f"Groups that were tested too, showed nothing, and are not listed: {count:,}."


def _are_counted(groups: Sequence[Group]) -> bool:
    return all(row.picked_at(FLAGGING_RATE) for row in groups)


def _finding(row: Group) -> str:
    if row.leaks:
        return "leaks more" if row.above_rest else "leaks"
    # Significant, and no leak: members and non-members differ even without the model.
    if row.p_value < 0.05 or _lead(row) > 0:
        return "inconclusive"
    return "too small to test" if row.small else "no evidence"


def _lead(row: Group) -> float:
    picked = row.picked_at(FLAGGING_RATE)
    return picked.at_least if picked else -1.0
