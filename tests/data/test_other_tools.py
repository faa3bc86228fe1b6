"""Predictions as other tools write them give what the documented columns give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr, softmax

from mia_engine import audit_predictions
from mia_engine.core.errors import InputError
from mia_engine.core.outputs import TopScores
from mia_engine.core.task import REGRESSION, Task
from mia_engine.data.readers.output_columns import read_outputs
from mia_engine.data.readers.outputs_files import from_predictions
from mia_engine.data.readers.predictions import parse_predictions, to_table
from mia_engine.data.settings import DataSettings
from mia_engine.signals.measures import signals_of

ROWS = 400
MEMBER = np.arange(ROWS) < ROWS // 2
WORDS = np.array(["High", "Low", "Mid"])


def model(classes=2, seed=0):
    """Labels, and the probabilities of a model that is surer of its members."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=ROWS)
    logits = rng.normal(size=(ROWS, classes)) + np.eye(classes)[y] * (1 + MEMBER[:, None])
    return y, softmax(logits, axis=1)


def each(prefix, names, p):
    return {f"{prefix}{name}": column for name, column in zip(names, p.T, strict=False)}


def spark(y, p, cell=lambda row: f"[{','.join(map(str, row))}]"):
    vectors = {"features": np.sin(p * 1e4), "rawPrediction": 20 * p, "probability": p}
    columns = {name: [cell(row) for row in rows] for name, rows in vectors.items()}
    return {"label": y * 1.0, **columns, "prediction": p.argmax(1) * 1.0}


def record(row):
    return {"type": 1, "size": None, "indices": None, "values": list(row)}


class DenseVector:
    def __init__(self, row):
        self.toArray = lambda: row


TOOLS = {
    "spark.csv": spark,
    "spark.parquet": lambda y, p: spark(y, p, record),
    "spark.jsonl": lambda y, p: spark(y, p, record),
    "spark-arrays.parquet": lambda y, p: spark(y, p, list),
    "tidymodels.csv": lambda y, p: {
        ".pred_class": WORDS[p.argmax(1)],
        **each(".pred_", WORDS, p),
        "risk": WORDS[y],
    },
    "h2o.csv": lambda y, p: {"label": y, "predict": (p[:, 1] > 0.37) * 1, **each("p", "012", p)},
    "h2o-words.csv": lambda y, p: {
        "label": WORDS[y],
        "predict": WORDS[p.argmax(1)],
        **each("", WORDS, p),
    },
    "pycaret-raw.csv": lambda y, p: {
        "Purchase": WORDS[y],
        "prediction_label": WORDS[p.argmax(1)],
        **each("prediction_score_", WORDS, p),
    },
    "proba.csv": lambda y, p: {"y_true": WORDS[y], **each("proba_", WORDS, p)},
    "own-label.csv": lambda y, p: {"risk": WORDS[y], **each("proba_", WORDS, p)},
    "score.csv": lambda y, p: {"label": y, **each("score_", "012", p)},
    "margins.csv": lambda y, p: {"label": y, **each("score_", "012", np.log(p) + 3)},
}


@pytest.fixture
def read(tmp_path):
    def read(columns, name="p.csv", **settings):
        table = pd.DataFrame(columns)
        if name.endswith(".jsonl"):
            table.to_json(tmp_path / name, orient="records", lines=True, double_precision=15)
        else:
            getattr(table, f"to_{name.split('.')[1]}")(tmp_path / name, index=False)
        return from_predictions(DataSettings(predictions=str(tmp_path / name), **settings))

    return read


def parse(**columns):
    return parse_predictions(to_table(pd.DataFrame({"member": MEMBER, **columns})))


def messages(found):
    return " ".join(message for _, message in found.notes)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", TOOLS)
def test_each_tool_gives_the_models_probabilities(read, name, classes):
    y, p = model(classes)
    age = np.random.default_rng(1).integers(18, 90, ROWS)
    found = read({"member": MEMBER, "age": age, **TOOLS[name](y, p)}, name)
    assert_array_equal(found.labels, y)
    assert_allclose(np.exp(found.outputs.log_probs), p, atol=1e-12)
    assert list(found.features) == ["age"]


def test_sparks_vectors_in_a_dataframe():
    y, p = model()
    assert_allclose(np.exp(parse(**spark(y, p, DenseVector)).outputs.log_probs), p)


@pytest.mark.parametrize("column", [".pred", "predict", "prediction_label"])
def test_each_tools_regression(column):
    y, error = np.random.default_rng(0).normal(size=(2, ROWS))
    found = parse(label=y, **{column: y - error, ".resid": error})
    assert_allclose(found.outputs.values, y - error)
    assert found.others.columns.empty


