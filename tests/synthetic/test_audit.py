"""Whole audits of a synthetic table, whose right answer is known."""

import numpy as np
import pandas as pd
import pytest

from mia_engine import audit_synthetic
from mia_engine.core.errors import InputError
from mia_engine.data.readers.tables import tidy_table
from mia_engine.data.synthetic.coding import Coding
from mia_engine.data.synthetic.given import as_file, real_rows
from mia_engine.pipeline.intake import read
from mia_engine.pipeline.synthetic.measures import copies
from mia_engine.review.result import Result
from mia_engine.review.verdict import verdict
from mia_engine.spec.presets import build_spec
from mia_engine.synthesis.release import Release
from tests.cli.conftest import scores  # noqa: F401
from tests.synthetic.tables import by_donors, from_nothing, patients, written

TRAIN, TEST = patients(300, 0), patients(300, 1)
LEAKY, UNRELATED = by_donors(TRAIN, 0), from_nothing(TRAIN, 0)
WEIGHED = [
    one.assign(weight=np.random.default_rng(at).normal(75, 12, 300).round(1))
    for at, one in enumerate((UNRELATED, TRAIN, TEST))
]
SHIFTED = WEIGHED[1].assign(admitted=TRAIN["admitted"] + pd.Timedelta(days=40))
PLAIN = ["distance", "rare-values"]


def audited(*tables, settings=None, **more):
    settings = {"shadows.count": 4} | (settings or {})
    return audit_synthetic(*tables, settings=settings, save=False, **more).to_dict()


def codes(result):
    return {one["code"] for one in result["assessment"]["findings"]}


def test_the_command_finds_a_leak_fails_the_gate_and_scores_each_row(cli, scores, tmp_path):  # noqa: F811
    written(tmp_path, synthetic=LEAKY[LEAKY.columns[::-1]], train=TRAIN, test=TEST)
    line = "audit --synthetic synthetic.csv --train train.csv --test test.csv --label readmitted"
    result = cli(f"{line} --set shadows.count=4 --set tolerance.tpr=5% --json")
    assert list(result["attacks"]) == [*PLAIN, "stacked"]
    assert result["verdict"]["level"] == "leak" and result["attacks"]["stacked"]["auc"] > 0.85
    assert result["synthetic"]["match"]["by"] == "guess" and "guessed-generator" in codes(result)
    assert result["fidelity"]["prediction"]["label"] == "readmitted"
    assert {row["column"] for row in result["groups"]["rows"]} >= {"sex", "ward"}
    cli("show", result["run"], "--fail-on-leak", status=3)
    # The members whose cost was drawn are the ones that are found, under their own rows.
    drawn = TRAIN["cost"].isin(LEAKY["cost"].dropna())
    found = scores(result)["rare-values"][:300]
    assert found[drawn].quantile(0.1) > found[~drawn].quantile(0.9)


def test_a_table_from_other_rows_is_within_a_tolerance_whatever_its_release():
    given = []

    def generate(table, seed):
        given.append(table)
        return from_nothing(table, seed)

    settings = {"tolerance.tpr": 0.15, "release": "published"}
    result = audited(UNRELATED, TRAIN, TEST, generate=generate, settings=settings)
    assert result["verdict"]["level"] == "no-evidence"
    assert (result["tolerance"]["standing"], result["tolerance"]["holds_for"]) == (
        "within",
        "recipe",
    )
    assert len(given) == 4 and all(one.dtypes.equals(TRAIN.dtypes) for one in given)
    assert sorted(pd.concat(given[:2])["age"]) == sorted([*TRAIN["age"], *TEST["age"]])


@pytest.mark.parametrize(
    ("tables", "code"),
    [
        ((LEAKY, TEST, TRAIN), "nearer-the-others"),
        ((pd.concat([UNRELATED, TRAIN[:20]]), TEST, TRAIN), "nearer-the-others"),
        ((pd.concat([WEIGHED[0], SHIFTED[:3]]), *WEIGHED[1:]), "copies-members"),
        ((pd.concat([UNRELATED, TRAIN[:3]]), TRAIN, TEST), "copies-members"),
    ],
)
def test_swapped_groups_and_a_few_copies_never_pass(tables, code):
    settings = {"tolerance.tpr": 0.3, "tolerance.attacker": "answers"}
    result = audited(*tables, attacks=PLAIN, settings=settings)
    assert result["verdict"]["level"] == "inconclusive" and code in codes(result)
    assert result["tolerance"]["standing"] == "undecided"


def test_groups_that_differ_are_no_leak():
    older = [one.assign(age=one["age"] + 15) for one in (UNRELATED, TRAIN)]
    result = audited(*older, TEST, attacks=PLAIN)
    assert result["attacks"]["rare-values"]["p_value"] < 0.01
    assert result["verdict"]["level"] == "inconclusive" and "distribution-shift" in codes(result)


