"""Boosted models under any name, from other versions, and with rounds past their best."""

import json
import re
import struct
from contextlib import nullcontext

import joblib
import lightgbm
import pytest
import skops.io
import xgboost

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.loading import load_model
from tests.models.adapters.asking import TRAINED, from_file, live, refitted
from tests.models.adapters.boosting import (
    LABELS,
    MEMBERS,
    ROWS,
    saved,
    with_catboost,
    with_lightgbm,
    with_xgboost,
)

pytestmark = pytest.mark.filterwarnings("ignore")

AMOUNT = LABELS["amount"]
OTHERS = ROWS[TRAINED:], AMOUNT[TRAINED:]


def test_a_file_is_known_by_its_content(tmp_path):
    for library, model in (
        ("XGBoost", with_xgboost(AMOUNT, {})),
        ("LightGBM", with_lightgbm(AMOUNT, {})),
        ("CatBoost", with_catboost(AMOUNT, "RMSE")),
    ):
        for name in ("model.bst", "xgboost-model", "0001.model", "model.txt", "model.json"):
            adapter = load_model(saved(model, tmp_path, name), trust_code=False)
            assert adapter.description == f"{library} model"


def test_what_the_libraries_cannot_load_again_is_named(tmp_path):
    own = with_xgboost(AMOUNT, {})
    own.dump_model(tmp_path / "trees.txt")
    own.dump_model(tmp_path / "trees.json", dump_format="json")
    (tmp_path / "light.json").write_text(json.dumps(with_lightgbm(AMOUNT, {}).dump_model()))
    with_catboost(AMOUNT, "RMSE").save_model(str(tmp_path / "cat.json"), format="json")
    names = b"".join(struct.pack("<Q", len(one)) + one for one in (b"reg:linear", b"gbtree"))
    header = struct.pack("<fI", 0.5, 3).ljust(136, b"\0") + names
    (tmp_path / "0.90.model").write_bytes(header)
    (tmp_path / "1.7.bst").write_bytes(b"binf" + header)
    for name, cause in (
        ("trees.txt", "dump of XGBoost's trees.*save_model"),
        ("trees.json", "dump of XGBoost's trees.*save_model"),
        ("light.json", "dump of LightGBM's trees.*save_model"),
        ("cat.json", "exported as JSON.*model.cbm"),
        ("0.90.model", "old binary format.*3.0 or earlier"),
        ("1.7.bst", "old binary format.*3.0 or earlier"),
    ):
        with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
            load_model(tmp_path / name, trust_code=False)


def as_ubjson(value):
    """As XGBoost writes it."""
    size = b"L" + len(value).to_bytes(8) if hasattr(value, "__len__") else b""
    match value:
        case dict():
            pairs = (as_ubjson(key)[1:] + as_ubjson(one) for key, one in value.items())
            return b"{" + b"".join(pairs) + b"}"
        case list():
            return b"[#" + size + b"".join(map(as_ubjson, value))
        case str():
            return b"S" + size + value.encode()
        case float():
            return b"d" + struct.pack(">f", value)
    return b"i" + struct.pack("b", value) if abs(value) < 127 else b"l" + struct.pack(">i", value)


@pytest.mark.parametrize("write", [as_ubjson, lambda held: json.dumps(held, indent=1).encode()])
def test_a_file_of_a_later_xgboost(write, tmp_path):
    model, path = with_xgboost(AMOUNT, {"booster": "dart", "rate_drop": 0.5}), tmp_path / "m.bst"
    held = json.loads(model.save_raw("json")) | {"version": [9, 4, 1]}
    if (dart := held["learner"]["gradient_booster"])["name"] == "dart":
        trees = dart["gbtree"]["model"] | {"weight_drop": dart["weight_drop"]}
        held["learner"]["gradient_booster"] = {"model": trees, "name": "gbtree"}
    path.write_bytes(write(held))
    theirs = model.predict(xgboost.DMatrix(ROWS))
    assert from_file(path, ROWS, AMOUNT).answers == pytest.approx(theirs, 1e-5)
    held["learner"]["gradient_booster"]["model"]["trees"][3]["leaf_slopes"] = [0.5]
    path.write_bytes(write(held))
    with pytest.raises(InputError, match=r"^m.bst: .*9\.4\.1.*leave out its 'leaf_slopes'"):
        load_model(path, trust_code=False)
    held["learner"]["objective"]["name"] = "reg:new"
    path.write_bytes(write(held))
    with pytest.raises(InputError, match=r"saved by XGBoost 9\.4\.1.*cannot read it. Install"):
        load_model(path, trust_code=False)


