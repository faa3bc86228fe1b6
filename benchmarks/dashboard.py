"""Page times against a bare Streamlit page with one Plotly chart, in the same browser."""

import sys
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.browsing import chromium, drawn, server
from benchmarks.common import MIA, fresh_home, print_table
from mia_engine.presets import build_spec
from mia_engine.runs.manager import Runs

REPEATS = 5
_BARE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
power = st.slider("Power", 1, 100, 30)
x = np.linspace(0, 1, 200)
st.plotly_chart(go.Figure(go.Scatter(x=x, y=x ** (power / 30))))
"""
_LINE = ".js-plotly-plot .scatterlayer .trace"
_SHAPES = "[...document.querySelectorAll('.main-svg')].map(one => one.outerHTML).join()"


def redrawn(page: Page, url: str) -> float:
    drawn(page, url, _LINE)
    page.get_by_role("slider").first.focus()
    times = []
    for key in ("ArrowLeft",) * REPEATS + ("ArrowRight",) * REPEATS:
        time.sleep(0.5)
        before, began = page.evaluate(_SHAPES), time.perf_counter()
        page.keyboard.press(key)
        page.wait_for_function(f"before => {_SHAPES} !== before", arg=before)
        times.append(time.perf_counter() - began)
    return median(times)


def main() -> None:
    chart = ".js-plotly-plot:has(.scatterlayer .trace)"
    with fresh_home() as home, chromium() as browser:
        Path(home, "bare.py").write_text(_BARE)
        plain = [
            sys.executable,
            "-m",
            "streamlit",
            "run",
            str(home / "bare.py"),
            "--server.headless=true",
            "--server.port",
        ]
        with (
            server(*plain) as (bare, _),
            server(MIA, "dashboard", "--no-browser", "--port") as (url, process),
        ):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(url)
            page.locator(".st-key-example-0 button").wait_for()
            # As long as a newcomer takes to read the page.
            time.sleep(6)
            began = time.perf_counter()
            page.locator(".st-key-example-0 button").click()
            page.locator(".figures").wait_for()
            first = time.perf_counter() - began
            page.get_by_text("Verdict: leak").wait_for(timeout=120_000)
            done = time.perf_counter() - began
            print(f"First example: a result after {first:.1f} s, done after {done:.1f} s.\n")

            pages = {
                "bare": (bare, chart, 1),
                "Home": (url, "[class*=st-key-run-]", 1),
                "New audit": (f"{url}/audit", "[data-testid=stExpander]", 2),
                "Results, three charts": (page.url, chart, 3),
                "Runs": (f"{url}/runs", "[class*=st-key-run-]", 1),
                "Learn": (f"{url}/learn?lesson=3", chart, 1),
            }
            columns = {}
            for state in ("idle", "during a run"):
                if state != "idle":
                    draft = {
                        "data": {"dataset": "digits"},
                        "model": "random-forest",
                        "shadows": {"count": 4096},
                    }
                    Runs().launch(build_spec(draft))
                    time.sleep(3)
                rounds = [
                    {name: drawn(page, *one) for name, one in pages.items()}
                    for _ in range(REPEATS + 1)
                ][1:]
                columns[state] = {name: median(one[name] for one in rounds) for name in pages}
                if state == "idle":
                    slider = redrawn(page, pages["Learn"][0]), redrawn(page, bare)
            print_table(
                [
                    {"page": name}
                    | {
                        state: f"{times[name]:.2f} s, {times[name] / times['bare']:.1f}×"
                        for state, times in columns.items()
                    }
                    for name in pages
                ]
            )
            print(f"A slider: {slider[0]:.2f} s, {slider[0] / slider[1]:.1f}× the bare one.")
            print(f"The dashboard's process: {process.memory_info().rss / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
