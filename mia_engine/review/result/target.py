"""What a result says of the audited model and its records."""

from typing import Literal

from mia_engine.core.task import SCORES, Score, TaskKind
from mia_engine.review.result.part import Count, Part


class Checkpoint(Part):
    """A Hugging Face model that was used. One from the hub has the `revision` of its commit."""

    name: str
    sha256: str
    revision: str = ""
    bytes: Count = 0


class OutputCheck(Part):
    """Our outputs agreed with the owner's own on this many records."""

    records: Count
    compared: Literal["probabilities", "confidences", "labels", "values"]
    largest_difference: float


class TargetFacts(Part):
    """The audited model and its records.

    The scores are accuracies, R² for a regressor, or perplexities for a generative model.
    """

    members: Count
    non_members: Count
    train_score: float | None
    test_score: float | None
    task: TaskKind
    trained_on: Count
    repeats_removed: Count
    # How many records the owner's model was trained on, if one like it was audited in its place.
    resplit_of: Count = 0
    description: str = ""
    # These two are for a model of the user's. A defence may change the `retrainable` settings.
    size: str = ""
    retrainable: dict[str, float] = {}
    stores_rows: bool = False
    # Whether a predictions file, or a defence, kept the scores from the attacks.
    labels_only: bool = False
    missing_guess: str = ""
    # These four are for a finished model of the user's.
    checked: bool | None = None
    check: OutputCheck | None = None
    assumed: list[str] = []
    misread: str = ""
    shadow_train_score: float | None = None
    shadow_test_score: float | None = None
    loss_curve: list[float] = []
    epsilon: float | None = None
    delta: float | None = None
    epsilon_note: str = ""
    checkpoints: list[Checkpoint] = []
    class_guess: str = ""
    shadow_note: str = ""
    prompt: str = ""
    options: list[str] = []
    empty_texts: Count = 0
    cut_texts: Count = 0
    # These three are for a generative model.
    unscored_texts: Count = 0
    chat_note: str = ""
    repeated_members: Count = 0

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
