"""An XGBoost file is not asked about empty cells that its owner had filled in."""

import numpy as np
import pytest
import xgboost

from mia_engine.core.errors import InputError
from tests.models.adapters.asking import from_file
from tests.models.adapters.boosting import LABELS, MEMBERS, ROWS, saved


def test_only_a_model_that_met_empty_cells_is_given_them(tmp_path):
    labels = LABELS["amount"]
    gapped = ROWS.mask(np.random.default_rng(0).random(ROWS.shape) < 0.3)
    filled = gapped.fillna(gapped.median())
    for table in (gapped, filled):
        model = xgboost.XGBRegressor(n_estimators=30, n_jobs=1).fit(table[MEMBERS], labels[MEMBERS])
        path = saved(model, tmp_path, "model.json")
        assert from_file(path, table, labels).answers == pytest.approx(model.predict(table))
    with pytest.raises(InputError, match=r"^model\.json: .*(medians|means) .* 'a', 'b', 'c'"):
        from_file(path, gapped, labels)
