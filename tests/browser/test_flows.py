"""Typing a review, sweeping, importing and comparing, with mistakes along the way."""

import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from mia_engine.runs.archive import export_run
from mia_engine.runs.store import State
from mia_engine.runs.versions import compare_versions
from mia_engine.runs.worker import run_next
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from tests.browser.steps import choose, launch, press, unfold, upload

TREE = build_spec({"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ["loss"]})


@pytest.fixture(scope="module")
def dashboard(idle_dashboard):
    return idle_dashboard


def worked(runs, run):
    while run_next(runs.store):
        pass
    return run


def at_depth(depth):
    return with_settings(TREE, {"model.max_depth": depth})


def box(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def beside(page, name):
    """The messages in the innermost block that holds this field."""
    blocks = page.get_by_test_id("stVerticalBlock").filter(has=box(page, name))
    return blocks.last.get_by_test_id("stAlertContentError")


def enter(page, name, text):
    box(page, name).fill(text)
    page.keyboard.press("Tab")


def test_nothing_typed_into_a_review_is_lost(page, runs):
    run = worked(runs, runs.launch(TREE))
    runs.store.update(run, only_if=State.FINISHED, state=State.QUEUED)
    page.goto(f"/results?run={run}&view=Report")
    box(page, "Measures taken").focus()
    typed = {"measures": "A", "remaining_risk": "B", "decision": "Hold off", "decided_by": "C"}
    for text in typed.values():
        page.keyboard.type(f"{text} ")
        page.keyboard.press("Tab")
    page.keyboard.type("Half")
    expect(box(page, "Decided on")).not_to_be_empty()
    runs.store.update(run, only_if=State.QUEUED, state=State.FINISHED)
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    page.keyboard.type(" typed")

    for name, text in (("Owner", "x" * 201), ("Next review", "soon")):
        enter(page, name, text)
    expect(beside(page, "Owner")).to_contain_text("Not saved. It must have at most 200 characters")
    expect(beside(page, "Next review")).to_contain_text("It must be a date")
    enter(page, "Next review", "31 Jan 2020")
    expect(beside(page, "Next review")).to_contain_text("would come before the decision")
    enter(page, "Decided on", "2019-01-31")
    expect(box(page, "Next review")).to_have_value("2020-01-31")
    enter(page, "Decided on", "2021-01-31")
    expect(beside(page, "Decided on")).to_contain_text("would come before the decision")
    expect(box(page, "Owner")).to_have_value("x" * 201)
    dates = {"decided_on": "2019-01-31", "next_review": "2020-01-31"}
    assert runs.review(run).log().values == typed | dates | {"conditions": "Half typed"}


def test_a_sweep_reads_what_is_typed_and_can_be_carried_on(page, runs):
    page.goto(f"/results?run={worked(runs, runs.launch(TREE))}&view=Sweep")
    enter(page, "Values, with commas", "2, deep")
    expect(beside(page, "Values, with commas")).to_contain_text("“deep” is not a number")
    enter(page, "Values, with commas", "1 1.0; 3, No Limit,")
    expect(page.get_by_text("Read as: 1 · 3 · no limit")).to_be_visible()
    press(page, "Run the sweep")
    press(page, "Cancel them")
    expect(page.get_by_text("3 of 3 runs did not finish")).to_be_visible()
    batch = runs.store.in_batch(page.url.split("batch=")[1])
    for one, state in zip(batch, (State.FAILED, State.INTERRUPTED), strict=False):
        runs.store.update(one.id, only_if=State.CANCELLED, state=state)
    press(page, "Compare others")
    page.get_by_role("link", name="0 of 3 finished").click()
    press(page, "Carry on")
    expect(page.get_by_text("3 of 3 runs to go")).to_be_visible()
    worked(runs, None)
    expect(page.get_by_role("cell", name="Depth no limit")).to_be_visible()


def test_an_imported_step_keeps_its_count_and_back_needs_no_cache(page, runs, tmp_path):
    first = worked(runs, runs.launch(TREE))
    gone, step = (worked(runs, runs.step(runs.get(first), at_depth(one))) for one in (4, 6))
    runs.delete(gone)
    page.goto(f"/results?run={gone}&before={step}")
    expect(page.get_by_text("That step was skipped or deleted")).to_be_visible()
    page.wait_for_url(f"**/results?run={step}*")
    with (tmp_path / "step.mia").open("wb") as file:
        export_run(step, file)
    runs.delete(first)
    (tmp_path / "other.mia").write_text("not a run")
    received = []
    page.once("websocket", lambda one: one.on("framereceived", lambda at: received.append(at)))
    page.goto("/runs")
    press(page, "Import a run")
    upload(page, tmp_path / "other.mia")
    expect(page.get_by_test_id("stPopoverBody")).to_contain_text("cannot be imported")
    upload(page, tmp_path / "step.mia")
    page.wait_for_url(f"**/results?run={step}")
    expect(unfold(page)).to_contain_text("picked from 3")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Runs").click()
    expect(page.locator(f".st-key-run-{step}")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("button", name="Confirm on a fresh split")).to_be_visible()
    page.get_by_role("link", name="Run again with changes").click()
    choose(page, "Model", "knn")
    again = runs.get(launch(page))
    assert runs.cancel(again.id) and runs.settings_tried(again) == 4
    messages = [ForwardMsg.FromString(one) for one in received]
    assert max(map(len, received)) > 10_000
    assert not any(one.metadata.cacheable or one.ref_hash for one in messages)


def test_compare_says_whether_the_new_version_is_worse(page, runs):
    digits = with_settings(TREE, {"data.dataset": "digits", "model.name": "random-forest"})
    for title, version, depth in (("Spring", "1", 2), ("Autumn", "", 0)):
        run = worked(runs, runs.launch(with_settings(digits, {"model.max_depth": depth})))
        runs.review(run).change({"title": title, "model_name": "Digits", "model_version": version})
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto("/compare")
    choose(page, "Old version", "Spring")
    choose(page, "New version", "Autumn")
    expect(page.get_by_role("heading", name="Yes, it leaks more")).to_be_in_viewport()
    page.goto(f"{page.url}&margin=100")
    expect(page.get_by_text("A rise that is shown fails, whatever the margin")).to_be_visible()
    choose(page, "Old version", "Autumn")
    expect(page.get_by_role("heading", name="No, it")).to_be_visible()
    page.goto("/compare?model=Digits")
    expect(page.get_by_role("heading", name="Yes, it leaks more")).to_be_visible()
    expect(page.locator(".figures td:first-child")).to_contain_text(["1", "none given"])
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("Digits, version 1")).to_be_visible()

    other = worked(runs, runs.launch(TREE))
    assert compare_versions(runs, run, other).why.startswith(
        "They were audited on different data (digits; anes96)"
    )
