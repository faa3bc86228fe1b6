"""An exported text pipeline answers as the live one, whichever locales the machine has."""

import numpy as np
import onnx
import pandas as pd
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.models.adapters.asking import TRAINED, from_file

pytestmark = pytest.mark.filterwarnings("ignore")

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 2, 400)
ENGLISH = "Red GREEN blue Grey cat Dog"
OTHERS = "Émile émile ÜBER Straße Привет МИР ΟΔΟΣ İstanbul à cat"
UNICODE = {"tokenexp": r"[\pL\pN_]{2,}"}


def texts(words):
    return [" ".join(RNG.choice(words.split(), 8)) for _ in LABELS]


def asked_of(model, table, options, folder):
    types = [("cells", StringTensorType([None, table.shape[1]]))]
    graph = to_onnx(model, initial_types=types, options={TfidfVectorizer: options})
    onnx.save(graph, folder / "model.onnx")
    return from_file(folder / "model.onnx", table, LABELS)


@pytest.mark.parametrize(
    ("words", "options", "noted"),
    [
        (ENGLISH, {}, False),
        (ENGLISH, {"locale": "xx_XX.UTF-8", "keep_empty_string": True}, False),
        (OTHERS, UNICODE, False),
        (OTHERS, {}, True),
    ],
)
def test_texts(words, options, noted, tmp_path):
    table = pd.DataFrame({"note": texts(words)})
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit(table.note[:TRAINED], LABELS[:TRAINED])
    asked = asked_of(model, table, options, tmp_path)
    adapter = asked.adapter
    assert asked.answers == pytest.approx(model.predict_proba(table.note), abs=1e-5)
    assert bool(adapter.notes) == noted
    assert not adapter.unknown(adapter.features, asked.records.inputs)["note"].shares.any()


def test_a_category_in_the_same_input_keeps_its_capitals(tmp_path):
    table = pd.DataFrame(
        {"ward": RNG.choice(["East", "Ost"], 400), "note": texts("ÜBER Émile Red")}
    )
    rows = table.to_numpy(dtype=object)
    columns = make_column_transformer((OneHotEncoder(), [0]), (TfidfVectorizer(), 1))
    model = make_pipeline(columns, LogisticRegression()).fit(rows[:TRAINED], LABELS[:TRAINED])
    asked = asked_of(model, table, UNICODE, tmp_path)
    assert asked.answers == pytest.approx(model.predict_proba(rows), abs=1e-5)
    found = asked.adapter.unknown(asked.adapter.features, asked.records.inputs)
    assert {name: one.words for name, one in found.items()} == {"ward": False, "note": True}
