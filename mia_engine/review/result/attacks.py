"""What one attack, or one blind baseline, found."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.metrics.summary import REPORTED_RATES
from mia_engine.review.result.drift import Adjusted
from mia_engine.review.result.part import Count, Interval, Part, Share
from mia_engine.review.result.subsets import Candidates, Experiment, PaperProtocol, SubsetGroup

TESTS = ("auc", *TOP_SHARES)


class Estimate(NamedTuple):
    """A figure and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high


class Significance(Part):
    """One test of whether some scores tell members from non-members."""

    value: Share
    interval: Interval
    p_value: Share


class _Tested(Part):
    p_value: Share
    tests: dict[str, Significance]

    @model_validator(mode="after")
    def _every_test(self) -> Self:
        if not set(TESTS) <= set(self.tests):
            raise ValueError("a test is missing")
        return self


class Baseline(_Tested):
    """A guess made without the model. Only results stored under the first rules have `left`."""

    fired: bool
    columns: list[str] = []
    left: dict[str, Share] = {}


class Decision(Part):
    """Whom a threshold accuses, when it was chosen on other records for `tolerated_fpr`."""

    tolerated_fpr: Share
    tpr: Share
    fpr: Share


class Theory(Part):
    """The advantage that theory predicts, and the errors that it is predicted from."""

    advantage: float
    sigma_train: float | None = None
    sigma_fresh: float | None = None


class Training(Part):
    """One of the models that an attack with a hand in the training compares."""

    train_score: float
    test_score: float
    loss_auc: Share
    key_advantage: float


class Sample(Part):
    members: Count
    non_members: Count

    @property
    def records(self) -> int:
        return self.members + self.non_members


class Others(Part):
    """How the other records' answers were used to predict each one's, if they were."""

    kernel: str = ""
    blocks: Count = 0
    # Why there is no kernel, or why a better one could not be tried.
    obstacle: str = ""


class Measured(_Tested):
    """An attack that gave scores. Its rates are keyed by the share of false alarms, as text."""

    status: Literal["ok"]
    auc: Share
    auc_interval: Interval
    advantage: Annotated[float, Field(ge=-1, le=1)]
    advantage_interval: Interval
    accuracy: Share
    accuracy_interval: Interval
    tpr_at_fpr: dict[str, Share | None]
    tpr_at_fpr_interval: dict[str, Interval | None]
    rta: dict[str, Share | None]
    rta_interval: dict[str, Interval | None]
    decision: Decision
    # The share of false alarms that is really reached, at the rates where a tie stops short.
    tie_stops_at: dict[str, Share] = {}
    # Each test's p-value if a column that seems to name people does so, where none was named.
    if_people: dict[str, Share] = {}
    # The records that it scored, where they are a random part of those audited.
    sample: Sample | None = None
    # An attack that reads each answer against those on the other records has this.
    others: Others | None = None
    # An attack that asks about altered records has these.
    queries: Count | None = None
    share_altered: Share | None = None
    # Only on a split that we did not draw.
    adjusted: Adjusted | None = None
    # An attack with a fixed rule has these. Its precision is None if it accused nobody.
    precision: Share | None = None
    recall: Share | None = None
    theory: Theory | None = None
    training: dict[str, Training] = {}
    # An attack that searches subsets has these.
    paper_protocol: PaperProtocol | None = None
    candidates: Candidates | None = None
    experiments: list[Experiment] = []
    groups: list[SubsetGroup] = []
    majority_vote_accuracy: Share | None = None

    @model_validator(mode="after")
    def _every_rate(self) -> Self:
        readings = (self.tpr_at_fpr, self.tpr_at_fpr_interval, self.rta, self.rta_interval)
        if any(set(one) != set(map(str, REPORTED_RATES)) for one in readings) or any(
            len({one[rate] is None for one in readings}) > 1 for rate in self.rta
        ):
            raise ValueError("a rate is missing")
        return self

    @property
    def used_the_others(self) -> bool:
        """Whether it predicted each answer from those on the other records."""
        return bool(self.others and self.others.kernel)

    def tpr_at(self, fpr: float) -> Estimate | None:
        """The share of members found at a reported rate, if there are enough records to tell."""
        return estimate(self.tpr_at_fpr[str(fpr)], self.tpr_at_fpr_interval[str(fpr)])

    def rta_at(self, fpr: float) -> Estimate | None:
        return estimate(self.rta[str(fpr)], self.rta_interval[str(fpr)])

    def weighted_tpr_at(self, fpr: float) -> Estimate | None:
        """As `tpr_at`, against non-members that are weighted to resemble the members."""
        if (found := self.adjusted) is None:
            return None
        return estimate(found.tpr_at_fpr.get(str(fpr)), found.tpr_at_fpr_interval.get(str(fpr)))


class NotRun(Part):
    """It is no `gap` in the audit if it had nothing to work on, or does not count."""

    status: Literal["skipped", "failed"]
    reason: str
    gap: bool = True


class Guesses(Part):
    """How often a sensitive column is guessed rightly, on each side."""

    members: Share
    non_members: Share
    advantage: float
    advantage_interval: Interval


class Attribute(Part):
    """Attribute inference. `adversaries` go by their numbers in Yeom et al."""

    column: str
    values: list[str]
    prior: list[Share]
    influence: float
    advantage: float
    advantage_interval: Interval
    predicted_advantage: float | None
    adversaries: dict[Literal["4", "6", "7"], Guesses]
    imputation: Guesses


def estimate(value: float | None, interval: tuple[float, float] | None) -> Estimate | None:
    return None if value is None or interval is None else Estimate(value, *interval)
