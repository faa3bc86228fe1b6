"""How a LightGBM model says that it was trained: its loss, and how it sampled the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mia_engine.models.booster_formats import LightgbmText
from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.boosted import OneSide


@dataclass(frozen=True)
class StatedSettings:
    text: LightgbmText

    def setting(self, name: str, default: float) -> float:
        return float(self.text.parameters.get(name, default))

    @property
    def outputs(self) -> int:
        return int(self.text.head["num_tree_per_iteration"])

    @property
    def objective(self) -> str:
        return self.text.head.get("objective", "custom").split()[0]

    @property
    def slope(self) -> float:
        return float(self.text.head.get("objective", "").partition("sigmoid:")[2] or 1)

    @cached_property
    def loss(self) -> losses.Loss | str:
        """Its loss, or why its gradients cannot be replayed."""
        name, *options = self.text.head.get("objective", "custom").split()
        if self.text.parameters.get("boosting") == "dart":
            return "the trees that dart dropped in each round are not in the file"
        if any(tree.get("is_linear") == "1" for tree in self.text.trees):
            return "its leaves hold linear models"
        if self.setting("use_quantized_grad", 0):
            return "its gradients were rounded at random"
        known = {
            "binary": losses.logistic(self.slope),
            "multiclassova": losses.logistic(self.slope),
            "multiclass": losses.softmax(self.outputs / max(1, self.outputs - 1)),
            "cross_entropy": losses.logistic(classifies=False),
            "cross_entropy_lambda": losses.logistic(classifies=False),
            "regression": losses.squared(),
            "huber": losses.huber(self.setting("alpha", 0.9)),
            "fair": losses.fair(self.setting("fair_c", 1)),
            "poisson": losses.poisson(self.setting("poisson_max_delta_step", 0.7)),
            "gamma": losses.gamma(),
            "tweedie": losses.tweedie(self.setting("tweedie_variance_power", 1.5)),
        }
        if name == "custom":
            return "its objective is its owner's own"
        if name not in known:
            return "its leaves are medians or quantiles, and no sums"
        return losses.of_roots(known[name]) if "sqrt" in options else known[name]

    @property
    def row_share(self) -> float | tuple[float, ...]:
        if not self.setting("bagging_freq", 0) or self.one_side:
            return 1.0
        sides = self.setting("neg_bagging_fraction", 1), self.setting("pos_bagging_fraction", 1)
        if min(sides) < 1 and self.objective == "binary":
            return sides
        return self.setting("bagging_fraction", 1)

    @property
    def one_side(self) -> OneSide | None:
        if "goss" not in map(self.text.parameters.get, ("boosting", "data_sample_strategy")):
            return None
        rounds = int(np.float32(1) / self.setting("learning_rate", 0.1))
        return OneSide(rounds, self.setting("top_rate", 0.2), self.setting("other_rate", 0.1))
