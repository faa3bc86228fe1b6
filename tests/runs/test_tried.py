"""The count of settings tried never falls."""

import io

from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.family import is_step
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from tests.runs.test_trail import runs, step, worked  # noqa: F401

SPEC = build_spec({"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ["loss"]})


def count(runs, run):  # noqa: F811
    return runs.settings_tried(runs.get(run))


def test_the_count_outlasts_steps_that_are_dropped_or_deleted(runs):  # noqa: F811
    first = worked(runs, runs.launch(SPEC))
    runs.keep(kept := worked(runs, step(runs, first, model_max_depth=1)))
    assert count(runs, kept) == 2
    dropped = step(runs, kept, model_max_depth=2)
    later = worked(runs, step(runs, dropped, model_max_depth=3))
    assert not runs.store.has(dropped) and count(runs, kept) == count(runs, later) == 4
    runs.delete(later)
    assert count(runs, worked(runs, step(runs, kept, model_max_depth=2))) == 4
    assert count(runs, first) == 0
    runs.delete(first)
    assert count(runs, kept) == 4
    assert count(runs, step(runs, kept, model_max_depth=5)) == 5


def test_the_count_goes_with_an_export_and_to_a_run_with_changes(runs):  # noqa: F811
    first = worked(runs, runs.launch(SPEC))
    _, last = (worked(runs, step(runs, first, model_max_depth=depth)) for depth in (1, 2))

    def again(source, changes):
        runs.count_as_tried(source, new := runs.launch(with_settings(SPEC, changes)))
        return new

    export_run(last, packed := io.BytesIO())
    runs.delete(last)
    assert count(runs, import_run(packed)) == 3 and not is_step(runs.get(last))
    assert is_step(runs.get(on_the_trail := step(runs, first, model_max_depth=2)))
    assert count(runs, again(first, {"model.max_depth": 1})) == 3
    assert count(runs, again(on_the_trail, {})) == 0
    assert count(runs, again(on_the_trail, {"data.dataset": "digits"})) == 0
    assert count(runs, again(first, {"model.max_depth": 9})) == 0
    assert count(runs, heir := again(on_the_trail, {"model.max_depth": 7})) == 4
    assert count(runs, step(runs, heir, model_max_depth=8)) == 5
    assert count(runs, again(last, {"model.max_depth": 6})) == 4
    assert count(runs, runs.confirm(on_the_trail)) == 0
