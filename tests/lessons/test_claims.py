"""Each lesson's computation shows what its text says, at the positions that its text names."""

import numpy as np
import pytest

from mia_engine.present.lessons import (
    averages,
    base_rates,
    colluding,
    exposure,
    file,
    fooling,
    game,
    overfitting,
    privacy,
    reciting,
    secret,
)
from mia_engine.present.lessons.course import course
from mia_engine.theory import advantage as theory

LESSONS = {lesson.name: lesson for lesson in course()}


def stages(name):
    """The controls at the start, and after each reveal."""
    lesson = LESSONS[name]
    return [lesson.positions(), *(lesson.positions(one.moves) for one in lesson.predictions)]


def advantage(made):
    return made.tpr - made.fpr


def assert_within_interval(predicted, made):
    low, high = made.advantage_interval(0.001)
    assert low <= predicted <= high


def test_longer_training_helps_the_attacker_and_not_the_model():
    start, longer = stages("game")
    assert longer["rounds"] == 10 * start["rounds"]
    assert advantage(game.measure(**longer)) > advantage(game.measure(**start)) + 0.2
    before, after = (game.answers(one["rounds"])[1][~game.MEMBER].mean() for one in (start, longer))
    assert after == pytest.approx(before, abs=0.015)


def test_the_game_deals_fairly_and_scores_the_player():
    truth = [game.deal(100, 7, turn).member for turn in range(400)]
    assert np.mean(truth) == pytest.approx(0.5, abs=0.08)
    assert game.score(100, 7, truth)["advantage"].startswith("1.00")
    assert game.score(100, 7, [True] * 400)["advantage"].startswith("0.00")
    assert game.score(100, 7, [True])["advantage"] == "–"


@pytest.mark.parametrize("records", LESSONS["overfitting"].controls["records"].stops)
def test_ridge_follows_the_theory(records):
    for fit in overfitting.measure(records).values():
        assert_within_interval(theory.gaussian_known(fit.ratio), fit.made)


def test_freedom_leaks_and_more_records_dilute_it():
    start, free, many = (
        overfitting.measure(one["records"])[one["penalty"]] for one in stages("overfitting")
    )
    assert start.advantage < 0.3
    assert free.advantage > 0.9
    assert many.advantage < 0.1


@pytest.mark.parametrize("exposed", LESSONS["averages"].controls["exposed"].stops)
def test_the_two_attacks_have_one_auc(exposed):
    broad, sharp = averages.measure(exposed)
    assert f"{broad.auc:.2f}" == f"{sharp.auc:.2f}"


def test_only_low_rates_and_rta_tell_them_apart():
    start, careful, running = stages("averages")
    broad, sharp = averages.measure(start["exposed"])
    assert sharp.tpr_at(start["fpr"]) == pytest.approx(broad.tpr_at(start["fpr"]), abs=0.01)
    assert sharp.tpr_at(careful["fpr"]) > 20 * broad.tpr_at(careful["fpr"])
    assert sharp.rta_at(running["fpr"]) > broad.rta_at(running["fpr"]) + 0.02


def test_the_odd_record_scores_lower_and_is_more_exposed():
    typical, odd = (exposure.measure(**one) for one in stages("exposure"))
    assert odd.inside.mean() < typical.outside.mean()
    assert typical.right < 0.65 * exposure.TARGETS
    assert odd.right > 0.95 * exposure.TARGETS


@pytest.mark.parametrize("shadows", LESSONS["exposure"].controls["shadows"].stops)
def test_unusual_records_tend_to_be_the_more_exposed(shadows):
    stops = LESSONS["exposure"].controls["unusual"].stops
    right = [exposure.measure(one, shadows).right for one in stops]
    assert max(right[:3]) < min(right[3:])


def test_precision_follows_the_base_rate():
    even, rare, careful = (
        base_rates.measure(**one).precision(one["prior"])[0] for one in stages("base-rates")
    )
    assert even > 0.9
    assert rare < 0.2
    assert careful > 0.7


def test_new_records_expose_the_best_try_and_the_blind_baseline_the_shift():
    alike, shifted = (fooling.measure(one["shift"]) for one in stages("fooling")[1:3])
    assert 0.6 < alike.reported[-1] < 0.7
    assert [alike.reported[0], *alike.held_out, alike.blind] == pytest.approx([0.5] * 152, abs=0.03)
    assert shifted.blind > shifted.held_out[-1] > 0.65
    assert shifted.adjusted[-1] == pytest.approx(0.5, abs=0.03)


def test_drift_hides_a_real_leak_until_it_is_allowed_for():
    stage = stages("fooling")[3]
    leaky = fooling.measure(stage["shift"], stage["leak"])
    assert leaky.blind >= leaky.held_out[-1] and leaky.adjusted[-1] > 0.56


