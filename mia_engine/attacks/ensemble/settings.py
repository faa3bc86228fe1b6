"""The `ensemble` section of a spec."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import model_validator

from mia_engine.attacks.ensemble.candidates import CLASSIFIERS, SCALERS
from mia_engine.core.settings import Settings, setting, some_of

_LABELS = ("label", "predicted")
FEATURES = (*_LABELS, "probability", "logit", "loss", "entropy", "perplexity")
SMALLEST_SUBSET = 4


class EnsembleSettings(Settings):
    subset_size: int = setting(
        50,
        "Members in each subset; it is paired with as many non-members.",
        stops=(10, 20, 30, 50, 100, 200, 500),
        low=SMALLEST_SUBSET,
        high=5000,
        main=True,
        depends_on="records",
    )
    subsets: int = setting(
        0,
        "The most pairs in an instance; 0 takes as many as the sample holds.",
        stops=(0, 2, 4, 6, 8, 10, 20, 40, 100),
        high=10_000,
        zero="all",
        depends_on="records",
    )
    runs: int = setting(5, "How many times each pair is halved and searched.", low=1, high=20)
    instances: int = setting(
        1,
        "How many times the whole is repeated on a new sample.",
        stops=(1, 2, 3, 5, 10, 20, 50),
        high=1000,
    )
    sample_size: int = setting(
        1000,
        "Members that each instance samples, with as many non-members.",
        stops=(100, 200, 400, 600, 1000, 2000, 5000),
        low=SMALLEST_SUBSET,
        high=100_000,
        depends_on="records",
    )
    subsets_by: Literal["random", "class", "column", "cluster"] = setting(
        "random",
        "What the records of a subset have in common.",
        label="Subsets follow",
        depends_on="columns",
    )
    column: str = setting(
        "",
        "The column that subsets follow. Numbers are cut into ranges.",
        form="column",
        when=("subsets_by", ["column"]),
    )
    groups: int = setting(
        4,
        "The most ranges, values or clusters that subsets follow.",
        low=2,
        high=20,
        depends_on="columns",
    )
    classifiers: Annotated[tuple[str, ...], some_of(CLASSIFIERS)] = setting(
        CLASSIFIERS, "The classifiers that each pair tries."
    )
    scalers: Annotated[tuple[str, ...], some_of(SCALERS)] = setting(
        SCALERS, "The scalers that each classifier is tried with."
    )
    features: Annotated[tuple[str, ...], some_of(FEATURES)] = setting(
        FEATURES,
        "What the classifiers see: the true and predicted labels, the true class's probability "
        "and scaled logit, the loss, the modified entropy, and a language model's perplexities.",
    )
    search_features: bool = setting(
        False, "Also try the features without the labels, and each signal alone."
    )
    select_by: Literal["auc", "accuracy", "tpr"] = setting(
        "auc", "What makes a pair's winner: AUC, accuracy, or TPR at 1% FPR."
    )
    aggregate: Literal["average", "best"] = setting(
        "average", "Whether an instance's figure is the average of its pairs, or the best."
    )
    mode: Literal["audit", "attack"] = setting(
        "audit",
        "An audit fits on records whose membership it knows. An attack fits on shadow models "
        "only, and decides by majority vote.",
    )
    experiments: Literal["many", "single-and-many", "all"] = setting(
        "many",
        "Besides the many small attacks, also run one large attack, or both for every class too, "
        "as in the paper's Table 2.",
    )
    floor_pairs: int = setting(
        20,
        "How many pairs with shuffled membership measure the noise floor.",
        stops=(4, 10, 20, 40, 100, 200),
        high=2000,
    )

    @model_validator(mode="before")
    @classmethod
    def _a_column_implies_following_it(cls, given: dict[str, object]) -> dict[str, object]:
        return {"subsets_by": "column"} | given if given.get("column") else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.subset_size > self.sample_size:
            raise ValueError(
                f"subset_size is {self.subset_size}, but the largest that a sample_size of "
                f"{self.sample_size} allows is {self.sample_size}."
            )
        if self.subsets_by == "column" and not self.column:
            raise ValueError("Name the column that subsets follow, in ensemble.column.")
        return self

    def feature_sets(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """All these features; and, in a search, the signals without the labels and each alone."""
        sets = [tuple(dict.fromkeys(names))]
        if self.search_features:
            signals = tuple(name for name in sets[0] if name not in _LABELS)
            sets += [signals, *((name,) for name in signals)]
        return [chosen for chosen in dict.fromkeys(sets) if chosen]
