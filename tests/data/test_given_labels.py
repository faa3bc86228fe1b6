"""Labels from Python are one class or number for each record, or are refused by their kind."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mia_engine.core.errors import InputError
from mia_engine.data.given import joined

ROWS = np.zeros((4, 2))
EVENT, TIME = [True, False, True, True], [2.5, 7.0, 1.0, 3.0]
TAGS = np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0], [1, 1, 0]])


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (np.rec.fromarrays([EVENT, TIME], names="event,time"), "survival model"),
        (pd.DataFrame({"time": TIME, "event": EVENT}), "survival model"),
        (list(zip(EVENT, TIME, strict=True)), "survival model"),
        (TAGS, "multi-label model: train has 3 labels"),
        (sparse.csr_matrix(TAGS), "multi-label model"),
        ([["a"], ["a", "b"], [], ["c"]], "multi-label model"),
        (pd.Series([{"a"}, {"b"}, {"a", "b"}, set()]), "multi-label model"),
        (np.column_stack([TIME, TIME]), "multi-output model"),
        (np.arange(24).reshape(4, 2, 3), "multi-output model"),
        (np.eye(3)[[0, 1, 2, 0]], "one-hot.*argmax"),
        (3, "one label for each record"),
    ],
)
def test_other_kinds_are_refused(labels, words):
    with pytest.raises(InputError, match=words):
        joined((ROWS, labels), (ROWS, labels))


@pytest.mark.parametrize(
    "labels", [pd.DataFrame({"y": TIME}), np.c_[TIME], np.rec.fromarrays([TIME], names="y")]
)
def test_a_single_column_is_one_label(labels):
    assert joined((ROWS, labels), None)[1].tolist() == TIME
