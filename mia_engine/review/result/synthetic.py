"""What a result says of a synthetic table, and of how its shadows were made."""

from typing import Literal

from mia_engine.review.result.part import Count, Part, Share


class Match(Part):
    """How well some tables follow the user's: from 0, not at all, to 1, as its own twins would.

    They are by the user's `generate`, or by the built-in `generators` that were best of those
    `tried`. It is `good` if they can speak for the user's generator.
    """

    by: Literal["generate", "guess"]
    value: Share
    good: bool
    generators: list[str] = []
    tried: Count = 0


class Synthetic(Part):
    """The audited table, which has so many `rows` and `columns`.

    It is the one that was `given`, one that was made `here`, or a `stand-in` for the given one on
    a fresh split. `generator` names what made it, if we did. `match` is that of the stand-in's
    generator, or else of the shadows, once there are any. A table made here needs none.
    """

    rows: Count
    columns: Count
    source: Literal["given", "here", "stand-in"]
    generator: str = ""
    match: Match | None = None
    # The attacked columns that hold names, IDs or sentences. Every mend drops them.
    of_names: list[str] = []
