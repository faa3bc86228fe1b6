"""The check that every reader must pass: at the true membership, a replay's sums hold."""

import numpy as np
import pandas as pd


def table(size=400, classes=2, seed=0):
    """Rows, labels and who is a member. With no `classes`, the labels are positive numbers."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(size=(size, 5)), columns=list("abcde"))
    score = (rows.a + rows.b * rows.c + random.normal(size=size)).to_numpy()
    # The classes differ in size, so that weights and start scores matter.
    edges = np.quantile(score, np.linspace(0, 1, (classes or 1) + 1)[1:-1] ** 0.6)
    labels = np.digitize(score, edges) if classes else np.exp(score / 2)
    return rows, labels, np.arange(size) % 2 == 0


def misses(replay, member, **choice):
    """For each kind of sum, each equation's miss, and the error that the replay allows it."""
    choice = {name: values[0] for name, values in replay.omitted.items()} | choice
    found, batches = {}, list(replay.batches(choice))
    assert len(batches) == replay.count
    for batch in batches:
        inside = (np.arange(len(batch.totals))[:, None] == batch.leaf) * member.astype(float)
        sampling = np.diag(batch.sampling) if np.ndim(batch.sampling) == 2 else batch.sampling
        if np.ndim(batch.sampling) == 1:
            sampling = batch.sampling[:, None]
        allowed = np.sqrt(np.square(batch.rounding) + inside @ (batch.terms**2 * sampling))
        both = np.stack([inside @ batch.terms - batch.totals, allowed], axis=-1)
        for column, kind in enumerate(batch.kinds):
            found.setdefault(kind, []).append(both[~np.isnan(batch.totals[:, column]), column])
    each = {kind: np.concatenate(parts).T for kind, parts in found.items()}
    return {kind: both for kind, both in each.items() if both.size}


def assert_holds(replay, member, kinds, *, sampled=False, **choice):
    """The replay has just these `kinds` of sums, which hold for the members and for no others.

    Settings that the file omits take their first value, or the one in `choice`.
    """
    own, others = (misses(replay, one, **choice) for one in (member, ~member))
    assert set(own) == set(kinds), f"it has {sorted(own)}"
    for kind, (miss, allowed) in own.items():
        errors = np.abs(miss) / np.maximum(allowed, 1e-12)
        typical, wrong = np.sqrt(np.mean(errors**2)), np.abs(others[kind][0])
        assert typical < 1.5, f"{kind}: misses by {typical:.3g} times its allowance"
        if sampled:
            assert typical > 0.25, f"{kind}: misses by only {typical:.3g} of its allowance"
            assert np.abs(miss).mean() < wrong.mean(), f"{kind}: holds as well for others"
        else:
            assert errors.max() < 5, f"{kind}: one misses by {errors.max():.3g} times its allowance"
            assert np.median(allowed) < 1e-2 * wrong.mean(), f"{kind}: allows too much"
