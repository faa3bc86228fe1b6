"""A dashboard and a browser, for the benchmarks that look at the screen."""

import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from playwright.sync_api import Browser, Page, sync_playwright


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


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
