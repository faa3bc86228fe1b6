"""The screens and the report at scale: a million records, and a thousand runs."""

import time
from functools import partial
from pathlib import Path
from statistics import median
from typing import Literal
from urllib.parse import quote

import numpy as np
from playwright.sync_api import Page

from benchmarks.browsing import chromium, drawn, first_screen, server
from benchmarks.common import MIA, fresh_home, made_up_predictions, print_table
from mia_engine import audit_predictions
from mia_engine.present.report import render
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State, new_id

SIZES = (10_000, 1_000_000)
_KINDS: tuple[Literal["pdf", "html"], ...] = ("pdf", "html")
_CHART = ".js-plotly-plot:has(.trace)"
# Each view's last element, and how many it has.
_VIEWS = {
    "Overview": (first_screen("roc", "rta"), 1),
    "Who is caught": (_CHART, 1),
    "Who is at risk": ("[data-testid=stDataFrame]", 1),
}


def audited(size: int) -> str:
    rng = np.random.default_rng(0)
    table = made_up_predictions(size // 2, size // 2, rng, 0.3)
    table["town"] = rng.integers(8, size=size)
    return str(audit_predictions(table, ["loss", "learned"]).to_dict()["run"])


def usual(page: Page, url: str, last: str, count: int = 1) -> float:
    return median(drawn(page, url, last, count) for _ in range(3))


def written(run: str, kind: Literal["pdf", "html"], folder: Path) -> float:
    began = time.perf_counter()
    (folder / f"report.{kind}").write_bytes(render(run, kind))
    return time.perf_counter() - began


def main() -> None:
    with fresh_home() as home:
        runs = [audited(size) for size in SIZES]
        with chromium() as browser, server(MIA, "dashboard", "--no-browser", "--port") as served:
            (url, process), page = served, browser.new_page()
            times = {
                f"Results: {view}": [
                    usual(page, f"{url}/results?run={run}&view={quote(view)}", *last)
                    for run in runs
                ]
                for view, last in _VIEWS.items()
            }
            listed = partial(usual, page, f"{url}/runs", "[class*=st-key-run-]", 2)
            few, store = listed(), Runs().store
            for _ in range(1000):
                store.add(new_id(), "A run", State.FINISHED, verdict="leak")
            times["Runs: 2, and 1,002"] = [few, listed()]
            megabytes = process.memory_info().rss / 1e6
        for kind in _KINDS:
            written(runs[0], kind, home)
            times[f"the report as {kind}"] = [written(run, kind, home) for run in runs]
        print_table(
            [
                {"": name, "small, s": f"{a:.1f}", "large, s": f"{b:.1f}", "ratio": f"{b / a:.1f}×"}
                for name, (a, b) in times.items()
            ]
        )
        print(f"The large report's HTML: {(home / 'report.html').stat().st_size / 1e6:.1f} MB.")
        print(f"The dashboard's process: {megabytes:.0f} MB.")


if __name__ == "__main__":
    main()
