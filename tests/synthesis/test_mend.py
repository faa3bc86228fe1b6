"""Mends of a table whose leak is planted, and the search for what carries it."""

from itertools import pairwise

import numpy as np
import pytest

from mia_engine.attacks.synthetic.scoring import column_scores
from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.pipeline.synthetic.carriers import CarrierSearch
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.spec import Spec
from mia_engine.synthesis.mend.ladder import ladder
from mia_engine.synthesis.mend.mend import Mend
from mia_engine.synthesis.mend.settings import MendSettings
from mia_engine.synthesis.release import Release, ShadowTables

NAMES, CODED = ("age", "serial", "town", "sex"), np.array([False, False, True, True])
MEMBER = np.arange(600) < 300


def people(count, seed):
    rng = np.random.default_rng(seed)
    towns = rng.geometric(0.25, count) - 1
    columns = [rng.integers(20, 60, count), rng.permutation(10**5)[:count], towns]
    return Encoded(np.column_stack([*columns, rng.integers(2, size=count)]).astype(float), CODED)


def release_of(synthetic):
    return Release(people(600, 0), synthetic, NAMES, 300)


@pytest.fixture(scope="module")
def leaky():
    """Only its serial numbers are the members'."""
    synthetic = people(300, 1)
    synthetic.values[:, 1] = np.random.default_rng(2).choice(people(600, 0).values[:300, 1], 300)
    return release_of(synthetic)


def test_the_planted_column_comes_first_and_its_loss_ends_the_leak(leaky):
    found = CarrierSearch(leaky, leaky, MEMBER, 0).carriers(lambda _: None)
    first, before = found.columns[0], found.as_it_is
    rounded, dropped = first.changes
    assert first.column == "serial" and (rounded.kind, dropped.kind) == ("round", "drop")
    # A draw with replacement reaches 1 − 1/e of the members.
    assert before.found.value == pytest.approx(1 - 1 / np.e, abs=0.06)
    assert max(rounded.found.value, dropped.found.value) < 0.06
    # Half of the six pairs have that column.
    assert dropped.likeness == pytest.approx(before.likeness / 2, abs=0.05)
    assert before.likeness >= rounded.likeness - 0.02 > dropped.likeness
    assert first.rare.found > 0.95 and first.rare.non_members == 0
    assert not any(one.rare for one in found.columns[1:])


def test_the_ladder_starts_at_the_leak_and_never_drops_the_label(leaky):
    rungs = list(ladder(leaky, "sex", column_scores))
    assert rungs[0].changes[0].column == "serial" and len(set(rungs)) == len(rungs) > 1
    columns = [{one.column for one in rung.changes} for rung in rungs]
    assert all(milder <= stronger for milder, stronger in pairwise(columns))
    assert all("serial" not in rung.drop for rung in ladder(leaky, "serial", column_scores))


def test_what_is_pooled_follows_from_the_synthetic_table_alone():
    synthetic = people(300, 1)
    synthetic.values[:, 2] = [0] * 280 + [9] * 10 + [1] * 9 + [-1]
    mended = Mend.of(MendSettings(pool="town"), release_of(synthetic)).release()
    towns, real = mended.synthetic.values[:, 2], people(600, 0).values[:, 2]
    other = towns[290]
    assert list(towns) == [0] * 280 + [9] * 10 + [other] * 9 + [-1] and other not in real
    assert list(mended.real.values[:, 2]) == list(np.where(np.isin(real, (0, 9)), real, other))


def test_each_shadow_loses_the_rows_close_to_its_own_members():
    real, fresh = people(600, 0), people(180, 3)
    table = Encoded(np.vstack([real.values[:10], real.values[-10:], fresh.values]), CODED)
    mend = Mend.of(MendSettings(close=0.01, drop="sex"), release_of(table))
    assert list(np.flatnonzero(~mend.rows_kept(table, MEMBER))) == list(range(10))
    first, second = mend.shadows(ShadowTables(np.array([MEMBER, ~MEMBER]), [table] * 2)).tables
    assert (first.values[:10] == real.values[-10:, :3]).all() and len(first) == 190
    assert (second.values[:10] == real.values[:10, :3]).all() and len(second) == 190


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"drop": "seria"}, "Did you mean 'serial'"),
        ({"drop": "age,serial,town"}, "must leave at least 2"),
        ({"round": "town=5"}, "Pool it"),
        ({"round": "age=month"}, "age=10"),
        ({"pool": "age"}, "Round it"),
    ],
)
def test_a_mend_that_does_not_suit_the_table_names_the_remedy(leaky, settings, words):
    with pytest.raises(InputError, match=words):
        Mend.of(MendSettings(**settings), leaky)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"mend.round": "age"}, "COLUMN=STEP"),
        ({"mend.round": "age=0"}, "COLUMN=STEP"),
        ({"mend.round": "age=5", "mend.drop": "Age"}, "changed twice"),
        ({"mend.close": 0.5}, "only an attack with shadow tables"),
        ({"mend.drop": "age", "data.test": "", "data.resplit": True}, "Hold some real rows back"),
        ({"mend.drop": "age", "data.synthetic": "", "generator.name": "trees"}, "no file to mend"),
        (
            {"mend.drop": "age", "data.synthetic": "", "model.name": "knn", "data.label": "y"},
            "not for a model",
        ),
    ],
)
def test_a_mend_that_could_not_be_audited_is_refused(keys, words):
    files = {f"data.{name}": f"{name}.csv" for name in ("synthetic", "train", "test")}
    with pytest.raises(InputError, match=words):
        Spec.from_draft(from_keys((files | {"attacks": "distance"} | keys).items()))
