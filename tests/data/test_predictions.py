import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import Losses
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.predictions import parse_predictions, to_table
from mia_engine.data.readers.strings import as_text
from mia_engine.data.readers.tables import read_table

P = np.array([0.25, 1.0, 0.0, 0.6])
BASE = pd.DataFrame({"member": [1, 0, 1, 0], "label": [0, 1, 0, 1]})
CLEAN = BASE.assign(prob_0=1 - P, prob_1=P)


def parse(table):
    return parse_predictions(to_table(table))


def assert_clean(table, classes=("0", "1")):
    found = parse(table)
    assert found.member.tolist() == [True, False, True, False]
    assert found.labels.tolist() == [0, 1, 0, 1]
    assert found.task.classes == classes
    assert_allclose(np.exp(found.outputs.log_probs), np.column_stack([1 - P, P]), atol=1e-12)
    return found


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        CLEAN.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} "),
        CLEAN.astype(str),
        CLEAN.astype(object),
        CLEAN.astype("category"),
        CLEAN.astype("float32"),
        CLEAN.convert_dtypes(),
        CLEAN.convert_dtypes(dtype_backend="pyarrow"),
        CLEAN.astype(pd.SparseDtype(float, 0)),
        CLEAN.set_axis(["a", "a", "b", "b"]),
        CLEAN.set_index(["member", "label"]),
        CLEAN.assign(member=["Train", " test", "YES", False]),
        CLEAN.assign(member=[True, False, True, False], label=[False, True, False, True]),
        CLEAN.rename(columns={"prob_0": "prob_0.0", "prob_1": "Prob_1.0"}),
        CLEAN.drop(columns="prob_0"),
        CLEAN.drop(columns="prob_1"),
        CLEAN.rename(columns={"prob_0": "Prob 0", "prob_1": "Prob 1"}),
        BASE.assign(prob=P),
        BASE.assign(prob=["25%", "100%", "0%", "60%"]),
    ],
)
def test_every_form_gives_the_same_predictions(table):
    before = table.copy()
    assert assert_clean(table).others.shape == (4, 0)
    assert_frame_equal(table, before)


@pytest.mark.parametrize("classes", [("-1", "1"), ("2", "10"), ("café", "thé"), ("eu", "na")])
def test_other_labels(classes):
    table = BASE.assign(label=[name.upper() for name in classes] * 2)
    assert_clean(table.assign(**{f"prob_{classes[1]}": P, f"prob_{classes[0]}": 1 - P}), classes)
    if "na" not in classes:
        assert_clean(table.assign(prob=P), classes)


def test_others_hold_neither_ids_nor_outputs_nor_an_index():
    table = CLEAN.assign(ID=list("abcd"), loss=1.0, prediction=1, Age=[3, 4, 5, 6])
    table["Unnamed: 0"], table[7] = range(4), list("wxyz")
    found = assert_clean(table.set_axis([9, 8, 7, 6]))
    assert_frame_equal(
        found.others, pd.DataFrame({"Age": [3, 4, 5, 6], "7": as_text(pd.Series(list("wxyz")))})
    )
    assert found.ids.to_dict() == dict(enumerate("abcd"))


def test_logits():
    z = np.array([-2.0, 800.0, 0.0, 3.0])
    for table in (BASE.assign(logit=z), BASE.assign(logit_0=5.0, logit_1=z + 5, prob=0.5)):
        assert_allclose(parse(table).outputs.log_probs[:, 0], -np.logaddexp(0, z))


def test_a_class_that_no_record_has_is_kept():
    assert parse(CLEAN.assign(prob_2=0.0)).task.classes == ("0", "1", "2")


def test_labels_only():
    found = parse(BASE.assign(prediction=["0", "1.0", "2", "0"]))
    assert found.task.classes == ("0", "1", "2")
    assert_array_equal(np.exp(found.outputs.log_probs), np.eye(3)[[0, 1, 2, 0]])
    assert found.outputs.votes == 1


def test_loss_with_and_without_labels():
    found = parse(BASE.assign(loss=P))
    assert (type(found.outputs), found.labels.tolist()) == (Losses, [0, 1, 0, 1])
    found = parse(BASE[["member"]].assign(loss=P))
    assert (found.labels, found.task.classes) == (None, ())
    assert_array_equal(found.outputs.loss, P)