@pytest.mark.parametrize("threshold", [0.5, 0.3])
@pytest.mark.parametrize(
    ("label", "score"),
    [("prediction_label", "prediction_score"), ("prediction", "prob"), ("y_pred", "score")],
)
def test_a_top_score_is_told_from_one_classs_probability(label, score, threshold):
    y, p = model()
    chosen = (p[:, 1] > threshold) * 1
    for values in (p[np.arange(ROWS), chosen], p[:, 1]):
        found = parse(label=y, **{label: chosen, score: values})
        assert_allclose(np.exp(found.outputs.log_probs), p)
        assert found.others.columns.empty


@pytest.mark.parametrize("score", ["prediction_score", "prob", "confidence"])
def test_a_top_score_among_three_classes(score):
    y, p = model(3)
    found = parse(label=y, prediction=p.argmax(1), **{score: p.max(1)})
    assert isinstance(found.outputs, TopScores)
    signals, right = signals_of(found.outputs, y), p.argmax(1) == y
    assert_array_equal(signals.correct, right)
    assert_allclose(signals.probability, np.where(right, p.max(1), (1 - p.max(1)) / 2))


def test_top_scores_keep_their_class_when_taken_and_spread():
    scores = TopScores.of(np.array([1, 0]), np.array([0.4, 0.9]), 2)
    assert scores.take(slice(1)).spread([0, 2], 3).predicted.tolist() == [2]


def test_a_top_score_without_its_class_is_warned_of():
    y, p = model()
    assert parse(label=y, prob=p.max(1)).notes[0][0] == "model-misread"
    assert parse(label=y, prob=p[:, 1]).notes == ()


def test_features_with_the_names_of_scores_stay_features():
    y, p = model()
    own = each("score_", "01", np.random.default_rng(5).random((ROWS, 2)))
    own |= each("p", "01", np.eye(2)[np.arange(ROWS) % 2]) | {"score": own["score_0"]}
    assert list(parse(label=y, prediction=p.argmax(1), **own).others) == list(own)
    other = each("proba_", "01", model(seed=1)[1])
    with pytest.raises(InputError, match="Either 'prob' or 'proba_0', 'proba_1'"):
        parse(label=y, prob=p[:, 1], **other)
    found = parse(label=y, prob=p[:, 1], score=own["score"])
    assert_allclose(np.exp(found.outputs.log_probs), p)
    assert list(found.others) == ["score"]


def test_outputs_that_do_not_fit_the_labels_are_not_read():
    y, p = model()
    for columns in (each("proba_", "ab", p), {"probability": spark(y, p)["probability"]}):
        found = parse(label=WORDS[y], prediction=WORDS[p.argmax(1)], **columns)
        assert found.outputs.votes == 1
        assert found.others.columns.empty
        assert next(iter(columns)) in messages(found)
        with pytest.raises(InputError, match=r"outputs are missing.*Left out"):
            parse(label=WORDS[y], **columns)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_functions_of_the_outputs_are_left_out_and_correlates_stay(seed, classes):
    y, p = model(classes, seed)
    own, rng = p[np.arange(ROWS), y], np.random.default_rng(seed + 9)
    derived = {
        "guess": WORDS[p.argmax(1)],
        "hit": p.argmax(1) == y,
        "xent": -np.log(own),
        "sure": p.max(1).round(3),
        "entropy": entr(p).sum(1),
        "band": pd.cut(p[:, 1], 4).astype(str),
        "flag": p[:, 1] > 0.3,
    }
    kept = {
        "close": own + rng.normal(0, 0.1 * own.std(), ROWS),
        "mostly": np.where(rng.random(ROWS) < 0.9, p.argmax(1), 1 - p.argmax(1)),
        "number": np.arange(ROWS),
        "name": [f"n{at}" for at in range(ROWS)],
        "rare": np.arange(ROWS) == own.argmax(),
        "same": 1,
        "worded": WORDS[y],
    }
    found = parse(label=y, **each("prob_", "012", p), **derived, **kept)
    assert list(found.others) == list(kept)
    assert all(repr(name) in messages(found) for name in derived)


def test_the_features_of_repeated_records_stay():
    rng = np.random.default_rng(0)
    pattern = rng.integers(32, size=ROWS)
    features = {f"x{bit}": pattern >> bit & 1 for bit in range(5)}
    found = parse(label=rng.integers(2, size=ROWS), prob=rng.random(32)[pattern], **features)
    assert list(found.others) == list(features)


