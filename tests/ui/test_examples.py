"""Home's examples: what they promise, and how the demo offers them."""

from dataclasses import replace

import pytest

from mia_engine.runs.manager import Runs
from mia_engine.runs.queue import ready_for
from mia_engine.runs.store import Lane, State
from mia_engine.ui.demo import DemoRuns
from mia_engine.ui.examples import (
    compute_demo_examples,
    demo_examples,
    examples,
    working_demo_examples,
)


def test_the_demo_leaves_out_the_one_example_that_a_failed_download_stops():
    runs, each = Runs(), demo_examples()
    (run,) = (run for run, one in each.items() if one.spec.dataset.downloads)
    assert [one for one, _ in working_demo_examples(runs)] == list(each.values())
    runs.store.add(run, each[run].title, State.FAILED)
    left = [one for one, _ in working_demo_examples(runs)]
    assert left == [one for one in each.values() if one is not each[run]]


def test_the_quickest_example_goes_first_unless_visitors_ask_for_others(monkeypatch):
    monkeypatch.setattr("mia_engine.runs.control.supervise", lambda *_, **__: None)
    compute_demo_examples()
    store, each = Runs().store, demo_examples()
    queued = store.in_state(State.QUEUED)
    estimates, order = [one.seconds_left for one in queued], [one.id for one in queued]
    assert set(order) == set(each) and estimates == sorted(estimates)

    DemoRuns("one", each).launch(each[order[-1]].spec)
    DemoRuns("two", each).launch(each[order[-2]].spec)
    own = DemoRuns("two", each).launch(replace(each[order[0]].spec, seed=1))
    DemoRuns("three", each).launch(each[order[-2]].spec)
    now = [one.id for one in ready_for(store, Lane.MAIN)]
    assert now == [order[-1], order[-2], own, *order[:-2]]


@pytest.mark.parametrize(
    ("title", "low", "high"),
    [("A forest that remembers", 0.9, 1), ("A model that holds back", 0.45, 0.6)],
)
def test_an_example_leaks_as_much_as_it_promises(title, low, high, audited):
    (example,) = (one for one in examples() if one.title == title)
    model = {f"model.{key}": one for key, one in example.spec.to_draft()["model"].items()}
    keys = model | {"shadows.count": 4}
    result = audited(example.spec.data.dataset, None, ["loss", "lira-online"], keys).result()
    assert low < max(one.auc for one in result.working.values()) <= high
