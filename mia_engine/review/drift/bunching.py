"""Signs that rows share people, where no column says so and the features may not show it."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from mia_engine.core.seeds import stream
from mia_engine.data.inputs import Table
from mia_engine.data.people import MOST_ROWS
from mia_engine.data.records import AnsweredRecords, Records
from mia_engine.metrics.curve import unit_ranks
from mia_engine.signals.measures import signals_of

# In standard errors. Independent rows pass it about once in 1,000 files.
_CLEAR = 3.3
# In a shorter run of rows, a trend looks like a bunch.
_SHORTEST = 4 * MOST_ROWS
_MOST_COLUMNS = 10


def seem_to_share_people(records: Records, seed: int) -> bool:
    """A file of outputs is judged by its losses, and a table by its first features."""
    if records.person is not None or records.suspected_person is not None:
        return False
    if isinstance(records, AnsweredRecords):
        loss = signals_of(
            records.outputs.take(np.arange(records.audited)), records.known_labels
        ).loss
    elif isinstance(records.inputs, Table) and records.encoded.values.shape[1]:
        loss = np.mean(
            [unit_ranks(one) for one in records.encoded.values.T[:_MOST_COLUMNS]], axis=0
        )
    else:
        return False
    as_filed = np.argsort(records.rows[: records.audited])
    member, classes = records.member[as_filed], records.class_codes[as_filed]
    return in_bunches(member, classes, loss[as_filed], stream(seed, "bunches"))


def in_bunches(
    member: np.ndarray, classes: np.ndarray, loss: np.ndarray, rng: np.random.Generator
) -> bool:
    """Whether rows that stand together have like losses, or rows of like loss share a side.

    What a class or a leak explains is taken out first.
    """
    ranks = pd.Series(unit_ranks(loss))
    ranks = (ranks - ranks.groupby([classes, member]).transform("mean")).to_numpy()
    by_loss = np.lexsort((rng.random(len(loss)), -loss, classes))
    in_classes = np.split(member[by_loss] * 1.0, np.flatnonzero(np.diff(classes[by_loss])) + 1)
    sides = np.concatenate([one - isotonic_regression(one).x for one in in_classes])
    return max(_nearness(ranks[member], ranks[~member]), _nearness(sides)) > _CLEAR


def _nearness(*runs: np.ndarray) -> float:
    """How much more each value resembles the next than one too far on to be the same person's.

    Sorting, or any slow trend, raises both alike.
    """
    lead = squares = 0.0
    for run in (one for one in runs if len(one) >= _SHORTEST):
        near, far = run[:-MOST_ROWS] * run[1 : 1 - MOST_ROWS], run[:-MOST_ROWS] * run[MOST_ROWS:]
        lead += float((near - far).sum())
        squares += float(near @ near + far @ far)
    return lead / max(squares, 1e-12) ** 0.5
