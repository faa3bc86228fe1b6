"""The parts of ONNX files, as the libraries' own converters write them."""

from dataclasses import replace
from types import SimpleNamespace

import catboost
import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import xgboost
from onnx import TensorProto, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, neighbors, preprocessing, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from mia_engine.attacks.equations.omitted import omitted_settings
from mia_engine.attacks.equations.parts import Solved
from mia_engine.attacks.equations.prior import Prior
from mia_engine.data.inputs import Table
from mia_engine.models.adapters.onnx_model import from_onnx
from mia_engine.models.file.onnx.ensembles import ensemble_of
from mia_engine.models.file.sums import Candidates, UnreadError
from tests.models.file.replaying import assert_holds, table

pytestmark = pytest.mark.filterwarnings("ignore")

XGBOOST = {"n_estimators": 4, "n_jobs": 1}
LIGHTGBM = XGBOOST | {"verbose": -1, "min_child_samples": 10}
MEMBER = table()[2]


def exported(model, classes=2, rows=None, fit=None, **options):
    numbers, labels, _ = table(classes=classes)
    rows = numbers.to_numpy("float32") if rows is None else rows
    model.fit(rows[MEMBER], labels[MEMBER], **fit or {})
    library = type(model).__module__.partition(".")[0]
    if library == "sklearn":
        return opened(to_onnx(model, rows[:1]), rows, labels)
    convert = getattr(onnxmltools, f"convert_{library}")
    types = [("rows", FloatTensorType([None, rows.shape[1]]))]
    return opened(convert(model, initial_types=types, **options), rows, labels)


def opened(graph, rows, labels):
    adapter = from_onnx(graph.SerializeToString())
    frame, text = (rows, None) if rows.ndim == 2 else ({"text": rows}, "text")
    candidates = Candidates(Table(pd.DataFrame(frame), True, text), labels)
    listed = adapter.parts_on_inputs(adapter.features)
    parts = {one.name: one for one in listed}
    return SimpleNamespace(
        graph=graph,
        parts=parts,
        unread={one.name: one.unread for one in listed if one.unread},
        fed=lambda name: parts[name].feed(candidates),
        replay=lambda name: parts[name].sums(parts[name].feed(candidates)),
        places=lambda name: parts[name].held[0].match(parts[name].feed(candidates)),
    )


def by_hand(nodes, classes=0, **weights):
    rows, labels, _ = table(classes=classes)
    given = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, 5])
    answer = helper.make_tensor_value_info("answer", TensorProto.FLOAT, None)
    stored = [numpy_helper.from_array(one, name) for name, one in weights.items()]
    sets = [helper.make_opsetid("", 20), helper.make_opsetid("ai.onnx.ml", 5)]
    graph = helper.make_graph(nodes, "by hand", [given], [answer], stored)
    model = helper.make_model(graph, opset_imports=sets, ir_version=10)
    return opened(model, rows.to_numpy("float32"), labels)


@pytest.mark.parametrize(
    ("model", "classes", "choice"),
    [
        (xgboost.XGBClassifier(**XGBOOST), 2, {}),
        (xgboost.XGBClassifier(**XGBOOST, scale_pos_weight=3), 2, {}),
        (xgboost.XGBClassifier(**XGBOOST, learning_rate=0.07), 3, {"rate": 0.07}),
        (xgboost.XGBRegressor(**XGBOOST, objective="count:poisson"), 0, {}),
        (lightgbm.LGBMClassifier(**LIGHTGBM), 3, {}),
        (lightgbm.LGBMRegressor(**LIGHTGBM), 0, {}),
        (ensemble.GradientBoostingClassifier(n_estimators=4, random_state=0), 3, {}),
        (ensemble.HistGradientBoostingRegressor(max_iter=4), 0, {}),
    ],
)
def test_boosted_leaves_are_the_members_sums(model, classes, choice):
    file = exported(model, classes)
    assert not file.unread
    assert_holds(file.replay(next(iter(file.parts))), MEMBER, ["value"], **choice)


def test_a_tuned_rate_is_found_without_membership():
    model = ensemble.GradientBoostingClassifier(
        n_estimators=8, learning_rate=0.0731, random_state=0
    )
    file = exported(model)
    choice = omitted_settings(file.replay("scikit-learn trees"), Prior(0.5))
    assert choice["rate"] == pytest.approx(0.0731, rel=0.01)


@pytest.mark.parametrize("rate", [0.3, 0.05])
def test_row_sampling_and_its_rate_are_found_from_values_alone(rate):
    model = xgboost.XGBRegressor(n_estimators=12, n_jobs=1, subsample=0.8, learning_rate=rate)
    choice = omitted_settings(exported(model, 0).replay("XGBoost trees"), Prior(0.5))
    assert (choice["row_share"], choice["rate"], choice["l2"]) == (0.8, rate, 1)


