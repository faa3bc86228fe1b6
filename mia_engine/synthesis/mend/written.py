"""The mended table as a file: the user's own, with the audited values in the cells that changed."""

import numpy as np

from mia_engine.data.writers.spelling import dates_like, numbers_like, pooled_like
from mia_engine.data.writers.stored import Stored
from mia_engine.synthesis.mend.coarsening import Pooling, Rounding
from mia_engine.synthesis.mend.mend import Mend


def mended_file(stored: Stored, mend: Mend, rows: np.ndarray) -> Stored:
    """`stored` has the original's rows in the same order, of which the marked `rows` stay.

    A column that was not audited, such as an ID, is left out.
    """
    names, values = mend.original.names, mend.original.synthetic.values
    for at, coarsen in mend.coarser.items():
        old, was = stored.column(names[at]), values[:, at]
        if isinstance(coarsen, Pooling):
            cells = pooled_like(old, coarsen.pools(was))
        elif isinstance(coarsen, Rounding):
            cells = numbers_like(old, was, coarsen(was), coarsen.decimals)
        else:
            cells = dates_like(old, names[at], was, coarsen(was))
        stored = stored.with_column(names[at], cells)
    return stored.keeping([names[at] for at in mend.columns], rows)
