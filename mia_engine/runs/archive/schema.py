"""The form of the JSON in an archive, as far as every page leans on it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.metrics.summary import REPORTED_RATES

Share = Annotated[float, Field(ge=-1e-6, le=1 + 1e-6)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Interval = Annotated[list[Annotated[float, Field(ge=-2, le=2)]], Field(min_length=2, max_length=2)]
Text = Annotated[str, Field(max_length=20_000)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True)


class Manifest(_Part):
    format: Annotated[int, Field(ge=1)]
    created: Annotated[float, Field(ge=0, le=2**33)]
    seconds: Annotated[float, Field(ge=0, le=2**33)]


class _Test(_Part):
    value: Share
    interval: Interval
    p_value: Share


class _Tested(_Part):
    p_value: Share
    tests: dict[str, _Test]

    @model_validator(mode="after")
    def _every_test(self) -> Self:
        if set(self.tests) != {"auc", *TOP_SHARES}:
            raise ValueError("a test is missing")
        return self


class _Baseline(_Tested):
    fired: bool
    columns: list[Text] = []
    left: dict[str, Share] = {}


class _Decision(_Part):
    tolerated_fpr: Share
    tpr: Share
    fpr: Share


class _Worked(_Tested):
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
    decision: _Decision

    @model_validator(mode="after")
    def _every_rate(self) -> Self:
        readings = (self.tpr_at_fpr, self.tpr_at_fpr_interval, self.rta, self.rta_interval)
        if any(set(one) != set(map(str, REPORTED_RATES)) for one in readings) or any(
            len({one[rate] is None for one in readings}) > 1 for rate in self.rta
        ):
            raise ValueError("a rate is missing")
        return self


class _NotRun(_Part):
    status: Literal["skipped", "failed"]
    reason: Text


class _Target(_Part):
    members: Count
    non_members: Count
    trained_on: Count
    repeats_removed: Count
    task: Literal["classification", "regression"]
    train_score: float | None
    test_score: float | None
    shadow_train_score: float | None = None
    shadow_test_score: float | None = None
    epsilon: float | None = None
    delta: float | None = None
    epsilon_note: Text = ""
    description: Text = ""
    prompt: Text = ""
    loss_curve: list[Any] = []


class _Verdict(_Part):
    level: Literal["leak", "no-evidence", "inconclusive"]
    summary: Text
    p_value: Share | None
    attack: str | None


class _Warning(_Part):
    code: Text
    message: Text
    remedy: Text
    share: Share = 0.0


class _Group(_Part):
    column: Text
    group: Text
    members: Count
    non_members: Count
    small: bool
    flagged: bool
    above_rest: bool
    auc: Share = 0.5
    auc_interval: Interval = [0.0, 1.0]
    p_value: Share = 1.0

    @model_validator(mode="after")
    def _measured(self) -> Self:
        if not self.small and not {"auc", "auc_interval", "p_value"} <= self.model_fields_set:
            raise ValueError("a figure is missing")
        return self


class _Groups(_Part):
    attack: str
    rows: list[_Group]


class _Epsilon(_Part):
    lower_bound: float
    delta: float
    claimed: float | None


class _Shadows(_Part):
    model_config = ConfigDict(extra="forbid")
    trained: Count
    reused: Count


class Result(_Part):
    format: Annotated[int, Field(ge=1)]
    run: Annotated[str, Field(pattern=r"^[0-9]{8}-[0-9a-f]{8}$")]
    target: _Target
    shadows: _Shadows
    verdict: _Verdict
    warnings: Annotated[list[_Warning], Field(max_length=50)]
    attacks: dict[str, Annotated[_Worked | _NotRun, Field(discriminator="status")]]
    checksums: dict[Text, Text]
    versions: dict[Text, Text]
    baselines: dict[Literal["records", "difficulty"], _Baseline] = {}
    groups: _Groups = _Groups(attack="", rows=[])
    epsilon: _Epsilon = _Epsilon(lower_bound=0.0, delta=0.0, claimed=None)
