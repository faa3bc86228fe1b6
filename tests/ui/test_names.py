"""Runs go by their names and by what differs between them, and never by their IDs."""

import re

import pytest

from mia_engine.present.comparing import run_labels
from mia_engine.present.naming import (
    file_stem,
    name_of,
    names_among,
    short_names,
    started,
    with_names,
)
from mia_engine.present.on_screen import on_screen
from mia_engine.runs.manager import Runs
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from tests.browser.conftest import without_workers

FOREST = {"data.dataset": "anes96", "model.name": "random-forest", "model.trees": 10}
FOREST |= {"model.max_depth": 4, "model.min_samples_leaf": 3}
AN_ID = "20270101-b00cf2f0"


@pytest.fixture
def queued(home):
    runs = Runs()
    with without_workers(home):
        yield lambda keys: runs.get(runs.launch(build_spec(from_keys((FOREST | keys).items()))))


def test_namesakes_add_what_differs_and_twins_their_time(queued):
    runs, each = Runs(), [queued({"seed": seed}) for seed in (1, 2, 2)]
    first, second, twin = each
    assert name_of(runs, first) == name_of(runs, second)
    names = names_among(runs, each)
    assert names[first.id].endswith("Seed 1") and names[second.id].endswith("Seed 2")

    def legend(*compared):
        results = [runs.folder(one.id).result() for one in compared]
        return short_names(runs, compared, run_labels(results))

    assert legend(first, second) == ["Seed 1", "Seed 2"]
    twins = legend(second, twin)
    assert twins[0] == started(second) != twins[1] and twins[1].startswith(started(twin))
    assert len(set(legend(*each))) == 3
    other = queued({"model.trees": 20, "model.max_depth": 6, "seed": 3})
    assert legend(first, other) == ["Depth 4", "Depth 6"]
    runs.review(first.id).change({"title": "../Spring review: “Größe”"})
    assert legend(first, second)[0].endswith("Spring review: “Größe”")
    assert re.fullmatch(r"spring-review-größe-\d{4}-\d\d-\d\d-\d{6}", file_stem(runs, first))
    said = with_names(runs, f"Still held by {twin.id}.")
    assert said == f"Still held by “{name_of(runs, twin)}” ({started(twin)})."


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (f"There is no run '{AN_ID}'.", "There is no run at this link."),
        (f"Run {AN_ID} has no scores yet.", "The run has no scores yet."),
        (f"The review of run {AN_ID} is damaged.", "The review of the run is damaged."),
        (f"It did not hold. Go by run {AN_ID}.", "It did not hold. Go by that audit."),
        (f"Remove /runs/{AN_ID}/review.json.", f"Remove /runs/{AN_ID}/review.json."),
    ],
)
def test_a_message_keeps_an_id_only_in_a_path(stored, shown):
    assert on_screen(stored) == shown