def test_new_visits_of_the_same_people_keep_a_false_leak():
    same_people = fooling.measure(0, 0, stages("fooling")[4]["visits"])
    assert same_people.held_out[-1] > 0.65 > 0.53 > fooling.measure(0).held_out[-1]
    assert [same_people.held_out[0], same_people.blind] == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize("memory", LESSONS["secret"].controls["memory"].stops)
def test_attribute_inference_follows_the_theory(memory):
    for influence in secret.INFLUENCES:
        guesses = secret.measure(influence, memory)
        assert_within_interval(guesses.predicted, guesses.right)


def test_the_gap_needs_both_memory_and_modest_influence():
    at_first = stages("secret")[0]
    shown = [one for one in secret.INFLUENCES if one <= at_first["influence"]]
    gaps = [advantage(secret.measure(one, at_first["memory"]).right) for one in shown]
    assert gaps == sorted(gaps)
    start, huge, general = (secret.measure(**one).right for one in stages("secret"))
    assert advantage(start) > 0.3
    assert min(huge.tpr, huge.fpr) > 0.99
    assert general.fpr > 0.8
    assert_within_interval(0, general)


def test_only_the_key_holder_sees_collusion():
    honest, marked = (colluding.measure(**one) for one in stages("colluding"))
    assert marked.test_accuracy == pytest.approx(honest.test_accuracy, abs=0.01)
    assert marked.train_accuracy - marked.test_accuracy < 0.08
    assert marked.ordinary[1][0] < 0 < marked.ordinary[1][1]
    for keys in range(colluding.MOST_KEYS + 1):
        assert_within_interval(theory.colluding(10, keys), colluding.measure(keys).keyed)


@pytest.mark.parametrize("epsilon", [0.1, 1, 8])
def test_the_noise_spends_the_stated_budget(epsilon):
    """Delta is the area by which one Gaussian exceeds e^epsilon times its neighbour."""
    mu = np.sqrt(privacy.STEPS) / privacy.noise_multiplier(epsilon)
    x = np.linspace(-12, 16, 200_001)
    excess = np.exp(-((x - mu) ** 2) / 2) - np.exp(epsilon - x**2 / 2)
    delta = np.trapezoid(np.maximum(excess, 0), x) / np.sqrt(2 * np.pi)
    assert delta == pytest.approx(privacy.DELTA, rel=1e-3)


@pytest.mark.parametrize("records", LESSONS["privacy"].controls["records"].stops)
def test_no_measurement_passes_the_ceiling(records):
    for epsilon, outcome in privacy.measure(records).items():
        assert advantage(outcome.made) < theory.dp_bound(epsilon, privacy.DELTA)


def test_privacy_costs_accuracy_and_records_buy_it_back():
    assert theory.dp_bound(stages("privacy")[1]["epsilon"], privacy.DELTA) < 0.5
    loose, tight, plentiful = (
        privacy.measure(one["records"])[one["epsilon"]].accuracy for one in stages("privacy")
    )
    assert tight < 2 / 3 * loose
    assert plentiful > 0.9 * loose


def test_a_planted_pin_rises_and_repeats_get_it_recited():
    start, long, repeated = (
        reciting.measure(one["repeats"])[one["passes"]] for one in stages("reciting")
    )
    assert start.secret > 500 and start.written != reciting.SECRET
    assert long.secret <= 10 and long.control > 100
    assert repeated.written == reciting.SECRET
    assert reciting.measure(0)[30].secret > 100


def test_a_pin_is_recognised_before_it_is_recited_and_repeats_bring_that_sooner():
    def first(repeats, holds):
        return min(passes for passes, one in reciting.measure(repeats).items() if holds(one))

    recited = [first(times, lambda one: one.written == reciting.SECRET) for times in (1, 4, 16)]
    assert first(1, lambda one: one.secret <= 100) < recited[0]
    assert recited[0] > 5 * recited[1] > 5 * recited[2]


def test_a_model_that_answers_discreetly_gives_up_its_members_by_its_file():
    stumps, small, half_listed, sampled = (file.measure(**one) for one in stages("file"))
    assert file.caught(stumps.file) < 0.1
    assert file.caught(small.answers) < 0.04 and file.caught(small.file) > 0.25
    assert file.caught(half_listed.file) < file.caught(small.file) / 3
    assert 5 * file.FPR < file.caught(sampled.file) < file.caught(small.file) / 1.5
    more_leaves = file.measure(16, stages("file")[3]["sampling"], 1)
    assert file.caught(more_leaves.file) > file.caught(sampled.file)
