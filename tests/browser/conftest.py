import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from mia_engine.runs.liveness import worker_lock
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Lane
from tests.conftest import DATA, lacking, stop_processes_of

expect.set_options(timeout=60_000)

FLAGS = ["--disable-background-networking", "--disable-component-update"]
# No name resolves: the page of the OIDC provider asks the web for a stylesheet.
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# An emulated GPU and animations would each take more processor time than the pages themselves.
FLAGS += ["--disable-gpu", "--disable-software-rasterizer"]
# No page lives long enough to repay V8's costliest compiler, or the tidying of a small heap.
V8 = "--max-opt=2 --single-threaded-gc --min-semi-space-size=64 --initial-old-space-size=512"
FLAGS += [f"--js-flags={V8}"]
NO_ANIMATION = """addEventListener("DOMContentLoaded", () => {
  const sheet = document.head.appendChild(document.createElement("style"));
  sheet.textContent = `*, ::before, ::after {
    animation-duration: 0s !important; animation-iteration-count: 1 !important;
    transition: none !important; caret-color: transparent !important;
  }`;
});
// An expander grows by script, and a click on a control that is still moving can miss it.
const animate = Element.prototype.animate;
Element.prototype.animate = function (frames) { return animate.call(this, frames, 0); };"""


@dataclass
class Dashboard:
    url: str
    home: Path
    process: subprocess.Popen


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(url, process):
    for _ in range(600):
        try:
            urllib.request.urlopen(url, timeout=5).close()
            return
        except OSError:
            assert process.poll() is None
            time.sleep(0.1)


@contextmanager
def without_workers(home):
    """End any workers. They take seconds to get ready, and none starts while this has the locks."""
    store = Runs(home).store
    stop_processes_of(home)
    with ExitStack() as locks:
        for lane in Lane:
            locks.enter_context(worker_lock(store, lane).acquire(timeout=30))
        yield


@contextmanager
def serving(home, *flags, port=None):
    port = port or free_port()
    command = [
        Path(sys.executable).with_name("mia"),
        "dashboard",
        "--no-browser",
        "--port",
        str(port),
    ]
    environment = os.environ | {"MIA_HOME": str(home), "MIA_DATA": str(DATA)}
    # The other tests keep the cores busy, so a pool would only load the libraries again.
    environment["LOKY_MAX_CPU_COUNT"] = "1"
    process = subprocess.Popen([*command, *flags], env=environment, stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        wait_for(f"{url}/_stcore/health", process)
        yield Dashboard(url, home, process)
    finally:
        process.kill()
        process.wait()
        stop_processes_of(home)


@pytest.fixture(scope="package")
def shared_dashboard(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard")) as running:
        yield running


@pytest.fixture(scope="module")
def dashboard(shared_dashboard):
    """Each file of tests finds it with no runs."""
    yield shared_dashboard
    delete_runs(shared_dashboard.home)


@pytest.fixture(scope="package")
def shared_idle_dashboard(tmp_path_factory):
    home = tmp_path_factory.mktemp("idle")
    with without_workers(home), serving(home) as running:
        yield running


@pytest.fixture(scope="module")
def idle_dashboard(shared_idle_dashboard):
    """Its runs go on only when a test works through them. Each file finds it with none."""
    yield shared_idle_dashboard
    delete_runs(shared_idle_dashboard.home)
    shutil.rmtree(shared_idle_dashboard.home / "uploads", ignore_errors=True)


@pytest.fixture
def runs(dashboard, monkeypatch):
    """The dashboard's runs, for a test that works through them in its own process."""
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    monkeypatch.setattr("mia_engine.runs.worker.default_workers", lambda: 1)
    return Runs()


def delete_runs(home):
    runs = Runs(home)
    while left := runs.latest():
        runs.delete(left[0].id)


@pytest.fixture(scope="package")
def browser():
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        lacking("The browser tests need chromium on PATH.")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


def new_visitor(browser, url):
    """A page with cookies of its own."""
    context = browser.new_context(base_url=url)
    context.set_default_timeout(60_000)
    context.add_init_script(NO_ANIMATION)
    return context.new_page()


@pytest.fixture(scope="package")
def tab_for(browser):
    """One tab for each server, so that its scripts are fetched and compiled once."""
    return cache(partial(new_visitor, browser))


@pytest.fixture
def page(tab_for, dashboard):
    """A visitor, who must see no traceback and whose browser must ask nothing of any other host."""
    tab, requested = tab_for(dashboard.url), []

    def note(request):
        requested.append(request.url)

    tab.set_viewport_size({"width": 1280, "height": 1000})
    tab.on("request", note)
    yield tab
    tracebacks = tab.get_by_test_id("stException").all_inner_texts()
    tab.remove_listener("request", note)
    tab.goto("about:blank")
    tab.context.clear_cookies()
    assert tracebacks == []
    assert [url for url in requested if not url.startswith((dashboard.url, "data:", "blob:"))] == []
