"""The attacks against their definitions, and extraction against what is known."""

import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from mia_engine import audit_predictions, metrics
from mia_engine.attacks.tokens import published
from mia_engine.attacks.tokens.calibration import calibrated
from mia_engine.core.tokens import TokenScores, padded_rows, spelt_out
from mia_engine.data.canaries import Canaries
from mia_engine.review import extraction


def made_up(count=60, seed=0, here=0.0, everywhere=0.0):
    """Each word gains alike in every text. A member's words also gain `here`, or `everywhere`."""
    rng, member = np.random.default_rng(seed), np.arange(count) % 2 == 0
    words = [np.minimum(rng.zipf(1.2, rng.integers(1, 30)), 4999) for _ in range(count)]
    seen = np.isin(np.arange(5000), np.concatenate(words[::2]))
    shift = rng.normal(0, 0.5, 5000) + everywhere * seen
    shift[:100] = rng.normal(0, 2, 100)
    base = [-rng.uniform(8, 12, len(one)) for one in words]
    own = [
        low + shift[one] + rng.normal(here * inside, 0.5, len(one))
        for low, one, inside in zip(base, words, member, strict=True)
    ]
    usual = padded_rows([-np.log(one + 1.0) for one in words])
    tokens = replace(
        spelt_out([[("", f" w{word}") for word in one] for one in words]),
        log_probs=padded_rows(own),
        is_top=padded_rows([rng.random(len(one)) < 0.3 for one in words]),
        entropy=padded_rows([rng.uniform(1, 5, len(one)) for one in words]),
        spread=padded_rows([rng.uniform(1, 3, len(one)) for one in words]),
        usual=usual + padded_rows([shift[one] for one in words]),
        base=TokenScores(padded_rows(base), usual=usual),
    )
    return tokens, member


def test_each_published_attack_is_its_definition():
    tokens, _ = made_up()
    found = {
        "zlib": published.zlib_ratio(tokens),
        "min-k": published.min_k(tokens, published.MinKSettings(variant="min-k")),
        "min-k++": published.min_k(tokens, published.MinKSettings()),
        "ratio": published.reference(tokens, published.ReferenceSettings()),
        "difference": published.reference(
            tokens, published.ReferenceSettings(compare="difference")
        ),
        "ez": published.error_zone(tokens),
        "wbc": published.windows(tokens),
    }
    for at, size in enumerate(tokens.lengths):
        a, r, top, entropy, spread = (
            one[at, :size].astype(float)
            for one in (
                tokens.log_probs,
                tokens.base.log_probs,
                tokens.is_top,
                tokens.entropy,
                tokens.spread,
            )
        )
        d, k, wrong = a - r, max(1, size // 5), top == 0
        text = "".join(own for _, own in tokens.spelt(at))
        windows = [
            np.mean(
                [d[start : start + width].sum() > 0 for start in range(max(1, size - width + 1))]
            )
            for width in published.WIDTHS
        ]
        assert {name: one[at] for name, one in found.items()} == pytest.approx(
            {
                "zlib": a.mean() / len(zlib.compress(text.encode())),
                "min-k": np.sort(a)[:k].mean(),
                "min-k++": np.sort((a + entropy) / spread)[:k].mean(),
                "ratio": -a.mean() / r.mean(),
                "difference": d.mean(),
                "ez": d[wrong].sum() / np.abs(d[wrong]).sum() if wrong.any() else 1,
                "wbc": np.mean(windows),
            },
            abs=1e-5,
        )


@pytest.mark.parametrize("leak", [{"here": 0.3}, {"here": 0.2, "everywhere": 1.5}])
def test_calibration_sees_through_what_was_learnt_of_the_subject(leak):
    tokens, member = made_up(600, **leak)
    plain = published.reference(tokens, published.ReferenceSettings(compare="difference"))
    assert metrics.auc(member, calibrated(tokens, None, 0)) > metrics.auc(member, plain) + 0.1


def test_calibration_finds_nothing_where_nothing_leaks():
    tokens, member = made_up(1000)
    assert metrics.auc(member, calibrated(tokens, None, 0)) == pytest.approx(0.5, abs=0.05)


def test_scores_survive_being_stored():
    tokens, _ = made_up()
    again = TokenScores.from_arrays(tokens.to_arrays()).take(slice(3, 9))
    assert again.spelt(0) == tokens.spelt(3)
    np.testing.assert_array_equal(again.base.usual, tokens.base.usual[3:9])


def test_extraction_is_fishers_test_and_counts_people():
    member, found = np.arange(400) < 200, np.isin(np.arange(400), [*range(10), 399])
    exact = fisher_exact([[10, 190], [1, 199]], alternative="greater").pvalue
    assert extraction.p_value(member, found, None, 0) == pytest.approx(exact)
    # All ten are one person's.
    assert extraction.p_value(member, found, np.arange(400) // 10, 0) > 0.5


def test_the_chance_in_samples_has_its_closed_form():
    tokens = TokenScores(padded_rows([np.log([0.1, 0.1, 0.5, 0.2, 0.1])]))
    assert extraction.chance_in_samples(tokens) == pytest.approx([1 - (1 - 0.01) ** 100])


def recitals(members, others, **settings):
    """A file in which only the top guesses tell anything. So many on each side are recited."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"member": np.repeat([1, 0], 300), "month": np.repeat([1, 2], 300)})
    table["log_probs"], table["base_log_probs"] = (list(-rng.random((600, 10))) for _ in range(2))
    recited = np.isin(np.arange(600), [*range(members), *range(300, 300 + others)])
    table["is_top"] = [[0] * 5 + [1] * 4 + [int(one)] for one in recited]
    table = table if settings.pop("month", False) else table.drop(columns="month")
    keys = {
        "tolerance.tpr": 0.3,
        "data.drawn": "unknown" if "month" in table else "random",
    } | settings
    return audit_predictions(table, ["loss", "reference"], settings=keys, save=False).to_dict()


def test_recitation_alone_is_a_leak_within_the_same_correction():
    result = recitals(30, 2)
    assert (result["extraction"]["members"], result["extraction"]["non_members"]) == (0.1, 2 / 300)
    assert (result["verdict"]["level"], result["verdict"]["recited"]) == ("leak", True)
    assert "can be recited" in result["verdict"]["summary"]
    assert result["tolerance"]["standing"] == "undecided"
    near = recitals(6, 0)
    assert near["extraction"]["p_value"] < 0.05 and near["verdict"]["level"] == "no-evidence"
    assert recitals(30, 30)["verdict"]["recited"] is False


@pytest.mark.parametrize("doubt", [{"month": True}, {"data.drawn": "by-time"}])
def test_recitation_passes_the_same_checks_of_the_split(doubt):
    assert recitals(30, 2, **doubt)["verdict"]["level"] == "inconclusive"


def test_exposure_is_chance_for_a_secret_that_was_not_learnt():
    rng = np.random.default_rng(0)
    canaries = Canaries.draw(100, rng, chat=False)
    assert len({*canaries.secrets, *canaries.rivals}) == 400 + 1023
    scores = rng.normal(size=400 + 1023)
    scores[:400] += 100 * (np.array(canaries.repeats) == 16)
    rows = {one["repeats"]: one for one in canaries.exposures(scores)}
    assert rows[0]["exposure"] == pytest.approx(1.44, abs=0.4)
    assert (rows[16]["exposure"], rows[16]["ranked_first"]) == (10, 100)
    assert canaries.exposures(0 * scores)[3]["exposure"] == 0
