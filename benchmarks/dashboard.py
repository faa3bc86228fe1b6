"""How long pages and sliders take, against a bare Streamlit page with one Plotly chart.

The two take turns in one browser. A ratio is of their medians, with a bootstrap's 95% interval.
Name some of the parts to run only those, and add `--quick` for a third of the repeats.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from joblib import cpu_count
from playwright.sync_api import Page
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from benchmarks.browsing import CURVE, chromium, drawn, first_screen, moved, server
from benchmarks.common import MIA, fresh_home, print_table
from mia_engine.present.lessons.course import course
from mia_engine.runs import trail
from mia_engine.runs.ahead import shelf
from mia_engine.runs.ahead.stops import moved_spec
from mia_engine.runs.family import origin_of
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec
from mia_engine.ui.examples import examples

_BARE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
power = st.slider("Power", 1, 100, 30)
x = np.linspace(0, 1, 200)
st.plotly_chart(go.Figure(go.Scatter(x=x, y=x ** (power / 30))))
"""
_RESULTS = first_screen("roc", "rta", "subsets")
# Each page's address, its last element, and how many of those it has.
_OTHER_PAGES = {
    "Home": ("", "[class*=st-key-run-]", 1),
    "New audit": ("/audit", "[data-testid=stExpander]", 2),
    "Compare": ("/compare", "[data-testid=stSelectbox]", 2),
    "Runs": ("/runs", "[class*=st-key-run-]", 1),
    "Learn": ("/learn?lesson=3", CURVE, 1),
}
# The card may say the same after a move. It is sent between the first two of these.
_ANSWER = (".st-key-heading", ".change", ".st-key-roc")
_MEASURED = "!/measuring/.test(document.querySelector('.change').textContent)"
_NEW_CURVE = (
    "document.querySelector('.st-key-roc .js-plotly-plot').data"
    ".some(one => one.customdata && !/earlier step/.test(one.name))"
)
_LEFT, _RIGHT = "ArrowLeft", "ArrowRight"
_PAUSE_SECONDS = 0.3
Row = dict[str, str]


@dataclass
class Bench:
    """A tab on the dashboard at `url`, a tab for the bare page, and the first example's `run`."""

    page: Page
    bare: Page
    bare_url: str
    repeats: int
    url: str = ""
    run: str = ""
    rows: list[Row] = field(default_factory=list)

    @property
    def results(self) -> str:
        return f"{self.url}/results?run={self.run}"

    @contextmanager
    def dashboard(self, *, ahead: bool) -> Iterator[None]:
        os.environ["MIA_AHEAD"] = str(int(ahead))
        with server(MIA, "dashboard", "--no-browser", "--port") as (self.url, process):
            yield
            print(f"The dashboard's process: {process.memory_info().rss / 1e6:.0f} MB.")

    def bare_load(self) -> float:
        return drawn(self.bare, self.bare_url, CURVE)

    def bare_move(self, turn: int) -> float:
        self.bare.get_by_role("slider").focus()
        time.sleep(_PAUSE_SECONDS)
        return moved(self.bare, (_LEFT, _RIGHT)[turn % 2], ["body"])["body"]

    def note(self, what: str, goal: str, own: Sequence[float], bare: Sequence[float]) -> None:
        rng = np.random.default_rng(0)
        ours, theirs = (np.median(rng.choice(one, (2000, len(one))), axis=1) for one in (own, bare))
        low, high = np.quantile(ours / theirs, [0.025, 0.975])
        times = {"seconds": f"{median(own):.3f}", "bare": f"{median(bare):.3f}"}
        ratio = f"{median(own) / median(bare):.1f}× ({low:.1f}–{high:.1f})"
        self.rows.append(
            {"": what, "repeats": str(len(own)), **times, "ratio": ratio, "goal": goal}
        )


