import json
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mia_engine import audit, audit_predictions, metrics
from mia_engine.runs.manager import Runs

SHADOWS = {"attacks": ["loss", "lira-online"], "settings": {"shadows.count": 4}}


def halves(x, y):
    return (x[:150], y[:150]), (x[150:], y[150:])


@pytest.fixture
def data():
    return halves(*make_classification(300, 6, flip_y=0.4, random_state=0))


@pytest.fixture
def tree(data):
    return DecisionTreeClassifier(random_state=0).fit(*data[0])


def statuses(result):
    return [one["status"] for one in result.to_dict()["attacks"].values()]


def test_an_estimator_is_unchanged_and_its_run_is_listed(tree, data, mia):
    before = pickle.dumps(tree)
    result = audit(tree, *data, **SHADOWS)
    assert pickle.dumps(tree) == before
    found, scores = result.to_dict(), result.scores()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert (found["verdict"]["level"], statuses(result)) == ("leak", ["ok", "ok"])
    auc = metrics.auc(scores["member"], scores["loss"])
    assert auc == pytest.approx(found["attacks"]["loss"]["auc"])
    assert [(one["run"], one["state"]) for one in mia("runs", "--json")] == [
        (found["run"], "finished")
    ]


def test_a_pipeline_on_dataframes(people):
    table = people(300)
    train, test = halves(table.drop(columns="risk"), table["risk"])
    columns = make_column_transformer(
        (SimpleImputer(), ["age", "loan"]), (OneHotEncoder(handle_unknown="ignore"), ["town"])
    )
    model = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(*train)
    result = audit(model, train, (test[0].iloc[:, ::-1], test[1]), **SHADOWS)
    assert statuses(result) == ["ok", "ok"]
    assert result.to_dict()["target"]["test_score"] == pytest.approx(model.score(*test))


def test_a_regressor():
    train, test = halves(*make_regression(300, 4, noise=20, random_state=0))
    found = audit(DecisionTreeRegressor().fit(*train), train, test, **SHADOWS).to_dict()
    assert (found["target"]["task"], found["verdict"]["level"]) == ("regression", "leak")


def trained_network(x, y):
    network = torch.nn.Sequential(torch.nn.Linear(6, 2), torch.nn.BatchNorm1d(2))
    x, y = torch.as_tensor(x, dtype=torch.float32), torch.as_tensor(y)
    optimiser = torch.optim.SGD(network.parameters(), lr=0.5)
    for _ in range(30):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(x), y).backward()
        optimiser.step()
    return network


def test_a_torch_module_with_its_training_function(data):
    model = trained_network(*data[0])
    before = {name: one.clone() for name, one in model.state_dict().items()}
    tensors = [(torch.tensor(x, dtype=torch.float32), torch.tensor(y)) for x, y in data]
    assert statuses(audit(model, *tensors, fit=trained_network, **SHADOWS)) == ["ok", "ok"]
    assert model.training
    assert all(torch.equal(one, before[name]) for name, one in model.state_dict().items())


def test_a_callable_has_guessed_shadows(tree, data):
    result = audit(lambda x: tree.predict_proba(x), *data, **SHADOWS)
    assert statuses(result) == ["ok", "ok"] and result.to_dict()["guess"]["match"] > 0.2
    assert result.to_dict()["target"]["train_score"] == 1


def test_predictions_repeat_and_need_not_be_saved(predictions, home):
    table = predictions(200, lift=1.5)
    before = table.copy()
    first, again = (audit_predictions(table, ["loss", "learned"], save=False) for _ in range(2))
    assert first.scores().equals(again.scores())
    assert table.equals(before)
    assert "leak" in repr(first)
    assert not home.exists()


def test_a_result_draws_in_a_notebook(predictions):
    page = audit_predictions(predictions(100), ["loss"])._repr_html_()
    assert "<svg" in page
    assert "<script" not in page


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model": "forest"}, "not a model"),
        ({"model": DecisionTreeClassifier()}, "fit"),
        ({"train": np.zeros((5, 6))}, "pair"),
        ({"test": (np.zeros((5, 6)), [1])}, "one label for each"),
        ({"test": (np.zeros((5, 2)), [1] * 5)}, "shapes"),
        ({"attacks": ["lira"]}, "lira-online"),
        ({"attacks": []}, "at least one attack"),
        ({"settings": {"shadows.number": 3}}, "shadows.count"),
        ({"settings": ["shadows.count=4"]}, "dictionary"),
        ({"settings": {"seed": 4}}, "argument of its own"),
        ({"test": ([[1, 2], [1]], [0, 1])}, "one shape"),
        (dict.fromkeys(("train", "test"), (pd.DataFrame([[1, 2]], [0], ["a", "a"]), [0])), "'a'"),
        ({"model": abs, "test": (np.zeros((5, 6)), [0.5, 1, 2, 3, np.inf])}, "too large"),
        ({"workers": 0}, "workers"),
        ({"fit": lambda x, y: None, "attacks": ["lira-online"]}, "returned nothing"),
    ],
)
def test_bad_input_is_a_value_error_and_leaves_nothing(tree, data, home, change, words):
    with pytest.raises(ValueError, match=words):
        audit(**{"model": tree, "train": data[0], "test": data[1], "attacks": ["loss"]} | change)
    assert not [*Runs().latest(), *home.glob("runs/*"), *home.glob("cache/*")]


def test_predictions_must_be_a_dataframe():
    with pytest.raises(ValueError, match="DataFrame"):
        audit_predictions("p.csv")


def test_numpy_arguments(tree, data):
    result = audit(tree, *data, np.array(["loss", "zero-one"]), np.int64(1), workers=np.int64(1))
    assert list(result.to_dict()["attacks"]) == ["loss", "zero-one"]


@pytest.mark.parametrize("name", ["ID", "Unnamed: 0", "index"])
def test_a_column_that_numbers_the_rows_changes_nothing(data, name):
    x = pd.DataFrame(np.vstack([data[0][0], data[1][0]]), columns=list("abcdef"))
    y = np.append(data[0][1], data[1][1])
    model = DecisionTreeClassifier(random_state=0).fit(x[:150], y[:150])
    clean, numbered = (
        audit(model, *halves(table, y), ["loss"]).to_dict()
        for table in (x, x.assign(**{name: range(300)}))
    )
    assert numbered["verdict"] == clean["verdict"]
    assert numbered["baselines"] == clean["baselines"]


def test_categories_keep_the_codes_of_training():
    train = pd.DataFrame({"size": pd.Categorical(["small", "big"] * 5, ["small", "big"])})
    test = pd.DataFrame({"size": pd.Categorical(["small", "big"] * 5, ["big", "tiny", "small"])})
    labels = [0, 1] * 5
    result = audit(lambda x: x["size"].cat.codes, (train, labels), (test, labels), ["loss"])
    assert result.to_dict()["target"]["test_score"] == 1


def test_tensors_of_half_precision(data):
    tensors = [(torch.tensor(x, dtype=torch.bfloat16), y) for x, y in data]
    assert statuses(audit(trained_network(*data[0]).bfloat16(), *tensors, ["loss"])) == ["ok"]


def test_a_function_gets_its_whole_table_of_ids_and_texts():
    table = pd.DataFrame({"id": range(10), "text": ["a very bad film", "a very good film"] * 5})
    pair = table, [0, 1] * 5
    result = audit(lambda x: x["text"].str.contains("good"), pair, pair, ["loss"])
    assert result.to_dict()["target"]["test_score"] == 1
