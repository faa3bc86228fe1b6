"""Thirty visitors to the demo at once, each launching the first example."""

import asyncio
import shutil
import time
from statistics import median

from playwright.async_api import Page, async_playwright

from benchmarks.browsing import server
from benchmarks.common import MIA, fresh_home, print_table
from mia_engine.runs.manager import Runs

VISITORS = 30
_PATIENCE_MS = 600_000


async def visit(page: Page, url: str) -> dict[str, float]:
    page.set_default_timeout(_PATIENCE_MS)
    began = time.perf_counter()
    await page.goto(url)
    await page.locator(".st-key-example-0 button").wait_for()
    times = {"Home drawn": time.perf_counter() - began}
    began = time.perf_counter()
    await page.locator(".st-key-example-0 button").click()
    await page.locator(".verdict").wait_for()
    times["Results drawn"] = time.perf_counter() - began
    await page.get_by_text("Verdict: leak").wait_for()
    times["final verdict"] = time.perf_counter() - began
    return times | {
        "errors": await page.locator(
            "[data-testid=stException], [data-testid=stAlertContentError]"
        ).count()
    }


async def crowd(url: str) -> list[dict[str, float]]:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        # Thirty browsers share the server's cores here, so they are spared the drawing of charts.
        pages = [
            await browser.new_page(viewport={"width": 800, "height": 600}) for _ in range(VISITORS)
        ]
        for page in pages:
            await page.route("**/PlotlyChart*.js", lambda _: None)
        return list(await asyncio.gather(*(visit(page, url) for page in pages)))


def main() -> None:
    with (
        fresh_home(),
        server(MIA, "dashboard", "--demo", "--no-browser", "--port") as (url, process),
    ):
        visits = asyncio.run(crowd(url))
        print_table(
            [
                {
                    "step": step,
                    "median s": f"{median(one[step] for one in visits):.1f}",
                    "slowest s": f"{max(one[step] for one in visits):.1f}",
                }
                for step in visits[0]
                if step != "errors"
            ]
        )
        runs = [str(run.state) for run in Runs().latest()]
        print(
            f"{len(visits)} verdicts, {sum(one['errors'] for one in visits)} errors, runs: {runs}."
        )
        megabytes, seconds = process.memory_info().rss / 1e6, sum(process.cpu_times()[:2])
        print(f"The dashboard's process: {megabytes:.0f} MB, and {seconds:.0f} s of CPU in all.")


if __name__ == "__main__":
    main()