def test_noise_that_passes_for_row_sampling_is_never_taken_for_a_full_reading():
    for more, read in (({}, True), ({"subsample": 0.8}, False)):
        found = exported(xgboost.XGBRegressor(n_estimators=12, n_jobs=1, **more), 0)
        part = replace(found.parts["XGBoost trees"], feed=lambda same: same)
        assert (not Solved.of(part, found.fed("XGBoost trees"), MEMBER).why_unread) == read


def test_lightgbms_trees_are_one_model_however_its_converter_cuts_and_copies_them():
    rows = table()[0].to_numpy("float32", copy=True)
    rows[:, 0] = np.random.default_rng(0).permutation(12)[np.digitize(rows[:, 0], np.r_[-2:2:11j])]
    model = lightgbm.LGBMRegressor(**LIGHTGBM, min_data_per_group=5, cat_smooth=1, cat_l2=0)
    file = exported(model, 0, rows, {"categorical_feature": [0]}, split=2)
    assert "||" in str(model.booster_.dump_model())
    assert list(file.parts) == ["LightGBM trees", "LightGBM's splits"]
    assert_holds(file.replay("LightGBM trees"), MEMBER, ["value"])


def test_catboosts_own_export_is_replayed_by_the_settings_that_it_keeps(tmp_path):
    rows, labels, _ = table(classes=0)
    model = catboost.CatBoostRegressor(4, depth=3, silent=True, allow_writing_files=False)
    model.fit(rows[MEMBER].to_numpy(), labels[MEMBER]).save_model(str(tmp_path / "m"), "onnx")
    file = opened(onnx.load(tmp_path / "m"), rows.to_numpy("float32"), labels)
    assert not file.unread
    assert_holds(file.replay("CatBoost trees"), MEMBER, ["value"])


@pytest.mark.parametrize(
    ("model", "part"),
    [
        (xgboost.XGBClassifier(**XGBOOST), "XGBoost's splits"),
        (lightgbm.LGBMClassifier(**LIGHTGBM), "LightGBM's splits"),
        (ensemble.RandomForestClassifier(4, random_state=0), "Forest's splits"),
        (ensemble.GradientBoostingClassifier(n_estimators=4), "scikit-learn's splits"),
    ],
)
def test_only_members_have_the_values_that_splits_were_made_from(model, part):
    marks = exported(model).places(part).sum(axis=1)
    assert (marks[MEMBER].sum() > 20, marks[~MEMBER].sum()) == (True, 0)


def test_a_forest_behind_a_scaler_reaches_the_same_leaves_as_in_scikit_learn():
    forest = ensemble.RandomForestClassifier(3, max_depth=3, bootstrap=False, random_state=0)
    model = make_pipeline(preprocessing.MinMaxScaler(), forest)
    file = exported(model)
    own = forest.apply(model[0].transform(table()[0].to_numpy("float32")))
    assert np.array_equal(file.fed("Forest").rows, pd.DataFrame(own).rank(method="dense") - 1)
    batch = next(file.replay("Forest").batches({"bootstrap": False}))
    assert np.bincount(batch.leaf, batch.terms[:, -1] * MEMBER) == pytest.approx(0, abs=1e-4)
    extremes = file.places("Columns' statistics").sum(axis=1)
    assert (extremes[MEMBER].sum(), extremes[~MEMBER].sum()) == (10, 0)


def test_the_newest_operator_is_read_too():
    rows, labels, _ = table(classes=0)
    low = rows.a.to_numpy("float32") <= 0
    means = np.array([labels[MEMBER & side].mean() for side in (low, ~low)], "float32")
    tensor = numpy_helper.from_array
    node = helper.make_node(
        *("TreeEnsemble", ["rows"], ["answer"]),
        domain="ai.onnx.ml",
        **dict.fromkeys(["tree_roots", "nodes_featureids", "nodes_truenodeids"], (0,)),
        **dict.fromkeys(["nodes_falsenodeids", "nodes_trueleafs", "nodes_falseleafs"], (1,)),
        nodes_modes=tensor(np.zeros(1, "uint8")),
        nodes_splits=tensor(np.zeros(1, "float32")),
        leaf_targetids=[0, 0],
        leaf_weights=tensor(means),
        aggregate_function=0,
        n_targets=1,
    )
    assert_holds(by_hand([node]).replay("Decision tree"), MEMBER, ["value"])


@pytest.mark.parametrize("child", [0, 99])
def test_a_cycle_or_a_missing_child_is_refused(child):
    node = exported(DecisionTreeRegressor(max_depth=2), 0).graph.graph.node[0]
    next(one for one in node.attribute if one.name == "nodes_truenodeids").ints[1] = child
    with pytest.raises(UnreadError, match="damaged"):
        ensemble_of(node)