def first_example(bench: Bench) -> None:
    page = bench.page
    page.goto(bench.url)
    page.locator(".st-key-example-0 button").wait_for()
    # As long as a newcomer takes to read the page.
    time.sleep(6)
    began = time.perf_counter()
    page.locator(".st-key-example-0 button").click()
    page.locator(f".st-key-roc {CURVE}").first.wait_for(state="attached")
    first = time.perf_counter() - began
    page.get_by_text("Verdict: leak").first.wait_for()
    done = time.perf_counter() - began
    print(f"First example: a curve after {first:.1f} s, done after {done:.1f} s.")
    bench.run = Runs().latest()[0].id


def pages(bench: Bench, state: str = "idle", goal: str = "1.5×") -> None:
    """The first round is not counted, since it fills the browser's cache."""
    bare, results = [], []
    for _ in range(bench.repeats + 1):
        bench.page.goto("about:blank")
        bare.append(bench.bare_load())
        bench.bare.goto("about:blank")
        results.append(drawn(bench.page, bench.results, _RESULTS))
    bench.note(f"Results, {state}", goal, results[1:], bare[1:])
    for name, (path, last, many) in _OTHER_PAGES.items():
        count = bench.repeats // 3 + 1
        times = [drawn(bench.page, bench.url + path, last, many) for _ in range(count)]
        bench.note(f"{name}, {state}", "2×", times[1:], bare[1:])


def running(bench: Bench) -> None:
    draft = {"data": {"dataset": "digits"}, "model": "random-forest", "shadows": {"count": 4096}}
    run = Runs().launch(build_spec(draft))
    time.sleep(3)
    pages(bench, "during a run", "2×")
    assert Runs().cancel(run), "The run ended before the pages were timed."


