"""The first example on a warm dashboard, in this version and in another, turn about.

The argument is a checkout of the other version.
"""

import os
import sys
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import Browser

from benchmarks.browsing import chromium, server
from benchmarks.common import MIA, ROOT, fresh_home, mean_and_error, print_table

REPEATS = 5
# Long enough for the worker to load its libraries, as it does while a newcomer reads the page.
WARM_SECONDS = 15
_STACKED = ".verdict:has-text('First reading'), .figures:has-text('Stacked')"


def timed(browser: Browser, checkout: Path) -> dict[str, float]:
    os.environ["PYTHONPATH"] = str(checkout)
    with fresh_home(), server(MIA, "dashboard", "--no-browser", "--port") as (url, _):
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(180_000)
        page.goto(url)
        page.locator(".st-key-example-0 button").wait_for()
        time.sleep(WARM_SECONDS)
        began = time.perf_counter()
        page.locator(".st-key-example-0 button").click()
        page.locator(_STACKED).first.wait_for()
        first = time.perf_counter() - began
        page.get_by_text("Verdict: leak").first.wait_for()
        done = time.perf_counter() - began
        page.close()
    return {"`stacked` shows": first, "the end": done}


def main() -> None:
    checkouts = {"the other": Path(sys.argv[1]).absolute(), "this": ROOT}
    repeats = int(sys.argv[2]) if sys.argv[2:] else REPEATS
    with chromium() as browser:
        turns = [
            {key: timed(browser, one) for key, one in checkouts.items()} for _ in range(repeats)
        ]
    tables = {key: pd.DataFrame([turn[key] for turn in turns]) for key in checkouts}
    tables["this / the other's end"] = tables["this"].div(tables["the other"]["the end"], axis=0)
    print_table(
        [
            {"": name} | {key: mean_and_error(list(one), ".2f") for key, one in table.items()}
            for name, table in tables.items()
        ]
    )


if __name__ == "__main__":
    main()
