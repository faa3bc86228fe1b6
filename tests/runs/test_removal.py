"""Deleting a run, or its raw data, leaves no copy of a record."""

import io
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.faults.bench import MARKER, holding
from mia_engine.cli import defending, manage
from mia_engine.core.errors import InputError
from mia_engine.present.report import render
from mia_engine.runs import upkeep
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.presets import build_spec
from mia_engine.spec.sections import ToleranceSettings
from tests.runs.test_manager import finished, work


@pytest.fixture
def copies(home, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    return lambda: holding(MARKER, home, temporary)


@pytest.fixture
def spec(people, tmp_path):
    table = people(120).assign(id=[f"{MARKER}-{row}" for row in range(120)])
    table.to_csv(tmp_path / "people.csv", index=False)
    data = {"file": str(tmp_path / "people.csv"), "label": "risk"}
    return build_spec({"data": data, "model": "decision-tree", "attacks": ["loss"]})


@pytest.fixture
def run(runs, spec):
    run = runs.launch(spec)
    work(runs)
    runs.review(run).change({"title": "Loans"})
    return run


@pytest.fixture
def kept(runs, run):
    """A kept step, among all else that can be made from a run. Most of that is still queued."""
    spec = runs.folder(run).spec()
    kept = runs.step(runs.get(run), replace(spec, seed=5))
    runs.keep(kept)
    runs.confirm(run)
    work(runs)
    runs.step(runs.get(run), replace(spec, seed=6))
    runs.try_defences(run, ToleranceSettings(tpr=0.5, fpr=0.1))
    return kept


def test_forgetting_leaves_the_findings_and_no_copy(runs, run, kept, copies, home):
    before, every = runs.folder(run).result(), [one.id for one in runs.latest()]
    (home / "worker.log").write_text(f"A library's warning about {MARKER}")
    assert len(copies()) > len(every) > 5
    assert "what was made from it" in runs.forget(run)
    assert copies() == [] and runs.cache_size() == 0
    assert not [*home.rglob("*.parquet"), *home.rglob("*.csv")]
    assert [one.id for one in runs.latest()] == every
    assert not any(one.state.active or runs.folder(one.id).has_raw_data for one in runs.latest())
    assert runs.folder(run).result() == before
    assert runs.review(run).log().values["title"] == "Loans"
    assert "holds no raw data" in runs.forget(run)


def test_deleting_takes_what_was_made_but_the_findings_of_a_kept_step(
    runs, run, kept, copies, capsys
):
    manage.delete(run)
    assert f"kept or reviewed: {kept}." in capsys.readouterr().out
    assert copies() == [] and runs.cache_size() == 0
    assert [one.id for one in runs.latest()] == [kept]
    assert len(runs.folder(kept).score_table()) == 120


def test_a_forgotten_run_is_reported_and_exported_but_not_run_again(
    runs, run, monkeypatch, tmp_path
):
    spec, waiting = runs.folder(run).spec(), runs.confirm(run)
    runs.forget(run)
    for again in (
        lambda: runs.launch(spec),
        lambda: runs.step(runs.get(run), replace(spec, seed=5)),
        lambda: runs.resume(waiting),
        lambda: defending.defend(run),
    ):
        with pytest.raises(InputError, match=r"holds no raw data.*people\.csv"):
            again()
    assert b"people.csv" in render(run, "html", show_records=True)
    export_run(run, archive := io.BytesIO())
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "other"))
    assert not Runs().folder(import_run(archive)).has_raw_data


def test_texts_names_and_perturbations_are_raw_data(runs, run, copies):
    folder = runs.folder(run)
    np.savez(folder.path / "tokens.npz", spellings=[MARKER])
    (folder.path / "files.json").write_text(json.dumps({"files": [MARKER]}))
    (folder.path / ".half.tmp").write_text(MARKER)
    np.savez(folder.path / "attacks/loss/arrays.npz", perturbation=[MARKER], target_phi=[1.0])
    runs.forget(run)
    assert copies() == []
    assert list(folder.arrays("loss")) == ["target_phi"]


@pytest.mark.parametrize("how", ["forget", "delete"])
def test_a_cell_that_an_error_quoted_goes_from_the_list_and_its_log(runs, spec, copies, how):
    run = runs.launch(spec)
    # While another connection is open, SQLite keeps its log.
    with closing(sqlite3.connect(runs.store.path)) as other:
        other.execute("SELECT * FROM runs").fetchall()
        runs.store.update(run, only_if=State.QUEUED, state=State.FAILED, error=f"'{MARKER}' is bad")
        assert runs.store.path.with_name("runs.sqlite-wal") in copies()
        getattr(runs, how)(run)
        assert copies() == []


def test_another_audit_of_the_same_records_is_named_and_keeps_them(runs, run, spec):
    other = runs.launch(spec)
    work(runs)
    assert runs.forget(run).endswith(f"still held by {other}.")
    assert runs.folder(other).has_raw_data and runs.cache_size() > 0
    assert "still held" not in runs.forget(other)
    assert runs.cache_size() == 0


def test_raw_data_goes_after_the_set_days_unless_it_is_in_use(runs, run, spec, monkeypatch):
    def holders(days):
        monkeypatch.setenv("MIA_KEEP_DAYS", days)
        monkeypatch.setattr(upkeep, "_tidied", {})
        return {one.id for one in Runs().latest() if runs.folder(one.id).has_raw_data}

    runs.store.update(run, only_if=State.FINISHED, queued=time.time() - 10 * 86_400)
    new, confirmation = runs.launch(spec), runs.confirm(run)
    assert holders("7") == {run, new, confirmation}
    work(runs)
    assert holders("") == holders("11") == {run, new, confirmation}
    assert holders("7") == {new}
    for bad in ("a week", "-1", "nan"):
        with pytest.raises(InputError, match="MIA_KEEP_DAYS must be"):
            holders(bad)


def test_the_list_names_reviewed_runs_and_hides_steps(runs, run, capsys):
    step = runs.step(runs.get(run), replace(runs.folder(run).spec(), seed=5))
    manage.runs(as_json=True)
    [listed] = json.loads(capsys.readouterr().out)
    assert (listed["run"], listed["name"]) == (run, "Loans")
    runs.cancel(step)
    runs.folder(run).path.rename(runs.store.home / "elsewhere")
    upkeep.tidy(runs.store)
    assert runs.latest() == runs.store.folders() == []


def test_what_was_made_from_public_data_outlives_its_origin(runs):
    run = finished(runs)
    confirmation = runs.confirm(run)
    runs.step(runs.get(run), replace(runs.folder(run).spec(), seed=5))
    runs.delete(run)
    assert [(one.id, one.state) for one in runs.latest()] == [(confirmation, State.QUEUED)]
