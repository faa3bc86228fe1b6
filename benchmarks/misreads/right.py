"""Models that are read rightly: plain, weak, private, and students. No guard should mind them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from opacus import PrivacyEngine
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.misreads.trial import MEMBERS, TRAIN, Given, Kind, Rng, adult, made_up

Draw = Callable[..., tuple[pd.DataFrame, np.ndarray]]
_WITHOUT_A_FILE = ("estimator", "function", "outputs")
_OTHERS = slice(2 * MEMBERS, None)


def plain(title: str, model: Any, draw: Draw = adult, ways: tuple[str, ...] = ()) -> Kind:
    def make(_: str, rng: Rng) -> Given:
        x, y = draw(rng)
        return Given(clone(model).fit(x[TRAIN], y[TRAIN]), x, y)

    boosted = isinstance(model, XGBClassifier | XGBRegressor)
    return Kind(title, make, ways or (*_WITHOUT_A_FILE, *(("booster",) if boosted else ())))


def scaled(model: Any) -> Any:
    return make_pipeline(StandardScaler(), model)


def _rare(rng: Rng) -> tuple[pd.DataFrame, np.ndarray]:
    x, value = made_up(rng)
    return x, (value > 2) * 1


def _five_classes(rng: Rng) -> tuple[pd.DataFrame, np.ndarray]:
    x, value = made_up(rng)
    return x, np.digitize(value + rng.normal(size=len(x)), [-2.5, -0.3, 0.3, 2.5])


def _costs(rng: Rng) -> tuple[pd.DataFrame, np.ndarray]:
    x, value = made_up(rng)
    return x, np.exp(5 + value)


def _counts(rng: Rng) -> tuple[pd.DataFrame, np.ndarray]:
    x, value = made_up(rng)
    return x, rng.poisson(np.exp(value - 0.5)) * rng.lognormal(4, 0.5, len(x))


class _Private:
    """A network, or with no hidden units a linear model, trained by Opacus."""

    def __init__(self, epsilon: float, hidden: int, x: pd.DataFrame, y: np.ndarray) -> None:
        self.regresses, self.mean, self.spread = y.dtype.kind == "f", x.mean(), x.std()
        layers: list[torch.nn.Module] = [torch.nn.Linear(hidden or x.shape[1], 1)]
        if hidden:
            layers = [torch.nn.Linear(x.shape[1], hidden), torch.nn.ReLU(), *layers]
        rows = torch.utils.data.TensorDataset(self._rows(x), torch.tensor(y).float())
        self.network = torch.nn.Sequential(*layers)
        network, optimiser, batches = PrivacyEngine(accountant="rdp").make_private_with_epsilon(
            module=self.network,
            optimizer=torch.optim.SGD(self.network.parameters(), 0.5),
            data_loader=torch.utils.data.DataLoader(rows, 250),
            target_epsilon=epsilon,
            target_delta=1e-5,
            epochs=10,
            max_grad_norm=1,
        )
        loss = torch.nn.MSELoss() if self.regresses else torch.nn.BCEWithLogitsLoss()
        for _ in range(10):
            for inputs, labels in batches:
                optimiser.zero_grad()
                loss(network(inputs)[:, 0], labels).backward()
                optimiser.step()
        self.network.eval()

    def predict(self, x: pd.DataFrame) -> np.ndarray:
        with torch.no_grad():
            raw = self.network(self._rows(x)).double()
        return (raw[:, 0] if self.regresses else torch.cat([-raw, raw], 1).sigmoid()).numpy()

    def _rows(self, x: pd.DataFrame) -> torch.Tensor:
        return torch.tensor(((x - self.mean) / self.spread).to_numpy()).float()


def private(title: str, epsilon: float, hidden: int, draw: Draw = adult) -> Kind:
    def make(_: str, rng: Rng) -> Given:
        x, y = draw(rng)
        torch.manual_seed(int(rng.integers(2**31)))
        return Given(_Private(epsilon, hidden, x[TRAIN], y[TRAIN]), x, y)

    return Kind(title, make, ("function", "outputs"))


def student(title: str, model: Any, *, teachers: int = 1, made_up_rows: bool = False) -> Kind:
    """It learns its teachers' votes on other rows. Its `fit` repeats all of that."""

    def make(way: str, rng: Rng) -> Given:
        x, y = adult(rng, 4 * MEMBERS)
        public = x[_OTHERS].apply(rng.permutation) if made_up_rows else x[_OTHERS]

        def fit(rows: pd.DataFrame, labels: np.ndarray) -> Any:
            parts = np.array_split(np.arange(len(rows)), teachers)
            each = (XGBClassifier(n_estimators=20, n_jobs=1) for _ in parts)
            votes = sum(
                one.fit(rows.iloc[part], labels[part]).predict(public)
                for one, part in zip(each, parts, strict=True)
            )
            noise = np.random.default_rng(0).laplace(0, (teachers - 1) / 8, len(public))
            return clone(model).fit(public, (votes + noise > teachers / 2) * 1)

        own, labels = x[: 2 * MEMBERS], y[: 2 * MEMBERS]
        return Given(fit(x[TRAIN], y[TRAIN]), own, labels, fit=fit if way == "estimator" else None)

    boosted = isinstance(model, XGBClassifier)
    return Kind(title, make, (*_WITHOUT_A_FILE, *(("booster",) if boosted else ())))


