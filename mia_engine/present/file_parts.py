"""The parts of the model's file, and what each holds. Only `value_rows` quotes records."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from mia_engine.present.tables import Rows
from mia_engine.review.notes import listed
from mia_engine.review.result.file import FileRead, PartRead

TITLE = "Its parts"
FEW_PARTS = 12
_MASK = "••••••"
_MOST_VALUES = 12
_MOST_NAMED = 8


def _parts_in_order(file: FileRead) -> list[PartRead]:
    """The unread first, and then those that single out the most members."""
    return sorted(file.parts, key=lambda one: (one.read, -one.members_named))


def _on_part(part: PartRead) -> str:
    """What a part holds, how many members that singles out, and why it was not read."""
    named = ""
    if part.members_named:
        named = f"Members with a value here that no other record has: {part.members_named:,}."
    return " ".join(filter(None, (part.holds, named, part.why)))


def part_rows(file: FileRead, most: int | None = None) -> Rows:
    """A row for every unread part. Of the others, those beyond the `most` share one."""
    parts = _parts_in_order(file)
    shown = len(parts) if most is None else max(most, len(file.unread))
    rows = [(one.name, "Yes" if one.read else "No", _on_part(one)) for one in parts[:shown]]
    if rest := len(parts[shown:]):
        rows.append((f"{rest:,} more", "Yes", "The dashboard lists them all, as does the JSON."))
    return [dict(zip(("Part", "Read", "What it holds"), row, strict=True)) for row in rows]


def value_rows(stored: Mapping[str, Sequence[Mapping[str, Any]]], *, reveal: bool) -> Rows:
    """Each part's lists of values, from the run's folder, for its owner's screen alone."""

    def cell(held: Mapping[str, Any]) -> str:
        pairs = zip_longest(held["values"], held["outcomes"])
        each = [f"{value} → {outcome}" if outcome else value for value, outcome in pairs]
        more = held["total"] - len(each := each[:_MOST_VALUES])
        return "; ".join(each) + (f"; and {more:,} more" if more > 0 else "")

    return [
        {
            "Part": part,
            "What": held["what"],
            "How many": f"{held['total']:,}",
            "The rarest, with any outcome": cell(held) if reveal else _MASK,
        }
        for part, lists in stored.items()
        for held in lists
    ]


def on_unread(file: FileRead | None) -> str:
    """Name the parts that were not read, if there are any."""
    if not file or not (names := [one.name for one in file.unread]):
        return ""
    named = listed(names, len(names), _MOST_NAMED)
    return f"{named} {'was' if len(names) == 1 else 'were'} not read, and may give away more."
