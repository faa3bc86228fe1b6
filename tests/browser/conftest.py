import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import DATA, stop_processes_of

expect.set_options(timeout=60_000)


@dataclass
class Dashboard:
    url: str
    home: Path
    process: subprocess.Popen


@contextmanager
def serving(home, *flags):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("mia"),
        "dashboard",
        "--no-browser",
        "--port",
        str(port),
    ]
    environment = os.environ | {"MIA_HOME": str(home), "MIA_DATA": str(DATA)}
    process = subprocess.Popen([*command, *flags], env=environment, stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(600):
            try:
                urllib.request.urlopen(f"{url}/_stcore/health", timeout=5).close()
                break
            except OSError:
                assert process.poll() is None
                time.sleep(0.1)
        yield Dashboard(url, home, process)
    finally:
        process.kill()
        process.wait()
        stop_processes_of(home)


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path and not os.environ.get("CI"):
        pytest.skip("The browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        chromium = playwright.chromium.launch(executable_path=path, args=flags)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser, dashboard):
    """A visitor, who must see no traceback and whose browser must ask nothing of any other host."""
    context = browser.new_context(base_url=dashboard.url, viewport={"width": 1280, "height": 1000})
    context.set_default_timeout(60_000)
    visitor, requested = context.new_page(), []
    visitor.on("request", lambda request: requested.append(request.url))
    yield visitor
    assert visitor.get_by_test_id("stException").all_inner_texts() == []
    assert [url for url in requested if not url.startswith((dashboard.url, "data:", "blob:"))] == []
    context.close()
