"""The sections of a spec that ask for more than scores."""

from typing import Literal

from pydantic import field_validator

from mia_engine.core.settings import Settings, setting
from mia_engine.data.settings import Columns
from mia_engine.metrics.summary import REPORTED_RATES

# The levels of own AUC for which a result has the share of people above.
OWN_AUC_LEVELS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.99)


class DecisionSettings(Settings):
    fpr: float = setting(
        0.01,
        "The share of non-members that the attacker will accept accusing wrongly.",
        stops=(0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2),
        low=0,
        high=0.5,
        label="Tolerated FPR",
        form="share",
    )


class TargetSettings(Settings):
    file: str = setting("", "Your model: skops, LightGBM, CatBoost, XGBoost, ONNX or MLflow.")
    trust_code: bool = setting(False, "Set by --trust-code alone: load a file that can run code.")
    missing: str = setting(
        "",
        "The number that your model was trained to take for an empty cell: 0 for XGBoost fitted on "
        "a sparse matrix, or nan for none. If it is not given, an XGBoost model's is guessed.",
    )
    offset: Columns = setting(
        (),
        "The column of your model's offset (base_margin, init_score or baseline), or of an "
        "exposure such as months. It is used in the way that fits the members, and the result "
        "says which. log(COLUMN) marks an exposure, and days/365 gives one in other units.",
        depends_on="columns",
    )
    all_rounds: bool = setting(
        False, "Audit every round of an XGBoost booster that stopped early, and not its best."
    )
    quantile: bool = setting(
        False,
        "Whether your regressor predicts a quantile, and so is meant to be too high or too low.",
        depends_on="columns",
    )
    check: str = setting(
        "",
        "A file of your model's own outputs for some of the records, with their `id` or `row`. The "
        "audit stops unless ours are the same.",
    )
    check_within: float = setting(
        1e-4,
        "How far our outputs may be from those: in probability, or as a share of a typical value.",
        low=0,
        high=0.05,
    )
    batch_size: int = setting(
        0,
        "The most records that a function from Python is given at once; 0 is up to 1,024.",
        low=0,
        high=1_000_000,
    )

    @field_validator("missing")
    @classmethod
    def _a_number(cls, missing: str) -> str:
        try:
            float(missing.strip() or 0)
        except ValueError:
            raise ValueError("it must be a number, or nan") from None
        return missing.strip()

    @property
    def missing_value(self) -> float | None:
        return float(self.missing) if self.missing else None


class ToleranceSettings(Settings):
    """The reviewer's own policy. There is no legal pass mark."""

    tpr: float = setting(
        0.0,
        "The largest share of members that you will tolerate being found; 0 sets no tolerance.",
        stops=(0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5),
        high=1,
        zero="none set",
        label="Members found, at most",
        form="share",
    )
    fpr: float = setting(
        0.01,
        "The rate of false alarms at which that is judged.",
        stops=REPORTED_RATES,
        label="At this rate of false alarms",
        form="share",
    )
    attacker: Literal["any", "answers", "recipe"] = setting(
        "any",
        "The strongest attacker that the tolerance must hold against. Unless the audit has played "
        "that attacker, the answer is undecided. For example, shadow models by a good guess play "
        "one with shadow models (any), but not one who knows the recipe (recipe). Against one with "
        "none (answers), their attacks do not count.",
        label="Against this attacker",
    )
    own_share: float = setting(
        0.0,
        "The largest share of people whose own AUC may be above tolerance.own_auc; 0 sets no "
        "bound.",
        stops=(0, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5),
        high=1,
        zero="none set",
        label="People at high risk, at most",
        form="share",
    )
    own_auc: float = setting(
        0.9,
        "The own AUC above which a person counts toward that share.",
        stops=OWN_AUC_LEVELS,
        label="High risk is an own AUC above",
    )

    @property
    def is_set(self) -> bool:
        """Whether it bounds anything: the members found, or the people at high risk."""
        return bool(self.tpr or self.own_share)

    @field_validator("own_auc")
    @classmethod
    def _a_level(cls, level: float) -> float:
        if level not in OWN_AUC_LEVELS:
            raise ValueError(f"it must be one of {', '.join(map(str, OWN_AUC_LEVELS))}")
        return level

    @field_validator("fpr")
    @classmethod
    def _reported(cls, fpr: float) -> float:
        if fpr not in REPORTED_RATES:
            raise ValueError(f"it must be one of {', '.join(map(str, REPORTED_RATES))}")
        return fpr


class GroupSettings(Settings):
    columns: Columns = setting(
        (),
        "Columns whose groups matter most, with commas. Every column is tested, but these get "
        "more of the tests' power, and are always shown.",
        label="Protected columns",
        depends_on="columns",
    )


class StudySettings(Settings):
    indicators: bool = setting(
        False,
        "Try every indicator that suits each likelihood-ratio attack, as in Ali et al.'s Table I.",
        label="Compare indicators",
    )
    transfer_models: int = setting(
        0,
        "Train this many new models on the same members, and attack each with what was prepared "
        "for the target.",
        low=0,
        high=20,
        label="Transfer to new models",
    )
    transfer_l2: float = setting(
        0.0,
        "The new networks' L2 penalty; 0 keeps the target's.",
        stops=(0, 1e-4, 1e-3, 1e-2, 1e-1),
        zero="the target's",
        label="Their L2 penalty",
    )
    transfer_epsilon: float = setting(
        0.0,
        "Train the new networks with DP-SGD at this ε; 0 trains them as the target was.",
        stops=(0, 0.5, 1, 1.56, 2, 4, 8),
        high=100,
        zero="off",
        label="Their DP ε",
    )
    sweep: str = setting(
        "",
        "A setting of the model, such as l2, max_depth or width, to vary over repeated 75/25 "
        "splits, as Yeom et al. do.",
    )
    values: str = setting("", "Its values, with commas; empty takes some of its slider's stops.")
    splits: int = setting(
        10, "How many splits each value gets.", stops=(2, 3, 5, 10, 20, 50, 100), high=1000
    )
    leave_one_out: bool = setting(
        False,
        "For a regressor, take σ_D from leave-one-out, as the paper does, not from the test part.",
    )
