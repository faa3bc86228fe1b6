"""Reading a secret column out of a model's file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from mia_engine import audit
from mia_engine.attacks.equations.parts import Solved
from mia_engine.attacks.equations.secret import check_secret, find_secret, in_sums
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.models import plain
from mia_engine.models.adapters.adapter import AdaptedModel
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.file.sums import Candidates
from mia_engine.models.target import Target
from mia_engine.review.result.file import SecretFound

MEMBERS = 100
NUMBERS = ["age", "dose", "smokes"]


def patients(seed):
    rng, count = np.random.default_rng(seed), 2 * MEMBERS
    table = pd.DataFrame({"age": rng.normal(size=count), "dose": rng.normal(size=count)})
    table["smokes"] = rng.integers(0, 2, count)
    risk = table["age"] + 2 * table["smokes"] + 2 * rng.normal(size=count)
    return table, risk.rename("risk"), (risk > 1).astype(int).rename("ill")


TABLE, RISK, ILL = patients(0)


@pytest.fixture(autouse=True)
def _small_forests(monkeypatch):
    from sklearn.ensemble import RandomForestClassifier

    def models(encoded, truth, seed):
        return [
            RandomForestClassifier(5, min_samples_leaf=3, random_state=seed).fit(encoded, truth)
        ]

    monkeypatch.setattr(plain, "_models", models)


def records_of(table, labels):
    records = labelled(Table(table), labels, ReadOptions())
    return replace(records, trained=np.arange(len(table)) < MEMBERS, label_name=labels.name)


def read(model, column, table=TABLE, labels=ILL, trained_on=None):
    rows, taught = trained_on or (table, labels)
    records = records_of(table, labels)
    adapted = AdaptedModel(wrap_model(model.fit(rows[:MEMBERS], taught[:MEMBERS])), records.task)
    target = Target(lambda: adapted.predict(records.inputs), lambda: adapted, lambda rows: rows)
    listed = Candidates(records.inputs, records.labels)
    solved = [Solved.of(one, listed, records.member) for one in target.parts() if one.sums]
    found, notes = find_secret(Evidence(records, 0, target), solved, column)
    return SecretFound(**found) if found else notes


def boosted(kind=HistGradientBoostingClassifier):
    return kind(max_iter=15, min_samples_leaf=4, learning_rate=0.3)


def neighbours(columns):
    return make_pipeline(make_column_transformer(("passthrough", columns)), KNeighborsClassifier())


@pytest.mark.parametrize("column", ["ill", "smokes"])
def test_the_sums_give_a_column_away(column):
    found = read(boosted(), column)
    assert (found.column, found.members, found.note) == (column, MEMBERS, "")
    # For 7 members the trees never ask whether they smoke.
    assert found.right >= (1 if column == "ill" else 0.93)
    assert found.guessed_interval[1] < found.right_interval[0]


def test_in_python_the_label_goes_by_the_name_of_its_series():
    train, test = ((TABLE[rows], ILL[rows]) for rows in (slice(MEMBERS), slice(MEMBERS, None)))
    model, settings = KNeighborsClassifier().fit(*train), {"equations.secret": "ill"}
    result = audit(model, train, test, ["loss", "equations"], settings=settings, save=False)
    found = result.to_dict()["file"]["secret"]
    assert (found["column"], found["right"]) == ("ill", 1)


def test_a_regressions_label_is_read_as_ranges():
    found = read(boosted(HistGradientBoostingRegressor), "label", labels=RISK)
    assert found.right > found.guessed + 0.3
    assert "4 ranges" in found.note
    assert "inexact" in found.note


def test_many_members_are_sampled_and_that_is_said(monkeypatch):
    monkeypatch.setattr(in_sums, "MOST_CANDIDATES", 80)
    found = read(boosted(), "ill")
    assert (found.members, found.right) == (40, 1)
    assert "known for the other 60" in found.note


def test_a_model_of_other_rows_shows_no_gain():
    table, _, ill = patients(1)
    found = read(boosted(), "ill", trained_on=(table, ill))
    if isinstance(found, SecretFound):
        assert found.right == pytest.approx(found.guessed, abs=0.05)
    else:
        assert "other rows" in found[0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_gives_away_the_labels_of_its_own_members_only():
    network = MLPClassifier(40, solver="lbfgs", max_iter=300, random_state=0)
    found = read(network, "ill")
    assert found.right >= network.score(TABLE[:MEMBERS], ILL[:MEMBERS]) - 0.02
    assert found.right_interval[0] > found.guessed_interval[1]
    table, _, ill = patients(1)
    [note] = read(network, "ill", trained_on=(table, ill))
    assert "do not tell the members" in note


def test_a_target_encoder_gives_each_members_outcome():
    table = TABLE.assign(postcode=[f"P{at}" for at in range(len(TABLE))])
    encoder = make_column_transformer((TargetEncoder(smooth=10), ["postcode"]))
    found = read(make_pipeline(encoder, KNeighborsClassifier()), "ill", table)
    assert found.right > 0.97 > found.guessed_interval[1]


@pytest.mark.parametrize("column", ["ill", "dose"])
def test_stored_rows_give_any_column(column):
    assert read(neighbours(NUMBERS), column).right == 1


@pytest.mark.parametrize("kept", [["age", "smokes"], ["smokes"]])
def test_stored_rows_do_not_give_a_column_that_was_dropped(kept):
    found = read(neighbours(kept), "dose")
    assert found.right == found.guessed


def test_stored_rows_that_are_alike_in_all_else_do_not_say_whose_is_which():
    found = read(neighbours(["dose", "smokes"]), "dose")
    assert found.right == found.guessed


def test_a_file_with_no_way_to_it_has_no_figure():
    [note] = read(DummyClassifier(), "ill")
    assert "has no figure" in note
    assert "no evidence" in note


@pytest.mark.parametrize(
    ("column", "why"),
    [("wealth", "no column 'wealth'.*label is 'ill'"), ("site", "constant"), ("name", "unique")],
)
def test_what_cannot_be_a_secret_is_refused(column, why):
    records = records_of(TABLE.assign(site=1, name=TABLE["age"].astype(str)), ILL)
    with pytest.raises(InputError, match=f"equations.secret: .*{why}"):
        check_secret(column, records)
    assert check_secret("", records) is None
