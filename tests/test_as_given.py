"""A user's model is asked exactly as its owner asks it."""

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from mia_engine import audit
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.likelihood.probes import Probe
from mia_engine.core.outputs import Losses
from mia_engine.data.altered import altered
from mia_engine.data.given import hiding_row_names, joined
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.models.target import Target

pytestmark = pytest.mark.filterwarnings("ignore")

HALF = 200


def halves(x, y):
    return (x[:HALF], y[:HALF]), (x[HALF:], y[HALF:])


def audited_live(model, x, y, attacks=("loss",), **more):
    return audit(model, *halves(x, y), attacks, save=False, **more)


def assert_same_answers(scores, probabilities, y):
    """The loss attack's score is log p_y, so it shows what the model was heard to say."""
    assert scores["row"].tolist() == list(range(len(y)))
    own = np.asarray(probabilities)[np.arange(len(y)), y]
    assert np.exp(scores["loss"].to_numpy())[own > 0] == pytest.approx(own[own > 0], abs=1e-5)


def codes(result):
    return [one["code"] for one in result["warnings"]]


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    x = rng.poisson(0.5, (2 * HALF, 12)).astype(float)
    return x, (x[:, :4].sum(axis=1) + rng.normal(size=2 * HALF) > 2).astype(int)


def boosted(x, y, **settings):
    return xgboost.XGBClassifier(n_estimators=25, n_jobs=1, **settings).fit(x[:HALF], y[:HALF])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array])
def test_a_sparse_matrix_stays_sparse_for_the_model_and_its_shadows(kind, counts):
    x, y = kind(counts[0]), counts[1]
    model = boosted(x, y)
    for given in (model, model.get_booster(), lambda rows: model.predict_proba(rows)):
        result = audited_live(given, x, y)
        assert_same_answers(result.scores(), model.predict_proba(x), y)
        assert "missing-guessed" not in codes(result.to_dict())
    result = audited_live(model, x, y, ["lira-online"], settings={"shadows.count": 4}).to_dict()
    assert result["verdict"]["level"] == "leak" and "shadow-mismatch" not in codes(result)


@pytest.mark.parametrize("fitted_sparse", [True, False])
def test_boosting_is_asked_as_it_was_fitted_whatever_it_is_given(fitted_sparse, counts):
    dense, y = counts
    fitted, given = (sparse.csr_matrix(dense), dense)[:: 1 if fitted_sparse else -1]
    model = boosted(fitted, y)
    result = audited_live(model, given, y)
    assert_same_answers(result.scores(), model.predict_proba(fitted), y)
    assert "missing-guessed" in codes(result.to_dict())


@pytest.mark.parametrize("missing", [0, -999, np.nan])
@pytest.mark.parametrize("told", [True, False])
def test_a_saved_booster_gets_its_missing_value_back(missing, told, counts, audited, tmp_path):
    x, y = counts
    x = np.where(x == 2, -999, x)
    model = boosted(x, y, missing=missing)
    model.save_model(tmp_path / "model.json")
    keys = {"target.file": str(tmp_path / "model.json"), "data.label": "y"}
    for name, (rows, labels) in zip(("train", "test"), halves(x, y), strict=True):
        keys[f"data.{name}"] = str(tmp_path / f"{name}.csv")
        pd.DataFrame(rows).add_prefix("c").assign(y=labels).to_csv(
            keys[f"data.{name}"], index=False
        )
    folder = audited(keys=keys | ({"target.missing": missing} if told else {}))
    assert_same_answers(folder.score_table(), model.predict_proba(x), y)
    assert folder.result().warns_of("missing-guessed") == (not told and not np.isnan(missing))


def test_a_model_that_takes_no_sparse_matrix_gets_a_dense_one(counts):
    x, y = counts
    model = HistGradientBoostingClassifier(max_iter=5).fit(x[:HALF], y[:HALF])
    assert_same_answers(
        audited_live(model, sparse.csr_matrix(x), y).scores(), model.predict_proba(x), y
    )


def test_a_wide_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    x = sparse.random(2 * HALF, 300_000, density=2e-5, format="csr", random_state=rng)
    y = rng.integers(2, size=2 * HALF)
    model = LogisticRegression().fit(x[:HALF], y[:HALF])
    result = audited_live(model, x, y)
    assert_same_answers(result.scores(), model.predict_proba(x), y)
    assert "wide-matrix" in codes(result.to_dict())