def test_a_later_xgboost_inside_an_estimator(tmp_path, monkeypatch):
    model = xgboost.XGBRegressor(n_estimators=2).fit(ROWS, AMOUNT)
    held = json.loads(model.get_booster().save_raw("json")) | {"version": [9, 4, 1]}
    config = json.loads(model.get_booster().save_config()) | {"version": [9, 4, 1]}
    for more in ({}, {"leaf_slopes": [0.5]}):
        held["learner"]["gradient_booster"]["model"] |= more
        state = {"handle": bytearray(as_ubjson({"Config": config, "Model": held}))}
        monkeypatch.setattr(xgboost.Booster, "__getstate__", lambda _, state=state: dict(state))
        skops.io.dump(model, tmp_path / "model.skops")
        joblib.dump(model, tmp_path / "model.pkl")
        monkeypatch.undo()
        for name in ("model.skops", "model.pkl"):
            refusal = pytest.raises(InputError, match=r"9\.4\.1.*leave out its 'leaf_slopes'")
            with refusal if more else nullcontext():
                load_model(tmp_path / name, trust_code=True)


def test_a_later_catboost_is_named(tmp_path):
    model = with_catboost(AMOUNT, "RMSE")
    model.get_metadata()["catboost_version_info"] = "Branch: tags/v9.1"
    [note] = load_model(saved(model, tmp_path), trust_code=False).notes
    assert "saved by CatBoost 9.1" in note


def test_files_of_other_versions_of_lightgbm(tmp_path):
    model, path = with_lightgbm(AMOUNT, {"objective": "gamma"}), tmp_path / "model.txt"
    text = model.model_to_string()
    old = text.partition("\nparameters:")[0].replace("version=v4", "version=v2")
    older = old.replace("end of trees\n", "").replace("feature_importances", "feature importances")
    for content in (old, older + "\npandas_categorical:null\n"):
        path.write_text(content)
        asked = from_file(path, ROWS, AMOUNT)
        assert asked.answers == pytest.approx(model.predict(ROWS))
        assert asked.adapter.training is None
    path.write_text(re.sub(r"\n(?=shrinkage)", "\nleaf_scale=2\n", text))
    with pytest.raises(InputError, match=r"another version.*leave out its 'leaf_scale'"):
        load_model(path, trust_code=False)


def test_xgboost_is_audited_at_its_best_round(tmp_path):
    stopping = {"evals": [(xgboost.DMatrix(*OTHERS), "others")], "early_stopping_rounds": 20}
    model = with_xgboost(AMOUNT, {"eta": 0.5}, 200, verbose_eval=False, **stopping)
    best, matrix = model.best_iteration + 1, xgboost.DMatrix(ROWS)
    for asked in (live(model, ROWS, AMOUNT), from_file(saved(model, tmp_path), ROWS, AMOUNT)):
        assert asked.answers == pytest.approx(model.predict(matrix, iteration_range=(0, best)))
        assert f"best round, {best} of the {best + 20} that" in asked.adapter.notes[0]
        assert asked.adapter.shape.trees == best
    asked = live(model, ROWS, AMOUNT, all_rounds=True)
    assert asked.answers == pytest.approx(model.predict(matrix))
    assert asked.adapter.notes[0].startswith(f"All {best + 20} of its rounds")
    with pytest.raises(InputError, match="holds rounds past its best"):
        live(with_xgboost(AMOUNT, {}), ROWS, AMOUNT, all_rounds=True)

    model = xgboost.XGBRegressor(early_stopping_rounds=5)
    model.fit(ROWS[MEMBERS], AMOUNT[MEMBERS], eval_set=[OTHERS], verbose=False)
    asked = live(model, ROWS, AMOUNT)
    assert asked.answers == pytest.approx(model.predict(ROWS))
    assert refitted(asked) == pytest.approx(model.predict(ROWS), 1e-4)
    assert f"best round, {model.best_iteration + 1} of" in asked.adapter.notes[0]
    assert model.early_stopping_rounds == 5


def test_lightgbm_is_audited_at_its_best_round():
    model = with_lightgbm(
        AMOUNT,
        {"early_stopping_rounds": 5},
        200,
        valid_sets=[lightgbm.Dataset(*OTHERS)],
        keep_training_booster=True,
    )
    asked = live(model, ROWS, AMOUNT)
    assert asked.answers == pytest.approx(model.predict(ROWS))
    assert refitted(asked) == pytest.approx(model.predict(ROWS), 1e-4)
    assert f"{model.best_iteration} of the {model.best_iteration + 5}" in asked.adapter.notes[0]
