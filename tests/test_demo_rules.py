import pytest

from mia_engine.cli.serve import serve
from mia_engine.core.errors import InputError
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from mia_engine.ui import demo
from mia_engine.ui.demo import DemoRuns
from mia_engine.ui.frame import asset
from mia_engine.ui.hosting import Access, access


@pytest.fixture(autouse=True)
def _no_worker(monkeypatch):
    monkeypatch.setattr("mia_engine.runs.control.supervise", lambda *_, **__: None)


def spec(keys=None):
    given = {"data.dataset": "digits", "model.name": "decision-tree", "attacks": "loss"}
    return build_spec(from_keys((given | (keys or {})).items()))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data.dataset": "", "data.file": "mine.csv", "data.label": "y"}, "catalogue's data only"),
        (
            {"data.dataset": "cola", "model.name": "transformer", "model.checkpoint": "/"},
            "checkpoints only",
        ),
        ({"data.dataset": "adult", "data.records": 40_000}, "up to 6,000 records"),
        ({"attacks": "ensemble", "ensemble.instances": 50}, "the demo allows"),
    ],
)
def test_what_the_demo_refuses(keys, message):
    with pytest.raises(InputError, match=message):
        DemoRuns("a", ()).launch(spec(keys))
    assert Runs().latest() == []


def test_every_example_fits_the_demo():
    runs = [
        DemoRuns(str(at), ()).launch(build_spec(one["spec"]))
        for at, one in enumerate(asset("examples.toml")["example"])
    ]
    assert len(set(runs)) == len(runs)


def test_identical_requests_share_a_run_that_neither_visitor_can_take_from_the_other():
    first, second, third = (DemoRuns(name, ()) for name in "abc")
    run = first.launch(spec())
    assert second.launch(spec()) == run
    for act in (third.get, third.folder, third.cancel, third.resume, third.delete):
        with pytest.raises(InputError, match="no run"):
            act(run)
    with pytest.raises(InputError, match="Other visitors"):
        first.cancel(run)
    first.delete(run)
    assert first.latest() == [] and second.get(run).state == State.QUEUED
    assert second.cancel(run)
    second.delete(run)
    assert Runs().latest() == []


def test_a_visitors_queue_and_the_disk_are_capped(monkeypatch):
    visitor = DemoRuns("a", ())
    old, _ = (visitor.launch(spec({"seed": seed})) for seed in (1, 2))
    with pytest.raises(InputError, match="2 runs going"):
        visitor.launch(spec({"seed": 3}))
    visitor.cancel(old)
    (visitor.folder(old).path / "large").write_bytes(bytes(100_000))
    monkeypatch.setattr(demo, "MOST_BYTES", 50_000)
    with pytest.raises(InputError, match="disk is full"):
        visitor.launch(spec({"seed": 3}))
    visitor.store.update(old, only_if=State.CANCELLED, queued=0)
    visitor.launch(spec({"seed": 3}))
    assert old not in [run.id for run in Runs().latest()]


def test_another_address_needs_sign_in_or_a_flag(monkeypatch):
    monkeypatch.delenv("MIA_ACCESS", raising=False)
    with pytest.raises(InputError, match="--demo, or --open"):
        serve(None, "0.0.0.0", browser=False)
    assert [access(address) for address in ("127.0.0.1", "0.0.0.0", None)] == [
        Access.LOCAL,
        Access.SIGN_IN,
        Access.SIGN_IN,
    ]