def _without_fit(kind: Kind) -> Kind:
    def make(way: str, rng: Rng) -> Given:
        return replace(kind.make(way, rng), fit=None)

    return Kind(f"{kind.title}, with no `fit`", make, ("estimator",))


def _a_sample(_: str, rng: Rng) -> Given:
    x, y = adult(rng, 8 * MEMBERS)
    trained = np.r_[:MEMBERS, 2 * MEMBERS : 8 * MEMBERS]
    model = XGBClassifier(max_depth=4, n_jobs=1).fit(x.iloc[trained], y[trained])
    return Given(model, x[: 2 * MEMBERS], y[: 2 * MEMBERS])


def _declared(kind: Kind) -> Kind:
    """A function or a file of outputs cannot say for itself that it is a quantile's."""

    def make(way: str, rng: Rng) -> Given:
        given = kind.make(way, rng)
        return replace(given, settings={"target.quantile": way in _UNSAID})

    return Kind(kind.title, make, kind.ways)


_UNSAID = ("function", "outputs")
_SMALL = {"n_estimators": 10, "max_depth": 2, "n_jobs": 1}
KINDS = {
    "forest": plain("a forest", RandomForestClassifier(40, random_state=0)),
    "xgboost": plain("a default XGBoost", XGBClassifier(n_jobs=1)),
    "logistic": plain("logistic regression", scaled(LogisticRegression())),
    "penalised": plain("the same, with C = 10⁻⁵", scaled(LogisticRegression(C=1e-5))),
    "weighted": plain(
        "a rare class, weighted 500 times", LogisticRegression(class_weight={1: 500}), _rare
    ),
    "stump": plain("one split", DecisionTreeClassifier(max_depth=1)),
    "few-rounds": plain("ten small trees", XGBClassifier(learning_rate=0.05, **_SMALL)),
    "five-classes": plain(
        "the same, for five noisy classes", XGBClassifier(**_SMALL), _five_classes
    ),
    "bayes": plain("naive Bayes", GaussianNB()),
    "svm": plain("a linear SVM", scaled(LinearSVC()), ways=("estimator",)),
    "network": plain("a network, stopped early", scaled(MLPClassifier(16, max_iter=10))),
    "ridge": plain("ridge regression, α = 10⁶", Ridge(1e6), _costs),
    "poisson": plain("Poisson regression", PoissonRegressor(), _counts),
    "logs": plain(
        "ridge regression of logarithms, turned back",
        TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp),
        _costs,
    ),
    "median": plain(
        "the median of a label that is mostly 0",
        HistGradientBoostingRegressor(loss="absolute_error", max_iter=30, max_depth=3),
        _counts,
    ),
    "quantile": _declared(
        plain(
            "the 90th percentile",
            XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.9, **_SMALL),
            _costs,
        )
    ),
    "sample": Kind("a seventh of the members given", _a_sample, ("booster", "function", "outputs")),
    "dp-1": private("DP-SGD, linear, ε = 1", 1, 0),
    "dp-network": private("DP-SGD, a network, ε = 1", 1, 32),
    "dp-8": private("DP-SGD, a network, ε = 8", 8, 32),
    "dp-regression": private("DP-SGD, a regression network, ε = 1", 1, 32, made_up),
    "student": student("a student", XGBClassifier(n_estimators=50, n_jobs=1)),
    "student-made-up": student(
        "a student of made-up rows", XGBClassifier(n_estimators=50, n_jobs=1), made_up_rows=True
    ),
    "pate": student(
        "a forest taught by ten noisy votes",
        RandomForestClassifier(40, random_state=0),
        teachers=10,
    ),
}
KINDS["no-fit"] = _without_fit(KINDS["pate"])
