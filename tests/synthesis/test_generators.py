"""The built-in generators, and the guess at which of them made a table."""

import numpy as np
import pytest

from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.shadows.plan import shadow_membership
from mia_engine.synthesis.generators import NAMES, Generator
from mia_engine.synthesis.guess import (
    GOOD_MATCH,
    Guessed,
    guess_from_members,
    guess_generator,
    likeness,
)
from mia_engine.synthesis.shadows import shadow_tables
from mia_engine.synthesis.signals.gaps import follows_the_records
from mia_engine.synthesis.signals.reading import reader_of
from tests.synthesis.attacked import (
    INCOME,
    JOB,
    MEMBER,
    MEMBERS,
    WEIGHT,
    people,
    release_of,
    with_column,
)

EVERY = [*map(Generator, NAMES), Generator("trees", smooth=True)]
REAL = people(2 * MEMBERS, 0)
TRAINED = REAL.take(MEMBER)
TREES = Generator("trees")


@pytest.mark.parametrize("generator", EVERY, ids=lambda one: one.title)
def test_a_table_keeps_the_form_and_the_relations_of_its_rows(generator):
    made = generator.sample(TRAINED, 2000, 1).values
    assert made.shape == (2000, 6)
    assert (made[:, INCOME] % 1 == 0).all()
    assert np.isin(made[:, JOB], TRAINED.values[:, JOB]).all()
    assert np.isnan(made[:, WEIGHT]).mean() == pytest.approx(0.05, abs=0.03)
    assert np.corrcoef(made[:, JOB], np.log(made[:, INCOME]))[0, 1] > 0.35
    backward = generator.sample(TRAINED.take(slice(None, None, -1)), 2000, 1)
    np.testing.assert_array_equal(backward.values, made)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("generator", EVERY, ids=lambda one: one.title)
def test_awkward_columns_are_taken(generator):
    values = np.column_stack([np.full(2000, 7.0), np.full(2000, np.nan), np.arange(2000.0)])
    kinds = np.array([False, False, True])
    for rows in (1, 3, 2000):
        made = generator.sample(Encoded(values[:rows], kinds), 50, 0).values
        assert (made[:, 0] == 7).all() and np.isnan(made[:, 1]).all()
        assert np.isin(made[:, 2], values[:rows, 2]).all()
    assert generator.sample(Encoded(values[:, 2:], kinds[2:]), 9, 0).values.shape == (9, 1)


def test_an_unknown_generator_is_refused():
    with pytest.raises(InputError, match="copula"):
        Generator("gan")


@pytest.mark.parametrize("generator", [TREES, Generator("noisy-copies")], ids=lambda one: one.name)
def test_the_guess_finds_the_family_that_made_the_table(generator):
    guessed = guess_generator(release_of(REAL, generator.sample(TRAINED, MEMBERS, 5)), 0)
    assert (guessed.generators[0].name, guessed.generators[0].smooth) == (generator.name, False)
    assert guessed.match >= GOOD_MATCH


def test_a_guess_makes_tables_as_large_and_as_coarse_as_the_release():
    made = with_column(TREES.sample(TRAINED, 2 * MEMBERS, 5), INCOME, lambda x: x.round(-3))
    table = Guessed((TREES,), 1, 1).maker(release_of(REAL, made))(np.arange(100), 0)
    assert len(table) == 200
    assert not (table.values[:, INCOME] % 1000).any()


def test_shadows_by_the_same_generator_are_like_the_release_and_others_are_not():
    release = release_of(REAL, TREES.sample(TRAINED, MEMBERS, 5))
    plan = shadow_membership(len(REAL), MEMBERS, 4, 0)
    same, other = (
        likeness(release, shadow_tables(Guessed((one,), 1, 1).maker(release), plan, 0), 0)
        for one in (TREES, Generator("copula"))
    )
    assert same >= GOOD_MATCH > other


def test_with_members_alone_a_generator_stands_in_only_for_a_table_that_leaks_as_it_does():
    def match(table):
        return guess_from_members(release_of(TRAINED, table), 0).match

    with_copies = Generator("copula").sample(TRAINED, MEMBERS, 5)
    with_copies.values[:9] = TRAINED.values[:9]
    assert match(TREES.sample(TRAINED, MEMBERS, 5)) >= GOOD_MATCH
    assert match(Generator("network").sample(people(MEMBERS, 9), MEMBERS, 5)) < GOOD_MATCH
    assert match(with_copies) < GOOD_MATCH


def test_only_a_table_from_these_records_is_seen_to_follow_them():
    def follows(table):
        return follows_the_records(reader_of(release_of(TRAINED, table)))

    assert follows(TRAINED) and follows(TREES.sample(TRAINED, MEMBERS // 3, 5))
    assert not any(follows(people(MEMBERS, seed)) for seed in range(1, 11))