def test_leaves_that_do_not_give_the_nodes_answers_are_refused():
    found = ensemble_of(exported(DecisionTreeRegressor(max_depth=2), 0).graph.graph.node[0])
    raw = found.raw(np.arange(4)[:, None])
    found.check(raw, raw)
    with pytest.raises(UnreadError, match="do not add up"):
        found.check(raw, raw[::-1])


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (linear_model.LogisticRegression(tol=1e-8), 2),
        (linear_model.LogisticRegression(tol=1e-8), 3),
        (OneVsRestClassifier(linear_model.LogisticRegression(tol=1e-8)), 3),
        (linear_model.Ridge(), 0),
    ],
)
def test_a_linear_models_gradient_is_zero_for_the_members(model, classes):
    assert_holds(exported(model, classes).replay("Linear model"), MEMBER, ["value"])


def test_models_that_saw_folds_say_so_and_adaboost_is_unread():
    linear, forest = linear_model.LogisticRegression(), ensemble.RandomForestClassifier(2)
    assert exported(CalibratedClassifierCV(linear, cv=2)).replay("Linear model").share == 0.5
    stack = exported(ensemble.StackingClassifier([("forest", forest)], linear, cv=2))
    assert stack.replay("Linear model").inexact
    assert (stack.replay("Forest").inexact, stack.replay("Forest").share) == ("", 1)
    assert "AdaBoost" in exported(ensemble.AdaBoostClassifier(n_estimators=2)).unread["Forest"]


def test_what_only_looks_like_boosting_or_a_linear_model_is_not_replayed_as_one():
    bagged = {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}
    file = exported(lightgbm.LGBMClassifier(**LIGHTGBM, **bagged))
    assert "random forest" in file.unread["LightGBM trees"]
    counts = table()[0].abs().to_numpy("float32")
    bayes = exported(MultinomialNB(), rows=counts).parts["Naive Bayes"]
    assert (bayes.sums, bayes.averages) == (None, 10)


def test_a_perceptrons_layers_give_its_own_scores():
    model = MLPClassifier((6, 4), "tanh", max_iter=3)
    file, (rows, labels, _) = exported(model), table()
    found = file.parts["Network"].network(file.fed("Network"))
    chances = model.predict_proba(rows.to_numpy("float32"))[np.arange(len(rows)), labels]
    assert (list(file.parts), len(found.layers)) == (["Network"], 3)
    assert found.scores == pytest.approx(np.log(chances / (1 - chances)), abs=1e-4)


@pytest.mark.parametrize("model", [neighbors.KNeighborsClassifier(), svm.SVC()])
def test_stored_rows_are_the_members(model):
    file = exported(make_pipeline(preprocessing.StandardScaler(), model))
    kept = np.flatnonzero(MEMBER)[np.sort(getattr(model, "support_", np.arange(200)))]
    assert not file.unread
    assert np.array_equal(np.flatnonzero(file.places(next(iter(file.parts))) >= 0), kept)


@pytest.mark.parametrize(
    "encoder", [preprocessing.TargetEncoder(), preprocessing.OneHotEncoder(handle_unknown="ignore")]
)
def test_an_encoder_lists_the_members_categories(encoder):
    rows = pd.DataFrame({"age": np.ones(400, "float32"), "post": [f"P{at}" for at in range(400)]})
    columns = make_column_transformer((encoder, ["post"]), remainder="passthrough")
    file = exported(make_pipeline(columns, linear_model.LogisticRegression()), rows=rows)
    [held], places = file.parts["Encoder"].held, file.places("Encoder")[:, 0]
    assert np.array_equal(places >= 0, MEMBER)
    if isinstance(encoder, preprocessing.TargetEncoder):
        assert held.outcomes[places[MEMBER], 0] == pytest.approx(table()[1][MEMBER])
    else:
        assert held.outcomes is None


def test_a_vocabulary_has_the_members_phrases_and_their_counts():
    texts = np.array([f"patient name{at}" for at in range(400)], dtype=object)
    words = TfidfVectorizer(ngram_range=(1, 2))
    file = exported(make_pipeline(words, linear_model.LogisticRegression()), rows=texts)
    [held] = file.parts["Vocabulary"].held
    assert not file.unread
    assert held.values == list(words.get_feature_names_out())
    assert dict(zip(held.values, held.counts, strict=True))["patient"] == 200
    assert np.array_equal((file.places("Vocabulary") != 0).sum(axis=1), 1 + 2 * MEMBER)


def test_whatever_no_reader_accounts_for_is_named():
    node, ones = helper.make_node, lambda *shape: np.ones(shape, "float32")
    file = by_hand(
        [
            node("Reshape", ["rows", "shape"], ["line"]),
            node("Conv", ["line", "filters"], ["found"]),
            node("Flatten", ["found"], ["flat"]),
            node("Gemm", ["flat", "weights"], ["answer"], transB=1, doc_string="x" * 600),
        ],
        shape=np.array([-1, 1, 5]),
        filters=ones(2, 1, 3),
        weights=ones(1, 6),
        forgotten=ones(2, 5),
    )
    assert list(file.unread) == ["Other weights", "Unused constants", "Descriptions"]
    assert file.parts["Other weights"].holds == "6 numbers or words, for 'Conv'."
    assert file.fed("Last layers").rows.shape == (400, 6)
