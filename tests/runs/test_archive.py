import io
import json
import stat
import tomllib
import zipfile

import numpy as np
import pytest
import tomli_w

from mia_engine.errors import InputError
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.archive.portable import portable_draft, without_folders
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State

SCORES = "attacks/loss/scores.npz"


@pytest.fixture
def exported(audited, predictions, tmp_path, monkeypatch):
    """A run's folder and its archive's files. MIA_HOME is then another machine's."""
    predictions(150, lift=2).assign(name="SECRET").to_csv(tmp_path / "outputs.csv", index=False)
    folder = audited(keys={"data.predictions": str(tmp_path / "outputs.csv")})
    Runs().store.add(folder.path.name, "", State.FINISHED)
    export_run(folder.path.name, out := io.BytesIO())
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "other"))
    with zipfile.ZipFile(out) as archive:
        return folder, {name: archive.read(name) for name in archive.namelist()}


def packed(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out


def arrays(save=np.savez, **named):
    save(out := io.BytesIO(), **named)
    return out.getvalue()


def test_a_run_travels_without_its_data(exported, tmp_path):
    folder, files = exported
    assert not any(b"SECRET" in one or bytes(tmp_path) in one for one in files.values())
    assert not any("inputs" in name or "features" in name for name in files)
    assert import_run(packed(files)) == import_run(packed(files)) == folder.path.name
    [run] = Runs().latest()
    assert run.state == State.FINISHED
    assert Runs().folder(run.id).score_table().equals(folder.score_table())
    assert Runs().folder(run.id).result()["attacks"] == folder.result()["attacks"]


def test_bad_archives_are_refused_and_write_nothing(exported, tmp_path):
    files = exported[1]
    result = json.loads(files["result.json"])
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16

    def changed(**keys):
        return {"result.json": json.dumps(result | keys)}

    for change, why in (
        ({"../outside": b""}, "no part of a run"),
        ({"features.parquet": b""}, "no part of a run"),
        ({link: b"records.npz"}, "a link"),
        ({SCORES: bytes(70 * 2**20)}, "too great a size"),
        ({SCORES: arrays(np.savez_compressed, scores=np.zeros(300))}, "too great a size"),
        ({SCORES: arrays(scores=np.array([{}] * 300))}, "objects"),
        ({SCORES: arrays(scores=np.zeros(7))}, "does not match"),
        ({SCORES: arrays(scores=np.full(300, np.nan))}, "does not match"),
        ({"archive.json": '{"format": 99}'}, "newer version"),
        ({"spec.toml": "seed = -1"}, "spec is wrong"),
        (changed(run="../outside"), "not one of ours"),
        (changed(target=None), "not one of ours"),
        (changed(indicators=[1]), "damaged"),
        (changed(verdict=result["verdict"] | {"level": "no-evidence"}), "does not follow"),
    ):
        with pytest.raises(InputError, match=why):
            import_run(packed(files | change))
    with pytest.raises(InputError, match="damaged"):
        import_run(io.BytesIO(packed(files).getvalue()[:-40]))
    assert not (tmp_path / "other").exists()


def test_an_imported_spec_trusts_nothing_and_points_nowhere(exported, tmp_path):
    spec = tomllib.loads(exported[1]["spec.toml"].decode())
    spec["data"]["predictions"] = str(tmp_path / "outputs.csv")
    spec["target"]["trust_code"] = True
    folder = Runs().folder(import_run(packed(exported[1] | {"spec.toml": tomli_w.dumps(spec)})))
    assert not folder.spec().target.trust_code
    assert folder.spec().data.predictions == str(
        folder.path / "inputs/data-predictions/outputs.csv"
    )


def test_folders_are_cut_to_their_names(tmp_path):
    model = {"checkpoint": str(tmp_path / "tuned"), "shadow_checkpoint": "google/flan-t5-small"}
    assert portable_draft({"model": model})["model"] == model | {
        "checkpoint": "inputs/model-checkpoint/tuned"
    }
    assert without_folders(f"No {tmp_path}/a.csv and/or b") == "No a.csv and/or b"