def test_people_with_several_rows_are_judged_whole():
    train, test = (
        one.assign(patient=np.arange(300) // 3 + at) for one, at in ((TRAIN, 0), (TEST, 100))
    )
    result = audited(LEAKY, train, test, attacks=PLAIN, settings={"data.person": "patient"})
    assert (result["people"]["members"], result["people"]["verdict"]["level"]) == (100, "leak")
    assert (
        result["people"]["attacks"]["rare-values"]["auc"] > result["attacks"]["rare-values"]["auc"]
    )


class TestWithNoRowsHeldBack:
    EVERYONE = pd.concat([TRAIN, TEST], ignore_index=True)

    def test_the_users_generator_is_audited_on_a_fresh_split(self):
        result = audited(
            by_donors(self.EVERYONE, 0), self.EVERYONE, None, PLAIN, generate=by_donors
        )
        assert result["verdict"]["level"] == "leak" and not codes(result) & {"generator-mismatch"}
        assert "made from 480 of the 600 real rows, and not your" in result["verdict"]["summary"]

    def test_a_generator_that_did_not_make_the_table_cannot_clear_it(self):
        table = by_donors(self.EVERYONE, 0)
        result = audited(table, self.EVERYONE, None, PLAIN, generate=from_nothing)
        assert result["verdict"]["level"] == "inconclusive" and "generator-mismatch" in codes(
            result
        )

    def test_a_guess_that_matches_shows_the_leak_and_could_never_clear_the_table(self):
        result = audited(self.EVERYONE.sample(frac=1, random_state=0), self.EVERYONE, None, PLAIN)
        assert result["verdict"]["level"] == "leak"
        assert {"guessed-stand-in", "copies-members"} <= codes(result)

    def test_with_no_guess_that_matches_the_cause_and_the_remedy_are_named(self):
        with pytest.raises(InputError, match=r"No real rows were held back.*Hold some.*generate"):
            audited(from_nothing(self.EVERYONE, 0), self.EVERYONE)


@pytest.mark.parametrize(
    ("generate", "message"),
    [
        (lambda table: table, r"generate\(table, seed\) failed"),
        (lambda table, seed: table.to_numpy(), "must return a DataFrame"),
        (lambda table, seed: table.drop(columns="ward"), "generate returned.*no column 'ward'"),
        ("trees", "must be a function"),
    ],
)
def test_a_generator_that_does_not_work_is_bad_input(generate, message):
    with pytest.raises(InputError, match=message):
        audited(LEAKY, TRAIN, generate=generate)


def test_members_lead_the_likeliest_copies_only_where_some_were_copied():
    member, real = np.arange(600) < 300, pd.concat([TRAIN, TEST], ignore_index=True)
    altered = TRAIN[:15].assign(cost=TRAIN["cost"] * 1.002, sex="Male")

    def p_value(table):
        coding, both = Coding.of(tidy_table(real), tidy_table(table))
        release = Release(coding.cells, coding.synthetic_in(both), coding.names, 300)
        return copies(release, member, 0).altered_p_value

    assert p_value(pd.concat([UNRELATED, altered])) < 0.01
    assert min(p_value(from_nothing(TRAIN, seed)) for seed in range(5)) > 0.03


def test_altered_copies_rule_out_no_evidence():
    stored = audit_synthetic(UNRELATED, TRAIN, TEST, PLAIN, save=False).to_dict()
    assert stored["verdict"]["level"] == "no-evidence"
    stored["copies"]["altered_p_value"] = 0.01
    found = verdict(Result.model_validate(stored))
    assert found.level == "inconclusive" and "altered copy" in found.summary


def test_a_guess_is_never_taken_for_a_generator_that_a_spec_only_names():
    with pytest.raises(InputError, match="was not kept"):
        audited(LEAKY, TRAIN, TEST, settings={"data.generate": "by_donors"})


def test_generate_is_given_the_very_rows_that_were_drawn_as_their_owner_has_them(tmp_path):
    empty = TRAIN[:0].reindex([999])
    train = pd.concat([TRAIN[:5], empty, TRAIN[5:]]).astype({"ward": "category"})
    test = TEST[TEST["ward"] != "Oncology"].astype({"ward": "category"})
    given = {"synthetic": LEAKY, "train": train, "test": test}
    data = {key: as_file(one, key, tmp_path) for key, one in given.items()}
    spec = build_spec({"data": data})
    records, rows = read(spec).records, real_rows(train, test, spec.data)
    assert rows["ward"].dtype == "category"
    np.testing.assert_array_equal(rows["cost"].iloc[records.rows], records.features["cost"])
