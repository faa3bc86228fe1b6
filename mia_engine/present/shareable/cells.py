"""Which cells of a table may be shown, so that subtraction gives no small one away."""

from collections.abc import Sequence
from typing import NamedTuple


class Cell(NamedTuple):
    """So many `rows`, which are of enough people if they reach `needed`."""

    rows: int
    needed: int

    @property
    def is_large(self) -> bool:
        return self.rows >= self.needed


def shown(lines: Sequence[Sequence[Cell]], rest: Sequence[int], needed: int) -> list[bool]:
    """Which `lines` of a table may be shown, if the total of each of its columns is known.

    A line with a small cell is withheld. So are further lines, the smallest first, until what the
    others leave of each total is large: it has a large cell, or `needed` rows. `rest` is the part
    of each total that is in no line.
    """
    allowed = [all(cell.is_large for cell in line) for line in lines]
    for at, unlisted in enumerate(rest):
        withheld = [line[at] for line, is_shown in zip(lines, allowed, strict=True) if not is_shown]
        left = unlisted + sum(cell.rows for cell in withheld)
        is_large = left >= needed or any(cell.is_large for cell in withheld)
        if (withheld or unlisted) and not is_large and any(allowed):
            # All of a shown line's cells are large, so one more line mends every column.
            others = (place for place, is_shown in enumerate(allowed) if is_shown)
            allowed[min(others, key=lambda place: lines[place][at].rows)] = False
    return allowed