@pytest.mark.parametrize(
    "shape", [(3, 6, 5), (6, 5, 3), (1, 6, 5), (6, 5), (3, 4, 4), (2, 5, 7), (9,)]
)
@pytest.mark.parametrize("as_module", [True, False])
def test_an_array_keeps_its_layout(shape, as_module):
    x, y = torch.randn(2 * HALF, *shape), np.arange(2 * HALF) % 2
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(x[0].numel(), 2))

    def function(rows):
        assert rows.shape[1:] == shape and rows.dtype == np.float32
        return module(torch.from_numpy(rows)).detach().numpy()

    def fit(rows, labels):
        assert np.isin(rows[:, *[-1] * len(shape)], x[:, *[-1] * len(shape)]).all()
        return function

    more = {"fit": fit, "settings": {"shadows.count": 4}}
    result = audited_live(module if as_module else function, x, y, ["loss", "rmia"], **more)
    assert_same_answers(result.scores(), module(x).softmax(1).detach(), y)


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    size = 2 * HALF
    table = pd.DataFrame(
        {
            "id": np.arange(size) + 1000,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=size), "D"),
            "ward": pd.Categorical(
                rng.choice(["z", "a", "m"], size), ["z", "m", "a"], ordered=True
            ),
            "dose": rng.normal(size=size).astype("float32"),
            "stays": pd.array(rng.integers(5, size=size), "Int8"),
            "flag": rng.choice(["True", "False"], size),
            "smoker": rng.random(size) < 0.5,
        }
    )
    return table, ((table["dose"] + table["smoker"] + rng.normal(size=size)) > 0.5).to_numpy() * 1


class Prepare(TransformerMixin, BaseEstimator):
    def fit(self, table, _=None):
        self.types_ = table.dtypes
        return self

    def transform(self, table):
        assert table.dtypes.equals(self.types_)
        columns = [table["seen"].dt.month, table["ward"].cat.codes, table["flag"].str.len()]
        return np.column_stack([*columns, table["dose"], table["smoker"]])


def test_a_custom_first_step_gets_the_table_with_its_types(visits):
    x, y = visits
    model = make_pipeline(Prepare(), DecisionTreeClassifier(max_depth=6)).fit(x[:HALF], y[:HALF])
    result = audited_live(model, x, y, ["loss", "lira-online"], settings={"shadows.count": 4})
    assert_same_answers(result.scores(), model.predict_proba(x), y)
    assert result.to_dict()["attacks"]["lira-online"]["status"] == "ok"


def test_an_index_arrives_as_it_was_given(visits):
    x, y = visits[0].set_index("seen"), visits[1]

    def by_month(table):
        return table.index.month.to_numpy() / 13

    def joined_by_position(table):
        return pd.concat([table["dose"], pd.Series(np.ones(len(table)))], axis=1).sum(axis=1)

    assert_same_answers(
        audited_live(by_month, x, y).scores(), np.c_[1 - by_month(x), by_month(x)], y
    )
    sides = [(rows.reset_index(), labels) for rows, labels in halves(x, y)]
    scores = audit(joined_by_position, *sides, ["loss"], save=False).scores()
    sure = 1 / (1 + np.exp(-1 - x["dose"].to_numpy()))
    assert_same_answers(scores, np.c_[1 - sure, sure], y)


class Lower(TransformerMixin, BaseEstimator):
    def __init__(self, column=None):
        self.column = column

    def fit(self, *_):
        return self

    def transform(self, texts):
        return (texts[self.column] if self.column else texts).str.lower()


@pytest.mark.parametrize("column", [None, "note"])
def test_sentences_arrive_in_their_series_or_table(column):
    rng = np.random.default_rng(0)
    texts = pd.Series([" ".join(rng.choice(["AB", "cd", "Ef", "gh"], 5)) for _ in range(2 * HALF)])
    x, y = texts.to_frame(column) if column else texts, texts.str.contains("AB").to_numpy() * 1
    model = make_pipeline(Lower(column), CountVectorizer(), LogisticRegression()).fit(x, y)
    for given in (model, lambda rows: model.predict_proba(rows)):
        assert_same_answers(audited_live(given, x, y).scores(), model.predict_proba(x), y)


