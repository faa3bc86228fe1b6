import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import torch  # noqa: F401  Its generator is seeded only once it is imported.
from hypothesis import settings
from xdist.scheduler import LoadFileScheduling

from mia_engine.core.parallel import ONE_THREAD, Workers
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import seeded_globally, subseed
from mia_engine.core.task import REGRESSION, Task
from mia_engine.models.recipes.language.causal import use_large_pages
from mia_engine.pipeline.audit import run_audit
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import new_id
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.presets import build_spec
from tests.cli.conftest import cli  # noqa: F401
from tests.results import result_with  # noqa: F401

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MIA_DATA") or ROOT.parent / "shared" / "data")

use_large_pages()
# Every dashboard that a test starts inherits this. Work ahead would only slow the other tests.
os.environ["MIA_AHEAD"] = "0"
# The libraries hold a million objects, and by default Python would search them for garbage often.
gc.set_threshold(100_000)
# Hypothesis's own profile for CI draws the same examples each time, and times none of them.
settings.load_profile("ci")


class BrowserTestsTogether(LoadFileScheduling):
    """A file at a time, but one process does the browser's, so that they share one dashboard."""

    def _split_scope(self, nodeid):
        return "browser" if nodeid.startswith("tests/browser/") else super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return BrowserTestsTogether(config, log) if config.getvalue("dist") == "loadfile" else None


def pytest_collection_finish():
    """Trainers ask for a full collection, which would search all that the imports have made."""
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption(
        "--seed", type=int, default=0, help="Of Python's, NumPy's and torch's generators."
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A model made without a seed is the same on every run, whichever tests came before."""
    with seeded_globally(subseed(item.config.getoption("seed"), item.name)):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    with seeded_globally(subseed(request.config.getoption("seed"), fixturedef.argname)):
        return (yield)


def task(classes):
    """The task with these classes, or this many. With none, it is a regression."""
    names = classes if isinstance(classes, tuple) else range(classes)
    return Task.of_classes(names) if classes else REGRESSION


def lacking(reason):
    """Skip a test that lacks something on this machine. CI must have everything, so there, fail."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def processes_of(home):
    """The worker of this store and its children, wherever they have been reparented."""
    found = []
    for process in psutil.process_iter():
        try:
            if process.cwd() == str(home) and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
        except psutil.Error:
            continue
    return found


def stop_processes_of(home):
    for process in processes_of(home):
        try:
            process.kill()
        except psutil.Error:
            continue


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    from threadpoolctl import threadpool_limits

    os.environ.update(ONE_THREAD)
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    monkeypatch.setenv("MIA_HOME", str(folder))
    monkeypatch.delenv("MIA_DATA", raising=False)
    yield folder
    if (folder / "worker.log").exists():
        stop_processes_of(folder)


@pytest.fixture
def processes(home):
    return lambda: processes_of(home)


@pytest.fixture
def real_data(monkeypatch):
    """The public datasets, which the project does not carry."""
    if os.environ.get("MIA_TEST_WITHOUT_DATA"):
        pytest.skip("MIA_TEST_WITHOUT_DATA is set.")
    if not (DATA / "adult").is_dir():
        lacking("Set MIA_DATA to a folder of the public datasets.")
    monkeypatch.setenv("MIA_DATA", str(DATA))
    return DATA


@pytest.fixture
def audited(home):
    """Run an audit in this process, from dotted keys, and return its folder."""

    def run(dataset=None, model=None, attacks=("loss",), keys=None, *, seed=0, workers=1):
        draft = {"seed": seed} | ({"attacks": list(attacks)} if attacks else {})
        draft |= {"data": {"dataset": dataset}} if dataset else {}
        draft |= {"model": {"name": model}} if model else {}
        folder = RunFolder(home / "runs" / new_id())
        folder.create(build_spec(merged(draft, from_keys((keys or {}).items()))))
        run_audit(folder, Workers(workers), Progress())
        return folder

    return run


@pytest.fixture
def mia():
    """Call the command line as a user would. With `--json`, return what it printed, parsed.

    Each call starts a process, which takes seconds. Use `cli` unless the test is about that.
    """

    def call(*arguments, status=0):
        command = [str(Path(sys.executable).with_name("mia")), *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        if status == 0 and "--json" in arguments:
            return json.loads(done.stdout, parse_constant=pytest.fail)
        return done

    return call


@pytest.fixture
def predictions():
    """A predictions table, members first. `lift` raises members' margins; 0 is no leak."""

    def make(each=500, lift=0.0, seed=0, exposed=0.0):
        rng = np.random.default_rng(seed)
        member = np.arange(2 * each) < each
        label = rng.integers(2, size=2 * each)
        margin = rng.normal(1, 1.5, 2 * each) + lift * member
        margin[: round(exposed * each)] = 12
        logit = np.where(label == 1, margin, -margin)
        return pd.DataFrame(
            {"member": member * 1, "label": label, "prob": 1 / (1 + np.exp(-logit))}
        )

    return make


@pytest.fixture
def people():
    """A table with numbers, text and empty cells, and a noisy label."""

    def make(rows=600, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "age": rng.integers(18, 90, rows).astype(float),
                "loan": rng.lognormal(8, 1, rows).round(2),
                "town": rng.choice(["Århus", "Bern", "Cork"], rows),
            }
        )
        table["risk"] = np.where(table["age"] + rng.normal(0, 25, rows) > 55, "high", "low")
        table.loc[rng.random(rows) < 0.05, "age"] = np.nan
        table.loc[rng.random(rows) < 0.05, "town"] = None
        return table

    return make