@settings(max_examples=25)
@given(st.integers(2, 40), st.sampled_from([2, 3, 6, 17]), st.integers(0, 99))
def test_rounded_probabilities_are_accepted(classes, places, seed):
    exact = np.random.default_rng(seed).dirichlet(np.ones(classes), 4)
    table = BASE.join(pd.DataFrame(exact.round(places)).add_prefix("prob_"))
    found = np.exp(parse(table).outputs.log_probs)
    assert_allclose(found.sum(axis=1), 1, atol=1e-6)
    assert_allclose(found, exact, atol=2 * 10.0**-places + 1e-12)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.to_numpy(), "DataFrame"),
        (CLEAN.head(0), "no rows"),
        (CLEAN.drop(columns="member"), "no column 'member'"),
        (CLEAN.drop(columns="label"), "no column 'label'"),
        (BASE, "outputs are missing"),
        (CLEAN.assign(member=1), "no non-members"),
        (CLEAN.assign(member="test"), "no members"),
        (CLEAN.assign(member=[1, 0, 2, 0]), "index 2: found '2'. Use 1/0"),
        (CLEAN.assign(member=[1, 0, None, 0]), "'member'.*empty"),
        (CLEAN.assign(label=[0, 1, " ", 0]), "'label'.*empty"),
        (CLEAN.assign(label=[0, 1, 7, 0]), "found '7'. This label has no output column"),
        (CLEAN.assign(prob_1=[0.25, None, 0, 0.6]), "'prob_1'.*empty"),
        (CLEAN.assign(prob_1=[0.25, "high", "low", 0.6]), "found 'high'"),
        (CLEAN.assign(prob_1=[0.25, np.inf, 0, 0.6]), "infinite"),
        (CLEAN.assign(prob_1=P * 5 - 2), "logit_"),
        (CLEAN.assign(prob_1=P / 2), "sum to 0.875"),
        (CLEAN.assign(prob_01=P), "same class"),
        (CLEAN.assign(Label=1), "repeated"),
        (BASE.assign(prob=[[0.5, 0.5]] * 3 + [[0.2, 0.3, 0.5]]), "other rows have 2"),
        (BASE.assign(logit_0=1 - P, logit_1=P), "hold probabilities"),
        (BASE.assign(label=[0, 1, 2, 0], prob=P), "exactly two classes"),
        (BASE.assign(prob_cat=P), "exactly two classes"),
        (BASE.assign(prediction=P), "name the column 'prob'"),
        (BASE.assign(prediction="cat"), "shares no class"),
        (BASE.assign(label=["a", "b.", "a", "b"], prediction="a"), "look like one class"),
        (BASE.assign(loss=-P), "change their sign"),
    ],
)
def test_bad_predictions_get_a_message_with_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        parse(table)


def test_too_many_classes(monkeypatch):
    monkeypatch.setitem(LIMITS, "classes", 1)
    with pytest.raises(InputError, match="limit of 1 classes"):
        parse(CLEAN)


@pytest.mark.parametrize("column", CLEAN.columns)
def test_messages_give_the_row_of_the_file(tmp_path, column):
    table = CLEAN.astype(object)
    table.loc[2, column] = None
    (tmp_path / "p.csv").write_text("Title\n\n" + table.to_csv())
    table.to_excel(tmp_path / "p.xlsx", startrow=2)
    for name in ("p.csv", "p.xlsx"):
        with pytest.raises(InputError, match=f"Column '{column}', row 6: the cell is empty"):
            parse(read_table(tmp_path / name))


@pytest.mark.parametrize("label", [np.linspace(0.5, 9.5, 40), np.arange(0, 400, 10)])
def test_measured_labels_are_a_regression(label):
    given = parse(pd.DataFrame({"member": [0, 1] * 20, "label": label, "prediction": label + 1}))
    assert given.task.classes == ()
    assert (given.outputs.values - given.labels).tolist() == pytest.approx([1] * 40)


def test_probabilities_in_a_single_logit_column_are_refused():
    for name in ("logit", "logit_1"):
        with pytest.raises(InputError, match="between 0 and 1"):
            parse(BASE.assign(**{name: P}))


@pytest.mark.parametrize("kind", ["prob", "logit"])
def test_an_unnamed_output_for_the_other_class_is_refused(kind):
    fraud = np.arange(100) % 2
    table = pd.DataFrame(
        {"member": np.arange(100) < 50, "label": np.where(fraud, "fraud", "legit")}
    )
    output = np.where(fraud, 0.9, 0.1) if kind == "prob" else np.log(9) * (2 * fraud - 1)
    with pytest.raises(InputError, match=f"name it '{kind}_fraud'"):
        parse(table.assign(**{kind: output}))
    found = parse(table.assign(**{f"{kind}_fraud": output}))
    assert_allclose(np.exp(found.outputs.log_probs)[np.arange(100), found.labels], 0.9)