@pytest.mark.parametrize(
    ("fail", "said"),
    [
        (
            lambda table: table.to_numpy().columns,
            "'numpy.ndarray' object has no attribute 'columns'",
        ),
        (lambda table: table["weight"], "KeyError: 'weight'"),
        (lambda table: table[["weight"]], "['weight']"),
        (lambda table: {}[table["note"].iloc[0][:9]], "KeyError: …"),
        (lambda table: int(table["note"].iloc[0]), "invalid literal for int() with base …: …"),
        (
            lambda table: table["note"].iloc[0] / 2,
            "unsupported operand type(s) for /: 'str' and 'int'",
        ),
        (lambda table: table["note"].astype("category").min(), "Categorical is not ordered"),
    ],
)
def test_an_error_keeps_its_sense_and_loses_the_records(fail, said, visits):
    x = visits[0].assign(note="Marguerite is not a strong swimmer, and has no doctor")
    with pytest.raises(
        ValueError, match=r"could not predict: .*\(in <lambda>, line \d+\)"
    ) as caught:
        audited_live(fail, x, visits[1])
    assert said in str(caught.value) and "argueri" not in str(caught.value)


@pytest.mark.parametrize("namer", ["id", "Unnamed: 0"])
def test_a_column_that_names_rows_does_not_move_the_secret(namer, visits):
    x, y = visits[0][["stays", "smoker", "dose"]].astype(float), visits[1]
    model = RandomForestClassifier(10, random_state=0).fit(x[:HALF], y[:HALF])
    named = x.copy()
    named.insert(0, namer, np.arange(len(x)))
    plain, with_names = (
        audited_live(model, table, y, ["attribute"], settings={"attribute.column": "smoker"})
        for table in (x, named)
    )
    assert plain.to_dict()["attribute"]["advantage"] > 0.1
    assert with_names.to_dict()["attribute"] == plain.to_dict()["attribute"]


def containers(visits):
    rng = np.random.default_rng(0)
    numbers = rng.poisson(1, (2 * HALF, 6)).astype("float32")
    images = rng.integers(256, size=(2 * HALF, 3, 5, 6), dtype=np.uint8)
    return {
        "table": visits[0],
        "series": visits[0]["dose"],
        "array": numbers,
        "sparse": sparse.csr_matrix(numbers),
        "channels first": images,
        "channels last": images.transpose(0, 2, 3, 1),
    }


@pytest.mark.parametrize(
    "kind", ["table", "series", "array", "sparse", "channels first", "channels last"]
)
def test_a_change_to_the_records_reaches_what_the_users_model_is_given(kind, visits):
    x = containers(visits)[kind]
    inputs, labels, _ = joined(*halves(x, visits[1]))
    records = labelled(hiding_row_names(inputs, ()), labels, ReadOptions())
    probe = Probe.of(Evidence(records, 0, Target.of_outputs(Losses(np.zeros(2 * HALF)))))
    moved = probe.moved(np.full(probe.values.shape, 0.1)).inputs
    assert type(moved.given) is type(x) and moved.given.shape == x.shape
    # The model's own view is encoded afresh, so the move cannot lie in a copy that it never reads.
    again = labelled(
        hiding_row_names(joined(*halves(moved.given, visits[1]))[0], ()), labels, ReadOptions()
    )
    wanted = np.minimum(probe.values + 0.1 * probe.reach, probe.high)
    assert again.encoded.values == pytest.approx(wanted, abs=1e-5)
    assert not np.allclose(wanted, probe.values)
    copies = altered(records.inputs, np.arange(2 * HALF), 0.5, np.random.default_rng(0))
    assert type(copies.given) is type(x) and (copies.frame.dtypes == inputs.frame.dtypes).all()
    assert 0.1 < (copies.encoded.values != probe.values).mean() < 0.55
    last = records.features.columns[-1]
    filled, expected = records.inputs.with_cell(last, 7), records.features.copy()
    expected[last] = np.repeat(expected[last].iloc[7], len(expected))
    assert filled.features.equals(expected) and filled.given.shape == x.shape
