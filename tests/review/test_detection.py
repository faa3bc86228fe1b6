"""What an audit could have found, against what is known."""

import numpy as np
import pytest
from scipy.stats import hypergeom

from mia_engine.metrics.summary import curves, read_off
from mia_engine.review.detection import SHARES, detection_limit, records_for


def test_the_limit_is_where_the_exact_test_of_the_top_gets_its_power():
    rng, level = np.random.default_rng(0), 0.05 / 18
    member = np.arange(2000) < 1000
    limit = detection_limit(member, rng.normal(size=2000), None, None, level)

    def power(share):
        """Of the top 20, the planted come first, and the rest are drawn by lot."""
        planted = min(20, int(share * 1000))
        needed = next(k for k in range(21) if hypergeom.sf(k - 1, 2000, 1000, 20) < level)
        return hypergeom.sf(needed - planted - 1, 2000 - planted, 1000 - planted, 20 - planted)

    assert power(limit.share) > 0.7 and power(SHARES[SHARES.index(limit.share) - 1]) < 0.8
    assert limit.found >= 0.8 * limit.trials


def test_people_with_many_rows_raise_the_limit():
    rng, person = np.random.default_rng(0), np.arange(1000) // 10
    scores, member = rng.normal(size=100)[person] + rng.normal(size=1000), person < 50
    alone, together = (detection_limit(member, scores, None, one, 0.01) for one in (None, person))
    assert together.share >= 3 * alone.share


@pytest.mark.parametrize(("tpr", "fpr"), [(0.05, 0.01), (0.2, 0.1)])
def test_the_records_that_a_tolerance_needs_are_about_enough(tpr, fpr):
    rng, records = np.random.default_rng(0), records_for(tpr, fpr)

    def within(count):
        member = np.arange(count) % 2 == 0
        each = (curves(member, rng.normal(size=count), None, 0) for _ in range(3))
        return all((found := read_off(one, "tpr", fpr)[1]) and found[1] <= tpr for one in each)

    assert sum(within(records) for _ in range(12)) >= 8
    assert sum(within(records // 4) for _ in range(6)) <= 2
    assert records_for(fpr, fpr) is None
