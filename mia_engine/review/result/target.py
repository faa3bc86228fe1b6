"""What a result says of the audited model and its records."""

from mia_engine.core.task import SCORES, Score, TaskKind
from mia_engine.models.facts import ReportedFacts
from mia_engine.review.result.part import Count, Part


class _OnRecords(Part):
    """The records, and how the model and its shadows score on them."""

    members: Count
    non_members: Count
    train_score: float | None
    test_score: float | None
    task: TaskKind
    trained_on: Count
    repeats_removed: Count
    # How many records the owner's model was trained on, if one like it was audited in its place.
    resplit_of: Count = 0
    # How many of a generative model's training texts are further copies of another.
    repeated_members: Count = 0
    # Whether a finished model's loss is surely lower on its members.
    fits_members_better: bool | None = None
    # The model's figure by each measure, on the records that it never saw.
    usefulness: dict[str, float] = {}
    # Only for shadows that were not guessed.
    shadow_train_score: float | None = None
    shadow_test_score: float | None = None


class TargetFacts(ReportedFacts, _OnRecords):
    """The audited model and its records."""

    @property
    def records(self) -> int:
        return self.members + self.non_members

    @property
    def generates(self) -> bool:
        return self.task == "generation"

    @property
    def score(self) -> Score:
        """What `train_score` and `test_score` measure."""
        return SCORES[self.task]
