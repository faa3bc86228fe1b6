"""What is learnt about a model in loading, preparing and training it."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt

Compared = Literal["probabilities", "confidences", "labels", "values", "losses"]


class Doubt(NamedTuple):
    """A reason to think that a model was misread, under a finding's code."""

    code: str
    explanation: str
    remedy: str


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class UsedCheckpoint(_Frozen, extra="allow"):
    """A Hugging Face model that was used. One from the hub has the `revision` of its commit."""

    name: str
    sha256: str
    revision: str = ""
    bytes: NonNegativeInt = 0


class OutputCheck(_Frozen, extra="allow", allow_inf_nan=False):
    """Our outputs agreed with the owner's own on this many records."""

    records: NonNegativeInt
    compared: Compared
    largest_difference: float


class ReportedFacts(_Frozen):
    """The facts that a result reports. One that was never given is left out of its JSON."""

    stores_rows: bool = False
    # Whether a predictions file, or a defence, kept the scores from the attacks.
    labels_only: bool = False
    # For a model of the user's. A defence may change the `retrainable` settings.
    description: str = ""
    size: str = ""
    retrainable: dict[str, float] = {}
    # The repairs that apply, and what is missing for the others.
    repairs: list[str] | None = None
    not_repairable: str = ""
    missing_guess: str = ""
    class_guess: str = ""
    shadow_note: str = ""
    # For a finished one: whether we read it as its owner does.
    checked: bool | None = None
    check: OutputCheck | None = None
    assumed: list[str] = []
    misread: str = ""
    # For a network that is trained here.
    loss_curve: list[float] = []
    epsilon: float | None = None
    delta: float | None = None
    epsilon_note: str = ""
    # For a language model.
    checkpoints: list[UsedCheckpoint] = []
    precision: str = ""
    head_labels: list[str] = []
    prompt: str = ""
    options: list[str] = []
    empty_texts: NonNegativeInt = 0
    cut_texts: NonNegativeInt = 0
    unscored_texts: NonNegativeInt = 0
    chat_note: str = ""


class Facts(ReportedFacts):
    """Those, and the ones that only the audit's later steps need. Join two with `|`."""

    # How long the training took, if it was done here.
    seconds: float | None = None
    doubts: list[Doubt] = []
    # A generative model's exposure of each group of canaries, and the epochs at which it was read.
    canaries: list[dict[str, Any]] = []
    epochs_read: list[int] = []

    def __or__(self, later: "Facts") -> Self:
        return self.model_copy(update={key: getattr(later, key) for key in later.model_fields_set})

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)

    def reported(self) -> dict[str, Any]:
        """The facts that were given, as the fields of a result's `target`."""
        return self.model_dump(include=set(ReportedFacts.model_fields), exclude_unset=True)
