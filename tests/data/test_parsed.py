from pandas.testing import assert_frame_equal

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.data.readers import parsed, tables
from mia_engine.pipeline.audit import run_audit
from mia_engine.pipeline.intake import inspect
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.presets import build_spec


def test_a_file_is_parsed_once_for_an_audit(predictions, tmp_path, home, monkeypatch):
    path = tmp_path / "outputs.csv.gz"
    predictions(100).to_csv(path)
    calls, parse = [], tables._parse
    monkeypatch.setattr(tables, "_parse", lambda *given: calls.append(1) or parse(*given))
    spec = build_spec({"data": {"predictions": str(path)}, "attacks": ["loss"]})
    folder = RunFolder(home / "runs" / "one")
    with parsed.keeping({}):
        inspect(spec)
        folder.create(spec)
    run_audit(folder, Workers(1), Progress())
    assert folder.result().target.members == 100
    assert len(calls) == 1
    assert [one.name for one in folder.path.glob("inputs/*/*")] == [path.name]


def test_the_table_that_is_handed_over_is_the_one_that_was_parsed(people, tmp_path, monkeypatch):
    path = tmp_path / "people.csv"
    path.write_text("Title\n\n" + people().to_csv())
    with parsed.keeping({}):
        table = tables.read_table(path)
        parsed.hand_over(path, path)
    with parsed.keeping(parsed.taken_over([path])), monkeypatch.context() as patch:
        patch.delattr(tables, "_parse")
        taken = tables.read_table(path)
    assert_frame_equal(taken, table, check_exact=True)
    assert taken.attrs == table.attrs
    assert parsed.taken_over([path]) == {}
