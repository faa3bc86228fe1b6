"""The repairs. Each trains a model from the members' rows, by a library's `fit` and `answers`."""

from typing import Any

import numpy as np

from mia_engine.models.repair.portable.rows import coarsened, folds_of, in_order, made_up, taught


def retrained(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, library: Any) -> Any:
    """Train on the members themselves."""
    rows, labels, people = in_order(rows, labels, people)
    return library.fit(rows, labels, None, plan["model"], np.random.default_rng(seed))


def on_coarse_rows(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, library: Any) -> Any:
    """Train on the members, with no value that few of them have."""
    rows, labels, people = in_order(rows, labels, people)
    rows, rng = coarsened(rows, people, plan["pool"]), np.random.default_rng(seed)
    return library.fit(rows, labels, None, plan["model"], rng)


def student(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, library: Any) -> Any:
    """Train a small teacher on the members, and the model on made-up rows that it labels."""
    rows, labels, people = in_order(rows, labels, people)
    rows, rng = coarsened(rows, people, plan["pool"]), np.random.default_rng(seed)
    teacher, lessons = library.fit(rows, labels, None, plan["teacher"], rng), made_up(rows, rng)
    said = library.answers(teacher, lessons)
    return library.fit(*taught(lessons, said, labels, plan["soft"], rng), plan["model"], rng)


def out_of_fold(rows: Any, labels: Any, people: Any, seed: Any, plan: Any, library: Any) -> Any:
    """Train on the members, each labelled by a small teacher that never saw them."""
    rows, labels, people = in_order(rows, labels, people)
    rows, rng = coarsened(rows, people, plan["pool"]), np.random.default_rng(seed)
    folds, each = folds_of(rows, people, rng), []
    for fold in np.unique(folds):
        others = folds != fold
        teacher = library.fit(rows[others], labels[others], None, plan["teacher"], rng)
        each.append(library.answers(teacher, rows[~others]))
    rows, said = rows.iloc[np.argsort(folds, kind="stable")], np.concatenate(each)
    return library.fit(*taught(rows, said, labels, plan["soft"], rng), plan["model"], rng)
