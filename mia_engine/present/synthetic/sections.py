"""All that is told of a synthetic table beside its attacks, in one order wherever it is read."""

from dataclasses import dataclass

from mia_engine.present.synthetic import carriers, copies, making, risks, usefulness
from mia_engine.present.tables import Rows
from mia_engine.review.result import Result


@dataclass(frozen=True)
class Section:
    """Its `text` is the finding, and the `caption` says how to read the `rows`, if it has any."""

    title: str
    text: str
    rows: Rows
    caption: str


def sections(result: Result) -> list[Section]:
    """Those that this result has. A model's has none."""
    each = [
        Section(one.TITLE, " ".join(one.sentences(result)), one.rows(result), one.caption(result))
        for one in (risks, copies, carriers, usefulness)
    ]
    each.append(Section(making.TITLE, " ".join(making.sentences(result)), [], ""))
    return [one for one in each if one.text]
