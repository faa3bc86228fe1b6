"""Each person's own risk, in aggregate. It names nobody: the run's arrays have each record's."""

from typing import Literal

from mia_engine.review.result.part import Count, Interval, Part, Share

# With fewer shadows, a record's own AUC is little but noise.
FEWEST_FOR_OWN_RISK = 8
# How many records count as "the worst".
WORST = 20


class Above(Part):
    """The share whose own AUC is above a level."""

    level: Share
    share: Share
    interval: Interval


class Spread(Part):
    """The own AUCs of `count` records, or people. `worst_auc` is the mean of the worst twenty, and
    `worst_width` the mean width of their intervals.
    """

    count: Count
    mean_auc: Share
    worst_auc: Share
    worst_width: Share
    above: list[Above]

    def at(self, level: float) -> Above | None:
        return next((one for one in self.above if one.level == level), None)


class FreshCheck(Part):
    """The worst twenty by half of the shadows: what it `claimed`, and the other `measured`."""

    claimed: Share
    measured: Share
    interval: Interval


class OwnRisk(Part):
    """`records` is None if the `shadows` were too few. `source` says whose recipe they follow.

    There are `people` where some have several rows, and each shadow had all of those or none.
    """

    shadows: Count
    source: Literal["own", "given", "guess"]
    records: Spread | None = None
    people: Spread | None = None
    check: FreshCheck | None = None
