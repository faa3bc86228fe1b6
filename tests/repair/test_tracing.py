"""The attack on a student's sums finds a planted leak, and nothing where there is none."""

import numpy as np
import pandas as pd
import pytest

from mia_engine.attacks.equations.made_up import traced
from mia_engine.metrics.curve import Roc
from mia_engine.models.file.made_up import MadeUp, Reading
from mia_engine.models.repair.portable.rows import made_up, mixed

RECORDS, COLUMNS, VALUES = 2000, 8, 25


def auc_of(source, seed):
    """A tree for each column, with a leaf for each value, is trained on rows made from `source`."""
    rng = np.random.default_rng(seed)
    everyone = pd.DataFrame(rng.integers(VALUES, size=(2 * RECORDS, COLUMNS)))
    listed, lessons = everyone[:RECORDS], made_up(everyone[source], rng)

    def read(rows):
        return Reading(rows.to_numpy(), np.zeros((len(rows), 0)))

    student = MadeUp(
        [VALUES] * COLUMNS,
        len(lessons),
        lambda places: read(lessons[places]),
        lambda first, second, rng: read(mixed(listed, first, second, rng)),
    )
    return Roc.of(np.arange(RECORDS) < RECORDS // 2, traced(student, RECORDS, rng)).auc


def test_it_comes_near_the_best_test_on_the_members_own_counts():
    """With E free counts of the members themselves, that is Φ(√(2E / N)), which is 0.67 here."""
    aucs = [auc_of(slice(RECORDS // 2), seed) for seed in range(4)]
    assert 0.62 < np.mean(aucs) < 0.68


def test_a_student_of_other_people_shows_nothing():
    aucs = [auc_of(slice(RECORDS, 3 * RECORDS // 2), seed) for seed in range(4)]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.02)