def test_the_one_feature_that_a_model_rests_on_stays_among_its_like():
    y, p = model()
    noise = np.random.default_rng(3).normal(size=ROWS)
    columns = {"x1": np.log(p[:, 1] / p[:, 0]), "x2": noise, "out1": p[:, 0], "out2": p[:, 1]}
    assert list(parse(label=y, prob=p[:, 1], **columns).others) == ["x1", "x2"]


def test_a_left_over_output_raises_no_shift():
    y, p = model()
    table = pd.DataFrame({"member": MEMBER, "label": y, "prob": p[:, 1], "fit": p[range(ROWS), y]})
    codes = [one["code"] for one in audit_predictions(table, ["loss"]).to_dict()["warnings"]]
    assert "column-left-out" in codes and "distribution-shift" not in codes


def test_a_calibrated_loss_may_be_negative():
    y, p = model()
    loss = -np.log(p[range(ROWS), y])
    for shift in (loss.mean(), 100):
        assert_allclose(parse(loss=loss - shift).outputs.loss, loss - shift)
    with pytest.raises(InputError, match="change their sign"):
        parse(loss=-loss)


def own_names(seed=0, member=MEMBER):
    y, p = model()[0], model(seed=seed)[1]
    return {
        "wave": np.where(member, "A", np.resize(["B", "C"], ROWS)),
        "income": np.array(["<=50K", ">50K"])[y],
        "low": p[:, 0],
        "high": p[:, 1],
    }


ROLES = {
    "roles": "wave=member,low=prob_<=50K,high=prob_>50K",
    "label": "income",
    "member_values": "a",
}


def test_roles_are_set_without_renaming_and_hold_for_the_shadows(read, tmp_path):
    halves = [MEMBER, ~MEMBER] * 2
    shadows = [
        pd.DataFrame(own_names(at, half)).assign(shadow=at) for at, half in enumerate(halves)
    ]
    pd.concat(shadows).to_csv(tmp_path / "s.csv", index=False)
    columns = own_names() | {"note": "x", "fit": model()[1][:, 0]}
    settings = ROLES | {"ignore": "note", "roles": ROLES["roles"] + ",fit=feature"}
    found = read(columns, shadows=str(tmp_path / "s.csv"), **settings)
    assert_array_equal(found.member, MEMBER)
    assert list(found.features) == ["fit"]
    assert_array_equal([inside for inside, _ in found.shadows], halves)
    assert_allclose(np.exp(found.shadows[3][1].log_probs), model(seed=3)[1])


def test_roles_hold_for_two_files(read, tmp_path):
    table = pd.DataFrame(own_names())
    table[~MEMBER].to_csv(tmp_path / "others.csv", index=False)
    found = read(table[MEMBER], non_members=str(tmp_path / "others.csv"), **ROLES)
    assert_allclose(np.exp(found.outputs.log_probs), model()[1])
    table[~MEMBER].drop(columns="low").to_csv(tmp_path / "others.csv", index=False)
    with pytest.raises(InputError, match="Only the members' table has 'low'"):
        read(table[MEMBER], non_members=str(tmp_path / "others.csv"), **ROLES)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"roles": "wav=member"}, "no column 'wav'"),
        ({"roles": "wave=boss"}, "COLUMN=ROLE"),
        ({"member_values": "training"}, "names 'training', but column 'wave' holds"),
        ({"member_values": ""}, "'wave', row 2.*data.member_values"),
        ({"roles": "wave=member,low=prob,high=prob"}, "'low' and 'high' have the same role"),
    ],
)
def test_wrong_roles_get_a_message(read, settings, message):
    with pytest.raises(ValueError, match=message):
        read(own_names(), **ROLES | settings)


@pytest.mark.parametrize(
    ("tool", "column"),
    [("proba.csv", "proba_High"), ("spark.csv", "probability"), ("h2o.csv", "p1")],
)
def test_a_message_names_the_users_own_column_and_row(read, tool, column):
    table = pd.DataFrame({"member": MEMBER, **TOOLS[tool](*model())}).astype({column: object})
    table.loc[8, column] = None
    with pytest.raises(InputError, match=f"'{column}', row 10"):
        read(table)


def test_outputs_are_read_without_member_or_label():
    y, p = model()
    for columns in ({"prob": p[:, 1]}, each(".pred_", WORDS, p)):
        outputs = read_outputs(to_table(pd.DataFrame(columns)), Task.of_classes(["high", "low"]))
        assert_allclose(np.exp(outputs.log_probs), p)
    assert_allclose(read_outputs(to_table(pd.DataFrame({".pred": y})), REGRESSION).values, y)
    with pytest.raises(InputError, match="outputs for 'a', 'b', but the classes are"):
        read_outputs(to_table(pd.DataFrame(each("prob_", "ab", p))), Task.of_classes(["x", "y"]))
