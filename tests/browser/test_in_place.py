"""A move redraws each plot where it stands, and the slider keeps the keyboard."""

import pytest
from playwright.sync_api import expect

from mia_engine.present.figures.style import attack_title
from mia_engine.runs.manager import Runs
from mia_engine.runs.worker import run_next
from mia_engine.spec.presets import build_spec
from tests.browser.steps import chart, open_tab, settle

TREE = {"data": {"dataset": "anes96"}, "model": "decision-tree", "shadows": {"count": 4}}
TREE |= {"attacks": ["loss", "lira-online"]}
# After every change to the page, this notes what has gone wrong with the plots that were there.
WATCH = """() => {
  const plots = [...document.querySelectorAll(".js-plotly-plot")].slice(0, 2);
  const isFaded = (one) => one && (getComputedStyle(one).opacity < 1 || isFaded(one.parentElement));
  window.watcher?.disconnect();
  window.faults = new Set();
  window.watcher = new MutationObserver(() => plots.forEach((plot) => {
    if (!plot.isConnected) faults.add("replaced");
    else if (!plot.querySelector(".trace path")) faults.add("empty");
    else if (isFaded(plot)) faults.add("faded");
  }));
  watcher.observe(document.body, { subtree: true, childList: true, attributes: true });
}"""


@pytest.fixture(scope="module")
def dashboard(idle_dashboard):
    return idle_dashboard


def expect_curves(page, *names):
    drawn = "document.querySelector('.st-key-roc .js-plotly-plot')?.data"
    listed = f"{drawn}?.map(one => one.name).filter(Boolean).sort().join()"
    page.wait_for_function(f"names => {listed} === names", arg=",".join(sorted(names)))


def expect_no_blink(page, slider):
    settle(page)
    assert page.evaluate("[...faults]") == []
    expect(slider).to_be_focused()


def move_and_expect_a_new_picture(page, slider, plot):
    expect(plot.locator(".trace path").first).to_be_attached()
    settle(page)
    page.evaluate(WATCH)
    before = plot.inner_html()
    slider.press("End")
    page.wait_for_function(
        "([plot, before]) => plot.innerHTML !== before", arg=[plot.element_handle(), before]
    )
    expect_no_blink(page, slider)


def test_plots_stay_through_a_move_with_the_ghost_of_the_same_attack(page, dashboard, monkeypatch):
    monkeypatch.setattr("mia_engine.runs.worker.default_workers", lambda: 1)
    runs = Runs(dashboard.home)
    first = runs.launch(build_spec(TREE))
    assert run_next(runs.store)
    led = attack_title(runs.review(first).assess().counted.strongest().attack)
    assert '"modulepreload" href="plotly-' in page.goto(f"/results?run={first}").text()
    expect_curves(page, "Loss", "LiRA online", "Guessing")
    expect(chart(page, "ladder")).to_be_attached()
    settle(page)
    page.evaluate(WATCH)

    depth = page.get_by_role("slider", name="Depth")
    depth.press("Home")
    expect_curves(page, "Loss, earlier step", "LiRA online, earlier step", "Guessing")
    expect(chart(page, "roc")).to_contain_text("Pale: the earlier step")
    expect(page.locator(".change")).to_contain_text("measuring…")
    assert run_next(runs.store)
    expect_curves(page, "Loss", "LiRA online", f"{led}, before", "Guessing")
    expect(page.locator(".change")).to_contain_text(f"members found by {led}")
    expect(page.locator(".legend")).to_contain_text(f"{led}, before")
    expect(chart(page, "roc")).not_to_contain_text("earlier step")
    expect_no_blink(page, depth)

    open_tab(page, "Who is at risk?", "Who is caught")
    threshold = page.get_by_role("slider", name="Threshold")
    move_and_expect_a_new_picture(page, threshold, chart(page, "histogram"))


def test_a_lessons_plot_stays_through_a_move(page):
    page.goto("/learn?lesson=2")
    slider, plot = page.get_by_role("slider").first, page.locator(".js-plotly-plot")
    move_and_expect_a_new_picture(page, slider, plot)
