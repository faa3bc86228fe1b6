"""Blind baselines: can members be told from non-members without ever asking the model?"""

from typing import Any

import numpy as np

from mia_engine.attacks.attack import ranked_within
from mia_engine.data.records import Records
from mia_engine.data.splits import check_enough
from mia_engine.data.texts import STYLE
from mia_engine.metrics.curve import random_halves, unit_ranks
from mia_engine.metrics.significance import holm, three_tests
from mia_engine.metrics.summary import parts_of
from mia_engine.models.inputs import Inputs
from mia_engine.models.plain import out_of_fold
from mia_engine.seeds import stream, subseed

_FOLDS = 3
_MOST_NAMED = 5
_STRATA = 40
# The share of a difference that matching is not trusted to have removed.
_LEFT_BY_MATCHING = 0.5


def blind_baselines(
    records: Records, seed: int, unmatched: Records | None = None
) -> dict[str, dict[str, Any]]:
    """Each baseline's three tests, and whether it fired. The first names the columns at fault.

    Matching silences the baselines by design, even where it leaves a difference that the model can
    see. So one that fired on the `unmatched` records gives, for each test, what may be `left`.
    """
    member = records.member
    looks, half, ease = _blind_scores(records, stream(seed, "blind baselines"))
    baselines: dict[str, dict[str, Any]] = {}
    for name, scores, halves in (
        ("records", ranked_within(looks, half), half),
        ("difficulty", ease, None),
    ):
        tests = three_tests(member, scores, parts_of(len(member), halves), subseed(seed, name))
        p_value = min(holm([test.p_value for test in tests.values()]))
        baselines[name] = {
            "fired": p_value < 0.05,
            "p_value": p_value,
            "tests": {key: test.to_json() for key, test in tests.items()},
        }
    baselines["records"]["columns"] = _differing(records) if baselines["records"]["fired"] else []
    if unmatched is not None:
        for name, before in blind_baselines(unmatched, seed).items():
            if before["fired"]:
                baselines[name]["left"] = _left(before["tests"], float(unmatched.member.mean()))
    return baselines


def matched(records: Records, seed: int) -> Records:
    """As many members as non-members from each stratum of what the baselines make of them."""
    from sklearn.linear_model import LogisticRegression

    rng, member = stream(seed, "matching"), records.member
    looks, _, ease = _blind_scores(records, rng)
    both = np.column_stack(
        [unit_ranks(looks), unit_ranks(ease), unit_ranks(ease) ** 4, (1 - unit_ranks(ease)) ** 4]
    )
    propensity = LogisticRegression(C=100).fit(both, member).decision_function(both)
    strata = (unit_ranks(propensity) * min(_STRATA, max(2, len(member) // 20))).astype(int)
    kept = []
    for stratum in np.unique(strata):
        sides = [
            rng.permutation(np.flatnonzero((strata == stratum) & side))
            for side in (member, ~member)
        ]
        kept += [side[: min(map(len, sides))] for side in sides]
    return check_enough(records.keeping(np.concatenate(kept)), " that match the other group")


def _left(tests: dict[str, Any], member_share: float) -> dict[str, float]:
    """Matched groups are of one size, so on them chance gives a half on every test."""
    left = {}
    for name, test in tests.items():
        chance = 0.5 if name == "auc" else member_share
        excess = max(0.0, (test["value"] - chance) / (1 - chance))
        left[name] = (1 + _LEFT_BY_MATCHING * excess) / 2
    return left


def _with_labels(records: Records) -> Inputs:
    inputs = records.inputs.take(slice(records.audited))
    values = inputs.values
    if inputs.image:
        # A shift in brightness or contrast is spread too thinly over the pixels for a forest.
        values = np.column_stack([values, values.mean(axis=1), values.std(axis=1)])
    coded = np.pad(inputs.categorical, (0, values.shape[1] - len(inputs.categorical)))
    return Inputs(
        np.column_stack([values, records.labels]), np.append(coded, not records.regression)
    )


def _blind_scores(records: Records, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Membership guessed from the records alone, with its halves; and how easy each record is."""
    member, labels = records.member, records.labels
    half = random_halves(member, rng)
    looks = out_of_fold(_with_labels(records), member, half, rng)[:, 1]
    # Non-members that are merely harder have a higher loss under any model.
    folds = rng.permutation(len(labels)) % _FOLDS
    inputs = records.inputs.take(slice(records.audited))
    answers = out_of_fold(inputs, labels, folds, rng, regression=records.regression)
    ease = (
        -np.abs(answers[:, 0] - labels)
        if records.regression
        else answers[np.arange(len(labels)), labels]
    )
    return looks, half, ease


def _differing(records: Records) -> list[str]:
    """The columns that differ between the groups after Holm's correction, the clearest first."""
    from scipy.stats import chi2_contingency, ks_2samp

    inputs, member = _with_labels(records), records.member
    names = [str(name) for name in records.features if name != records.text]
    named = dict(enumerate(names + list(STYLE) * bool(records.text)))
    if records.image:
        named = {len(names): "brightness", len(names) + 1: "contrast"}
    named[inputs.values.shape[1] - 1] = "the label"
    p_values = []
    for place in named:
        column = np.nan_to_num(inputs.values[:, place], nan=-np.inf)
        if inputs.categorical[place]:
            codes = np.unique(column, return_inverse=True)[1]
            counts = [
                np.bincount(codes[side], minlength=codes.max() + 1) for side in (member, ~member)
            ]
            p_values.append(chi2_contingency(counts).pvalue)
        else:
            p_values.append(ks_2samp(column[member], column[~member], method="asymp").pvalue)
    ranked = sorted(zip(holm(p_values), named.values(), strict=True))
    return [name for p_value, name in ranked if p_value < 0.05][:_MOST_NAMED]
