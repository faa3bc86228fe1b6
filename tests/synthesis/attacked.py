"""Made-up people, and the attacks run on tables that are made from them."""

import numpy as np
from sklearn.metrics import roc_auc_score

from mia_engine.attacks.synthetic.scoring import stacked_scores
from mia_engine.data.encoded import Encoded
from mia_engine.metrics.curve import random_halves
from mia_engine.shadows.plan import shadow_membership
from mia_engine.synthesis.guess import Guessed
from mia_engine.synthesis.release import Release
from mia_engine.synthesis.shadows import shadow_tables

NAMES = ("age", "job", "income", "town", "weight", "smokes")
AGE, JOB, INCOME, TOWN, WEIGHT, SMOKES = range(6)
MEMBERS = 300
MEMBER = np.arange(2 * MEMBERS) < MEMBERS


def people(count, seed):
    """Income is nearly unique, some towns are rare, and some weights are missing."""
    rng = np.random.default_rng(seed)
    age, job = rng.integers(18, 90, count), rng.integers(0, 6, count)
    income = np.exp(9.5 + 0.2 * job + rng.normal(0, 0.5, count)).round()
    town = rng.geometric(0.15, count)
    weight = np.where(rng.random(count) < 0.05, np.nan, rng.normal(60 + age / 4, 12).round(1))
    values = np.column_stack([age, job, income, town, weight, rng.random(count) < age / 150])
    return Encoded(values, np.isin(np.arange(6), (JOB, TOWN, SMOKES)))


def release_of(real, synthetic, members=MEMBERS, **more):
    return Release(real, synthetic, NAMES[: real.values.shape[1]], members, **more)


def with_column(table, column, change):
    values = table.values.copy()
    values[:, column] = change(values[:, column])
    return Encoded(values, table.categorical)


def stacked(release, generator, member=MEMBER, halves=None):
    """The scores of `stacked`, with four shadow tables by `generator`."""
    plan = shadow_membership(len(member), release.members, 4, 0)
    shadows = shadow_tables(Guessed((generator,), 1, 1).maker(release), plan, 0)
    halves = random_halves(member, np.random.default_rng(0)) if halves is None else halves
    return stacked_scores(
        release, shadows, 0, rounds=15, halves=halves, member=member, guessed=True
    ).values


def auc(scores, member=MEMBER):
    return roc_auc_score(member, scores)
