import numpy as np
import pytest

from mia_engine.data.encoded import Encoded, Preprocessor
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.colluding import marks
from mia_engine.signals.measures import labelled_signals
from tests.conftest import task

TABULAR = [one for one in MODELS.values() if not (one.needs_text or one.needs_images)]
CASES = [(one.name, 4) for one in TABULAR if one.classifies]
CASES += [(one.name, 0) for one in TABULAR if one.regresses]


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_a_model_learns_from_its_training_rows_alone(name, classes):
    rng, recipe = np.random.default_rng(0), MODELS[name]
    values = np.c_[rng.normal(size=(300, 2)), rng.integers(3, size=300)]
    # Class 1 never occurs, so the model's columns must be matched to the classes.
    labels = (
        np.array([0, 2, 3])[np.digitize(values[:, 0], [-0.5, 0.5])] if classes else values[:, 0]
    )
    values[::9, 1] = np.nan
    inputs = Encoded(values, np.array([False, False, True]))
    spoilt = Encoded(np.r_[values[:200], 50 + values[200:]], inputs.categorical)
    job = Job(np.arange(200), labels[:200], task(classes), 0)
    first, second = (
        labelled_signals(recipe.train(recipe.settings(), one, [job])[0].predict(inputs), labels)
        for one in (inputs, spoilt)
    )
    assert first.score(np.arange(300) >= 200) > 0.75
    assert np.isfinite(first.phi).all() and (first.phi == second.phi).all()


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("limits", [{}, {"max_depth": 3}, {"min_samples_leaf": 4}])
def test_the_quick_forest_answers_as_the_one_with_a_file(classes, limits):
    rng, recipe = np.random.default_rng(0), MODELS["random-forest"]
    values = np.c_[rng.normal(size=(300, 8)).round(1), rng.integers(3, size=300)]
    values[::9, 1] = np.nan
    inputs = Encoded(values, np.arange(9) == 8)
    labels = rng.integers(classes, size=201) if classes else rng.normal(size=201)
    job, settings = (
        Job(np.arange(201), labels, task(classes), 3),
        recipe.settings(trees=7, **limits),
    )
    quick, plain = (
        train(settings, inputs, [job])[0].predict(inputs).array
        for train in (recipe.train_to_ask, recipe.train)
    )
    np.testing.assert_array_equal(quick, plain)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("chosen", [{}, {"c": 10, "gamma": 10}])
def test_the_quick_svm_answers_as_the_one_with_a_file(classes, chosen, monkeypatch):
    monkeypatch.setattr("mia_engine.models.recipes.kernel_svm._CELLS_AT_ONCE", 9000)
    rng, recipe = np.random.default_rng(0), MODELS["svm"]
    values = rng.normal(size=(300, 30))
    values[250:] = values[7]
    inputs = Encoded(values, np.zeros(30, dtype=bool))
    job = Job(np.arange(201), rng.integers(classes, size=201), task(classes), 3)
    quick, plain = (
        train(recipe.settings(**chosen), inputs, [job])[0].predict(inputs).array
        for train in (recipe.train_to_ask, recipe.train)
    )
    np.testing.assert_allclose(quick, plain, atol=1e-6)
    assert (quick[250:] == quick[7]).all()


def test_preprocessing_fills_scales_and_ignores_new_categories():
    coded = np.array([False, False, True])
    fitted = Preprocessor.fit(Encoded(np.array([[1, np.nan, 0], [3, np.nan, 1]]), coded))
    new = Encoded(np.array([[np.nan, np.nan, 1], [4, 0, 7]]), coded)
    assert fitted.transform(new).tolist() == [[0, 0, 0, 1], [2, 0, 0, 0]]


def test_marks_depend_on_the_record_and_the_secret_alone():
    inputs = Encoded(np.random.default_rng(0).random((5, 3)), np.zeros(3, dtype=bool))

    def last(rows, secret):
        settings = MODELS["mlp"].settings(secret=secret)
        return marks(inputs, np.array(rows), np.zeros(len(rows)), 2, settings)[0].values[-3:]

    assert (last([0, 4], 1) == last([4], 1)).all()
    assert (last([4], 1) != last([4], 2)).all()