def sliders(bench: Bench) -> None:
    """Those that take no step. Each goes to a new position, and then back."""

    def timed(what: str, url: str, label: str | None, part: str, keys: Sequence[str]) -> None:
        drawn(bench.page, url, part)
        slider, own, bare = bench.page.get_by_role("slider", name=label).first, [], []
        time.sleep(1)
        for turn, key in enumerate(keys):
            bare.append(bench.bare_move(turn))
            slider.focus()
            time.sleep(_PAUSE_SECONDS)
            own.append(moved(bench.page, key, [part])[part])
        bench.note(what, "2×", own, bare)

    of_a_file, half = _audit_of_a_file(), bench.repeats // 2
    bench.bare_load()
    there_and_back = [_RIGHT] * half + [_LEFT] * half
    caught, report = (f"{bench.results}&view={view}" for view in ("Who is caught", "Report"))
    timed("the threshold", caught, "Threshold", ".st-key-histogram", there_and_back)
    timed("false alarms accepted", bench.results, "False alarms", ".crowds", [_RIGHT, _LEFT] * half)
    file = f"{bench.url}/results?run={of_a_file}&view=The file"
    timed("the attacker's list", file, "Members on", ".st-key-coverage", [_RIGHT, _LEFT] * half)
    timed("the tolerance", report, "Members found", ".verdict", there_and_back)
    for lesson in course():
        first = next(one for one in lesson.controls.values() if not isinstance(one.start, str))
        keys = [_LEFT, _RIGHT] if first.start != first.stops[0] else [_RIGHT, _LEFT]
        url, part = f"{bench.url}/learn?lesson={lesson.number}", ".st-key-experiment .plot"
        timed(f"lesson {lesson.number}", url, first.label, part, keys * max(1, half // 2))


def _audit_of_a_file() -> str:
    runs = Runs()
    run = runs.launch(next(one.spec for one in examples() if one.query.get("view") == "The file"))
    return list(runs.follow(run))[-1].id


def stops(bench: Bench) -> None:
    """First visits to stops that were computed ahead.

    The bare page is timed first, while the worker is idle, so that work ahead counts against us.
    """
    loads = [bench.bare_load() for _ in range(bench.repeats // 2 + 1)][1:]
    bare = [bench.bare_move(turn) for turn in range(bench.repeats)]
    count = bench.repeats // 2 + 1
    own = [drawn(bench.page, bench.results, _RESULTS) for _ in range(count)][1:]
    bench.note("Results, while stops are computed", "1.5×", own, loads)
    rounds = [(150, _RIGHT), (300, _RIGHT), (600, _RIGHT), (25, "Home"), (50, _RIGHT)]
    trees = [(50, _LEFT), (25, _LEFT), (10, _LEFT)][: bench.repeats // 3]
    for label, key, moves, plots in (
        ("Stacked: rounds", "stacked.rounds", rounds, [".st-key-rta"]),
        ("Trees", "model.trees", trees, [".st-key-rta", ".st-key-subsets"]),
    ):
        times = []
        for value, press in moves:
            _wait_until_ready(bench.page.url, key, value)
            bench.page.get_by_role("slider", name=label).focus()
            time.sleep(1)
            times.append(moved(bench.page, press, [*_ANSWER, *plots], _MEASURED))
        answers = [max(one[part] for part in _ANSWER) for one in times]
        bench.note(f"{label}: the card, the line and the ROC", "2×", answers, bare)
        bench.note(f"{label}: every plot", "", [max(one.values()) for one in times], bare)


def _wait_until_ready(url: str, key: str, value: int) -> None:
    runs = Runs()
    run = runs.get(url.split("run=")[1].split("&")[0])
    step = trail.step_id(origin_of(run), moved_spec(runs.folder(run.id).result(), {key: value}))
    deadline = time.monotonic() + 300
    while not shelf.is_ready(runs.store, step):
        assert time.monotonic() < deadline, f"{key} = {value} was not computed ahead."
        time.sleep(0.3)


def training(bench: Bench) -> None:
    """A stop that was not computed ahead, against what scikit-learn takes for its forests."""
    drawn(bench.page, bench.results, _RESULTS)
    bench.page.get_by_role("slider", name="Smallest leaf").focus()
    (images, labels), firsts, fits = load_digits(return_X_y=True), [], []
    for leaf in (2, 3, 5):
        began = time.perf_counter()
        RandomForestClassifier(min_samples_leaf=leaf).fit(images[::2], labels[::2])
        fits.append(time.perf_counter() - began)
        firsts.append(moved(bench.page, _RIGHT, [".st-key-roc"], _NEW_CURVE)[".st-key-roc"])
        bench.page.get_by_text("took").wait_for()
        time.sleep(1)
    first, one = median(firsts), median(fits)
    print(
        f"A new forest's first curve: {first:.2f} s. That is {first / one:.1f}× training the "
        f"target, and {first / (one * 17 / cpu_count()):.1f}× training it and 16 shadows."
    )


PARTS: dict[str, Callable[[Bench], None]] = {
    one.__name__: one for one in (pages, sliders, running, training, stops)
}
_USUAL = ("pages", "sliders", "running", "stops")


def main() -> None:
    named = [one for one in sys.argv[1:] if one != "--quick"] or _USUAL
    if unknown := set(named) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(PARTS)}.")
    with fresh_home() as home, chromium() as browser:
        (home / "bare.py").write_text(_BARE)
        plain = [sys.executable, "-m", "streamlit", "run", str(home / "bare.py")]
        with server(*plain, "--server.headless=true", "--server.port") as (url, _):
            page, bare = (browser.new_page(viewport={"width": 1280, "height": 900}) for _ in "ab")
            page.set_default_timeout(180_000)
            bench = Bench(page, bare, url, repeats=3 if "--quick" in sys.argv else 9)
            with bench.dashboard(ahead=False):
                first_example(bench)
                for name in (one for one in PARTS if one in named and one != "stops"):
                    PARTS[name](bench)
            if "stops" in named:
                with bench.dashboard(ahead=True):
                    stops(bench)
            if bench.rows:
                print_table(bench.rows)


if __name__ == "__main__":
    main()
