"""The solver, on made-up sums whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from mia_engine.attacks.equations import budget, least_squares
from mia_engine.attacks.equations.combining import combined
from mia_engine.attacks.equations.coverage import on_list, shorter_list, with_list
from mia_engine.attacks.equations.fit import Fit
from mia_engine.attacks.equations.parts import Solved
from mia_engine.attacks.equations.propagation import rounds
from mia_engine.attacks.equations.solver import solve
from mia_engine.attacks.equations.system import System
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Replay, UnreadError

RECORDS, LEAVES = 240, 6
MEMBER = np.arange(RECORDS) % 2 == 0


def made_up(trees, trained=MEMBER, *, share=1.0, rate=1.0, seed=0, **more):
    """Random leaves, each with a count, and a value that needs the `rate`."""
    rng = np.random.default_rng(seed)
    leaves, slopes = rng.integers(LEAVES, size=(trees, RECORDS)), rng.normal(size=RECORDS)
    drawn = trained & (rng.random((trees, RECORDS)) < share)

    def batches(choice):
        for leaf, used in zip(leaves, drawn, strict=True):
            totals = [np.bincount(leaf, used * one, LEAVES) for one in (1, slopes * rate)]
            terms = share * np.column_stack([np.ones(RECORDS), slopes * choice.get("rate", rate)])
            yield Batch(leaf, terms, np.array(totals).T, 1e-6, ("count", "value"), 1 / share - 1)

    return Replay(batches, trees, **{"trained_on": trained.sum(), **more})


def auc(replay):
    return roc_auc_score(MEMBER, solve(replay, MEMBER.sum()).log_odds)


def fit_of(replay):
    return Fit.of(replay, solve(replay, MEMBER.sum()), MEMBER)


def test_fewer_equations_than_records_give_every_member_only_after_several_rounds():
    replay = made_up(16)
    once, often = (solve(replay, MEMBER.sum(), most_rounds=most) for most in (1, None))
    assert ((once.log_odds > 0) != MEMBER).sum() > 5
    assert ((often.log_odds > 0) == MEMBER).all() and often.settled and often.unexplained < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_the_three_ways_agree_with_the_closed_form(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    terms = sparse.random_array((40, 200), density=0.05 + 0.1 * seed, rng=rng, format="csr")
    system = System(terms, rng.normal(size=40), rng.uniform(0.5, 2, 40))
    mean, variance, dense = rng.random(200), rng.uniform(0.1, 0.3, 200), terms.toarray()
    spread = np.linalg.inv(dense.T @ (dense / system.noise[:, None]) + np.diag(1 / variance))
    best = spread @ (dense.T @ (system.totals / system.noise) + mean / variance)
    told = 1 / np.diag(spread) - 1 / variance > 1e-3
    doubt = 1 / (1 / np.diag(spread) - 1 / variance)[told]
    monkeypatch.setattr(least_squares, "_BAND", 7)
    monkeypatch.setattr(least_squares, "_DRAWS", 600)
    for cost in (0, 1e9):  # Every product is sparse, and then none is.
        monkeypatch.setattr(least_squares, "SPARSE_COST", cost)
        for way in (least_squares.by_records, least_squares.by_equations):
            found = way(system)(mean, variance)
            np.testing.assert_allclose(found.best, best, atol=1e-8)
            np.testing.assert_allclose(found.doubt[told], doubt, rtol=1e-5)
    found = least_squares.by_iteration(system, rng)(mean, variance)
    np.testing.assert_allclose(found.best, best, atol=0.02)
    np.testing.assert_allclose(1 / (1 / found.doubt + 1 / variance), np.diag(spread), rtol=0.15)


def test_under_row_sampling_the_odds_are_honest():
    odds = np.array([solve(made_up(60, share=0.5, seed=s), 120).log_odds for s in range(4)])
    chance, member = 1 / (1 + np.exp(-odds.ravel())), np.tile(MEMBER, 4)
    assert roc_auc_score(member, chance) > 0.8
    for side in (chance > 0.7, chance < 0.3):
        assert member[side].mean() == pytest.approx(chance[side].mean(), abs=0.06)


def test_an_omitted_setting_is_found_among_or_between_the_listed_values():
    listed = {"rate": (0.1, 0.3, 0.05, 1.0)}
    assert solve(made_up(30, rate=0.3, omitted=listed), 120).choice == {"rate": 0.3}
    tuned = made_up(30, rate=0.0731, omitted=listed, smooth=("rate",))
    assert solve(tuned, 120).choice["rate"] == pytest.approx(0.0731, rel=0.005)


def test_sums_that_were_replayed_wrongly_spoil_no_others_and_are_named():
    replay = made_up(50, rate=3, omitted={"rate": (1.0,)})
    assert auc(replay) > 0.99
    assert fit_of(replay).fits == "partly" and "Its values are not" in fit_of(replay).shortfall


def test_the_fit_tells_the_right_rows_from_some_and_from_others():
    right = fit_of(made_up(30))
    assert (right.fits, right.shortfall) == ("yes", "") and right.unexplained < 1e-6
    assert fit_of(made_up(40, share=0.7)).fits == "yes"
    other = fit_of(made_up(30, np.random.default_rng(1).permutation(MEMBER)))
    assert other.fits == "no" and other.unexplained == pytest.approx(1, abs=0.3)
    assert fit_of(made_up(6, np.random.default_rng(1).permutation(MEMBER))).fits == "no"
    more = fit_of(made_up(30, MEMBER | (np.arange(RECORDS) < 40)))
    assert more.fits == "partly" and "trained on 140 rows" in more.shortfall


def test_less_is_found_as_the_list_lacks_more_members():
    replay, draws, found = made_up(30), np.random.default_rng(0).random(RECORDS), []
    for share in (1, 0.9, 0.5):
        kept = shorter_list(MEMBER, draws, share)
        assert kept[MEMBER].sum() == round(120 * share) and kept[~MEMBER].all()
        found.append(roc_auc_score(MEMBER[kept], with_list(replay, {}, MEMBER, kept).log_odds))
    assert found[0] == 1 and found[0] > found[1] > found[2] > 0.6


def test_members_who_are_missing_unannounced_do_not_derail_it():
    kept = np.arange(6, RECORDS)
    found = solve(replace(on_list(made_up(40), kept), trained_on=None), MEMBER[kept].sum())
    assert found.settled and roc_auc_score(MEMBER[kept], found.log_odds) > 0.97


def test_sums_that_are_not_numbers_are_unread():
    def batches(_):
        yield Batch(np.zeros(9, int), np.full((9, 1), np.nan), np.ones((1, 1)), 0, ("value",))

    with pytest.raises(UnreadError):
        solve(Replay(batches, 1), 4)


def test_a_later_round_that_cannot_be_solved_leaves_the_sums_unread(monkeypatch):
    def failing(*arguments):
        yield next(rounds(*arguments))
        raise np.linalg.LinAlgError

    monkeypatch.setattr("mia_engine.attacks.equations.solver.rounds", failing)
    with pytest.raises(UnreadError, match="did not settle"):
        solve(made_up(16), 120)


def test_a_long_list_takes_only_as_many_trees_as_can_be_inverted(monkeypatch):
    monkeypatch.setattr(budget, "_MOST_RECORDS", 100)
    monkeypatch.setattr(budget, "_MOST_EQUATIONS", 320)
    found = solve(made_up(60), 120)
    assert (found.trees, found.iterated) == (26, False)
    monkeypatch.setattr(budget, "_MOST_EQUATIONS", 100)
    found = solve(made_up(60), 120)
    assert (found.trees, found.iterated) == (60, True)
    assert roc_auc_score(MEMBER, found.log_odds) > 0.99


@pytest.mark.parametrize(("trees", "unread"), [(4, False), (60, True)])
def test_a_model_is_unread_if_most_of_its_sums_were_left_out(monkeypatch, trees, unread):
    monkeypatch.setattr(budget, "_EXACT_PER_RECORD", 0)
    monkeypatch.setattr(budget, "_FEW_EQUATIONS", 40)
    part = FilePart("Trees", "Sums.", sums=lambda _: made_up(trees))
    solved = Solved.of(part, Candidates(None, MEMBER), MEMBER)
    assert solved.solution.trees == 3 and "The rest may give more" in " ".join(solved.notes())
    assert ("too large" in solved.why_unread) == unread


def test_answers_count_in_full_beside_useless_sums_and_not_at_all_beside_better_ones():
    rng, member = np.random.default_rng(0), np.arange(20_000) % 2
    one, other = (member - 0.5 + rng.normal(size=len(member)) for _ in range(2))
    np.testing.assert_allclose(combined(0 * one, one, 0.5), one)
    assert np.abs(combined(one + other, one, 0.5) - one - other).max() < 0.05 * np.abs(one).max()
