"""How soon a demo with nothing stored shows a finished example, against how long all of them take.

Both times run from the command that starts the demo. A visitor opens Home as soon as it answers,
opens the first example that is marked as ready, and waits for its verdict and its first figure.
"""

import time

from benchmarks.browsing import CURVE, chromium, server
from benchmarks.common import MIA, fresh_home
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.ui.examples import demo_examples

_READY = "[class*=st-key-example-] button:has-text('Ready')"


def main() -> None:
    examples = demo_examples()
    with chromium() as browser, fresh_home():
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(600_000)
        began = time.perf_counter()
        with server(MIA, "dashboard", "--demo", "--no-browser", "--port") as (url, _):
            page.goto(url)
            page.locator(_READY).first.click()
            page.get_by_text("Verdict:").first.wait_for()
            page.locator(f"{CURVE}, .figures").first.wait_for(state="attached")
            first = time.perf_counter() - began
            shown = next(one for run, one in examples.items() if run in page.url)
            print(f"On screen after {first:.1f} s: {shown.title}.", flush=True)
            page.close()

            runs = Runs()
            ended = [list(runs.follow(run))[-1] for run in examples]
            every = time.perf_counter() - began
    print(
        f"All {len(ended)} ended after {every:.1f} s. The first took {first / every:.3f} of that."
    )
    for run in (one for one in ended if one.state != State.FINISHED):
        print(f"Did not finish, so the total is too short: {examples[run.id].title}. {run.error}")


if __name__ == "__main__":
    main()
