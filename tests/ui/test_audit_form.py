"""Which choices of New audit outlast a change of the records, their columns or the model."""

import pandas as pd
import pytest

from mia_engine.data.settings import DataSettings
from mia_engine.models.catalogue import MODELS
from mia_engine.spec.presets import PRESETS, build_spec, chosen_by, under_preset
from mia_engine.ui.setup import uploads
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.people import proposed_person

DEPENDING = {
    "records": {"data.records", "data.drawn", "ensemble.subset_size", "records.marks.1"},
    "columns": {"groups.columns", "attribute.column", "prompted-lm.options", "columns.role.1"},
    "model": {"recipe", "target.all_rounds", "defence.retrain", "prompted-lm.options", "mlp.width"},
}
FREE = {"seed", "model", "preset", "attack.loss", "ensemble.runs", "tolerance.tpr", "file.table"}


@pytest.fixture
def form(monkeypatch):
    monkeypatch.setattr(AuditForm, "publish", lambda _: None)
    return AuditForm("audit", dict.fromkeys(FREE.union(*DEPENDING.values()), "1"), {})


@pytest.mark.parametrize("what", DEPENDING)
def test_a_change_drops_just_what_depends_on_it(form, what):
    before = set(form.edits)
    for now in (["a"], ["a"], ["a", "added"]):
        form.is_now_for(what, now, [])
    assert before < set(form.edits)
    form.is_now_for(what, ["b", "added"], [])
    assert before - set(form.edits) == DEPENDING[what]


def test_an_earlier_runs_model_takes_its_check_file_and_its_settings_along(form):
    earlier = {"target": {"check": "c.csv"}, "model": {"name": "mlp"}, "data": {"records": 200}}
    form.earlier.update(earlier)
    form.is_now_for("model", ["same"], ["same"])
    assert form.before("target") == {"check": "c.csv"}
    form.is_now_for("model", ["new"], ["same"])
    assert form.earlier == {"target": {}, "model": {}, "data": {"records": 200}}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("model", ["random-forest", "transformer"])
def test_every_preset_applies_whole_over_an_earlier_run(preset, model):
    earlier = build_spec({"data": {"dataset": "sst-2"}, "model": "transformer", "seed": 3})
    given = (preset, DataSettings.model_construct(task="auto"), MODELS[model])
    start = under_preset(earlier.to_draft() | {"data": {"subjects": 200, "records": 600}}, *given)
    for section, chosen in chosen_by(*given).items():
        assert start[section] == chosen or chosen.items() <= start[section].items()
    assert start["data"] == {"records": 600} | PRESETS[preset].draft.get("data", {})
    assert start["seed"] == 3


@pytest.mark.parametrize("written", [False, True])
def test_dates_are_passed_over_for_the_person(written):
    rows = pd.RangeIndex(240)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rows // 4, "D")
    table = pd.DataFrame({"admitted": days.strftime("%Y-%m-%d") if written else days})
    assert proposed_person([table], rows < 120) == ""
    assert proposed_person([table.assign(bed=rows // 3)], rows < 120) == "bed"


def test_with_sign_in_an_upload_is_its_senders(monkeypatch):
    monkeypatch.setattr(uploads, "needs_sign_in", lambda: True)
    monkeypatch.setattr(uploads, "who", lambda: "one@example.org")
    token = uploads.my_uploads().keep("rows.csv", b"a")
    assert uploads.my_uploads().find(token)
    monkeypatch.setattr(uploads, "who", lambda: "two@example.org")
    assert uploads.my_uploads().find(token) is None
