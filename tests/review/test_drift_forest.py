"""The quick forest of the drift check is scikit-learn's own."""

import numpy as np
import pytest

from mia_engine.core.tested import is_tested
from mia_engine.review.drift import learners


@pytest.mark.skipif(not is_tested("scikit-learn"), reason="It is not used on this version.")
@pytest.mark.parametrize(
    ("rows", "columns", "classes"), [(21, 1, 2), (333, 30, 2), (200, 7, 5), (250, 6, 0)]
)
def test_it_answers_as_the_public_estimator_does(rows, columns, classes, monkeypatch):
    rng = np.random.default_rng(0)
    fitted, asked = rng.normal(size=(2, rows, columns)).round(1).astype(np.float32)
    truth = 2 * rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    quick = learners._forest(7, regression=not classes).fit(fitted, truth)
    monkeypatch.setattr(learners, "is_tested", lambda _: False)
    public = learners._forest(7, regression=not classes).fit(fitted, truth)
    assert type(quick) is not type(public)
    if classes:
        np.testing.assert_array_equal(quick.classes_, public.classes_)
        np.testing.assert_array_equal(quick.predict_proba(asked), public.predict_proba(asked))
    else:
        np.testing.assert_array_equal(quick.predict(asked), public.predict(asked))
