"""Home's examples, as the demo offers them."""

from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.ui.examples import demo_examples, working_demo_examples


def test_the_demo_leaves_out_the_one_example_that_a_failed_download_stops():
    runs, each = Runs(), demo_examples()
    (run,) = (run for run, one in each.items() if one.spec.dataset.downloads)
    assert working_demo_examples(runs) == list(each.values())
    runs.store.add(run, each[run].title, State.FAILED)
    assert working_demo_examples(runs) == [one for one in each.values() if one is not each[run]]
