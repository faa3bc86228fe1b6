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

CURVE = ".js-plotly-plot .scatterlayer .trace"
# The browser keeps the time itself, so that no message to it or from it is counted.
_WATCH = """parts => {
  const plots = parts.filter((part) => document.querySelector(`${part} .js-plotly-plot`));
  const look = (part) => {
    const whole = document.querySelector(part);
    if (!plots.includes(part)) return whole?.textContent;
    const marks = ".main-svg :is(.trace path, .shapelayer path, .heatmaplayer image)";
    const drawn = (one) => ["d", "transform", "href"].map((name) => one.getAttribute(name));
    return [...whole?.querySelectorAll(marks) ?? []].map(drawn).join();
  };
  const before = Object.fromEntries(parts.map((part) => [part, look(part)]));
  const seconds = {};
  window.answered = null;
  addEventListener("keydown", ({ timeStamp }) => requestAnimationFrame(function check() {
    for (const part of THEN ? parts.filter((one) => !seconds[one]) : []) {
      const now = look(part);
      if (now && now !== before[part]) seconds[part] = (performance.now() - timeStamp) / 1000;
    }
    if (parts.every((part) => seconds[part])) window.answered = seconds;
    else requestAnimationFrame(check);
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


def first_screen(*plots: str) -> str:
    """A selector that holds once Results has its card, and a curve in each of these plots."""
    return "body:has(.verdict)" + "".join(f":has(.st-key-{key} {CURVE})" for key in plots)


def moved(page: Page, key: str, parts: Sequence[str], then: str = "true") -> dict[str, float]:
    """Seconds from a key on the focused slider to the first frame in which each part has changed.

    A part with a plot must have new marks, and any other new words. Only frames in which the
    script `then` holds are counted.
    """
    page.evaluate(_WATCH.replace("THEN", f"({then})"), list(parts))
    page.keyboard.press(key)
    return dict(page.wait_for_function("window.answered", polling=100).json_value())


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        names = ("chromium", "chromium-browser", "chromium-headless-shell")
        path = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=path, args=flags)
