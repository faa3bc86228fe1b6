"""Files from scikit-learn 1.6 give the predictions that it gave, and shadows like themselves."""

import shutil

import numpy as np
import pytest

from tests.models.adapters.asking import from_file, refitted
from tests.models.adapters.older.make import HERE, table

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = "boosting columns descent histograms lasso liblinear multinomial ridge vectors"
# These draw at random, and a shadow has a seed of its own.
DRAWING = ("columns", "descent", "vectors")


@pytest.mark.parametrize("name", NAMES.split())
def test_the_same_answers_and_shadows(name, tmp_path):
    with np.load(HERE / "answers.npz") as stored:
        theirs, (*columns, label) = stored[name], stored[f"{name}-columns"].tolist()
    shutil.copy(HERE / f"{name}.skops", path := tmp_path / "model.skops")
    asked = from_file(path, table()[columns], table()[label])
    assert asked.answers == pytest.approx(theirs, abs=1e-9)
    assert np.abs(refitted(asked) - theirs).mean() < (0.1 if name in DRAWING else 0.002)
