"""A dashboard and a browser, for the benchmarks that look at the screen."""

import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

# The browser keeps the time itself, so that no message to it or from it is counted.
_WATCH = """plots => {
  const marks = (plot) => [...document.querySelectorAll(
    `${plot} .main-svg :is(.trace path, .shapelayer path, .heatmaplayer image)`
  )].map((one) => ["d", "transform", "href"].map((name) => one.getAttribute(name))).join();
  const before = plots.map(marks);
  window.answered = 0;
  addEventListener("keydown", ({ timeStamp }) => requestAnimationFrame(function look() {
    const isNew = (plot, at) => ![before[at], ""].includes(marks(plot));
    if (THEN && plots.every(isNew)) window.answered = performance.now() - timeStamp;
    else requestAnimationFrame(look);
  }), { once: true, capture: true });
}"""


@contextmanager
def server(*command: str) -> Iterator[tuple[str, psutil.Process]]:
    """`command` ends with the flag that takes the port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(300):
            with suppress(OSError):
                urllib.request.urlopen(f"{url}/_stcore/health", timeout=5).close()
                break
            time.sleep(0.1)
        yield url, psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()


def drawn(page: Page, url: str, last: str, count: int = 1) -> float:
    """Seconds from asking for the page until `count` of its last element are there."""
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(
        "([last, count]) => document.querySelectorAll(last).length >= count", arg=[last, count]
    )
    return time.perf_counter() - began


def moved(page: Page, key: str, plots: Sequence[str], then: str = "true") -> float:
    """Seconds from a key on the focused slider to the first frame with new marks in all `plots`.

    Each is the selector of an element that holds a plot. The script `then` must hold too.
    """
    page.evaluate(_WATCH.replace("THEN", then), list(plots))
    page.keyboard.press(key)
    return float(page.wait_for_function("window.answered", polling=250).json_value()) / 1000


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
