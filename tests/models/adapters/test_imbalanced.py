"""imbalanced-learn's samplers act only in training, and shadows repeat them."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from imblearn.combine import SMOTETomek
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from imblearn.utils.testing import all_estimators
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from mia_engine.core.errors import InputError
from mia_engine.models.adapters import skops_file
from mia_engine.models.adapters.adapter import AdaptedModel
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.trusted import TRUSTED
from tests.models.adapters.asking import TRAINED, from_file, live, refitted

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(RNG.normal(size=(400, 2)), columns=["age", "dose"])
ROWS["ward"] = pd.Series(RNG.choice([" east", " west"], 400), dtype=object)
LABELS = (ROWS.age + 2 * RNG.normal(size=400) > 2.7).astype(int).to_numpy()


def encoder():
    hot = OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((hot, ["ward"]), remainder=StandardScaler())


def saved(model, folder):
    skops.io.dump(model.fit(ROWS[:TRAINED], LABELS[:TRAINED]), folder / "model.skops")
    return folder / "model.skops"


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SMOTENC(["ward"], random_state=0), encoder(), LogisticRegression()),
        make_pipeline(
            encoder(), SMOTETomek(random_state=0), XGBClassifier(n_estimators=9, max_depth=1)
        ),
        GridSearchCV(
            make_pipeline(encoder(), SMOTE(random_state=0), LogisticRegression()),
            {"smote__k_neighbors": [3]},
            cv=2,
        ),
        make_pipeline(encoder(), BalancedRandomForestClassifier(4, max_depth=1, random_state=0)),
        make_pipeline(
            encoder(),
            BalancedBaggingClassifier(DecisionTreeClassifier(max_depth=1), 3, random_state=0),
        ),
    ],
)
def test_a_file_and_the_object_answer_as_it_does_and_shadows_sample_too(model, tmp_path):
    path = saved(model, tmp_path)
    for asked in (from_file(path, ROWS, LABELS), live(model, ROWS, LABELS)):
        assert asked.answers == pytest.approx(model.predict_proba(ROWS), abs=1e-6)
        assert asked.adapter.training.digest
        assert refitted(asked)[:, 1].mean() > 0.3 > 2 * LABELS.mean()
        if trees := AdaptedModel(asked.adapter, asked.records.task).trees():
            assert len(trees.leaves(asked.records.inputs)) == len(ROWS)


@pytest.mark.parametrize(
    "sampler",
    [
        RandomUnderSampler(sampling_strategy=dict.fromkeys((0, 1), LABELS[:TRAINED].sum())),
        SMOTE(sampling_strategy=dict.fromkeys((0, 1), TRAINED - LABELS[:TRAINED].sum())),
    ],
)
def test_a_count_for_each_class_suits_a_shadow_with_other_records(sampler):
    model = make_pipeline(encoder(), sampler, LogisticRegression())
    training = wrap_model(model.fit(ROWS[:TRAINED], LABELS[:TRAINED])).training
    # Fewer of the rare class than it is cut down to, and more of the other than it is filled up to.
    rows = np.argsort(LABELS, kind="stable")[:-20]
    assert training.fit(ROWS.iloc[rows], LABELS[rows], 0).predict_proba(ROWS)[:, 1].mean() > 0.3


def test_an_encoder_behind_a_sampler_may_not_know_every_member():
    model = make_pipeline(RandomUnderSampler(), encoder(), LogisticRegression())
    asked = live(model.fit(ROWS[:TRAINED], LABELS[:TRAINED]), ROWS, LABELS)
    assert asked.adapter.unknown(asked.adapter.features, asked.records.inputs)["ward"].pruned


def test_every_sampler_and_ensemble_is_trusted():
    kinds = [
        one for _, one in all_estimators() if not one.__module__.startswith("imblearn.metrics")
    ]
    assert {f"{one.__module__}.{one.__name__}" for one in kinds} <= set(TRUSTED)


def test_without_the_library_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    path = saved(make_pipeline(encoder(), SMOTE(), LogisticRegression()), tmp_path)
    monkeypatch.setattr(skops_file, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"model\.skops.*pip install imbalanced-learn"):
        from_file(path, ROWS, LABELS)
