"""The list of runs is rebuilt from their folders, and works on a full disk."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mia_engine.runs import upkeep
from mia_engine.runs.archive import import_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State, Store
from tests.runs.test_manager import finished, spec
from tests.runs.test_migrations import FIRST

DAMAGE = {
    "removed": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "cut in its header": lambda path: os.truncate(path, 50),
    "cut in half": lambda path: os.truncate(path, path.stat().st_size // 2),
    "overwritten": lambda path: path.write_bytes(b"no database" * 1000),
}


def test_a_damaged_list_is_rebuilt_as_it_was(runs):
    first = finished(runs)
    runs.review(first).change({"title": "Mine"})
    runs.cancel(runs.launch(spec(), batch="sweep-1", note="depth 2", confirms=first))
    runs.launch(spec(), workers=3)
    import_run(FIRST.parent / "run.mia")
    before = runs.latest()
    for name, damage in DAMAGE.items():
        damage(runs.store.path)
        with ThreadPoolExecutor(4) as pool:
            found = pool.map(lambda _: Store(runs.store.home).latest(), range(4))
        assert list(found) == [before] * 4, name
        damage(runs.store.path)
        assert runs.latest() == before, name
    assert runs.review(first).log().values["title"] == "Mine"


def test_a_cut_at_any_place_is_mended_by_the_next_command(runs):
    for number in range(30):
        runs.store.add(f"run-{number}", "A title " * 20, State.FINISHED)
    before = runs.latest()
    for lost in (1, 100, 1000, 4096, 5000):
        os.truncate(runs.store.path, runs.store.path.stat().st_size - lost)
        upkeep.tidy(runs.store)
        assert runs.latest() == before == [runs.get(one.id) for one in before]


def test_the_first_releases_folders_are_listed_from_their_files(home, started):
    shutil.copytree(FIRST / "runs", home / "runs")
    (home / "runs" / "20260101-00000000" / "inputs").mkdir(parents=True)
    found = {run.state: (run.title, run.verdict) for run in Runs().latest()}
    assert found == {
        State.FINISHED: ("Random forest on train.csv", "leak"),
        State.INTERRUPTED: ("Random forest on train.csv", None),
        State.FAILED: ("A damaged run", None),
    }


def test_the_first_releases_lines_are_copied_to_their_folders_on_first_use(home, started):
    shutil.copytree(FIRST, home)
    before = Runs().latest()
    (home / "runs.sqlite").unlink()
    assert Runs().latest() == before
    assert {run.state for run in before} == {State.FINISHED, State.CANCELLED}


def test_a_folder_that_no_list_has_is_found_once_it_is_still(runs, audited):
    folder = audited("breast-cancer", "decision-tree")
    upkeep.tidy(runs.store)
    assert runs.latest() == []
    os.utime(folder.path, (0, 0))
    upkeep.tidy(runs.store)
    [found] = runs.latest()
    assert (found.id, found.state) == (folder.path.name, State.FINISHED)


@pytest.mark.parametrize("content", ["", "[]", '{"state": 3}', '{"format": 99}'])
def test_a_damaged_line_gives_way_to_the_other_files(runs, content):
    before = runs.get(finished(runs))
    (runs.store.folder(before.id) / "run.json").write_text(content)
    runs.store.path.unlink()
    now = runs.get(before.id)
    assert (now.title, now.state, now.verdict) == (before.title, before.state, before.verdict)


ON_A_FULL_DISK = """
import contextlib, pathlib, sys
from mia_engine.cli.commands import app
from mia_engine.core.errors import InputError
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec

disk = pathlib.Path(sys.argv[1])

def fill():
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))

for command in ("runs", "cache --clear", f"forget {sys.argv[2]}", f"delete {sys.argv[3]}"):
    fill()
    app(command.split(), standalone_mode=False)
fill()
try:
    Runs().launch(build_spec({"data": {"dataset": "digits"}, "model": "knn"}))
except InputError as error:
    print(error)
print("left:", *(run.id for run in Runs().latest()), *(disk / "home/cache").iterdir())
"""


def test_on_a_full_disk_room_can_be_made_and_the_disk_is_named(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=2m tmpfs {disk}"
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.call([*apart, mount]):
        pytest.skip("This needs a small disk of its own, and so Linux's user namespaces.")
    first, second = sorted(path.name for path in (FIRST / "runs").iterdir())
    prepare = (
        f"cp -r {FIRST} {disk} && mkdir -p $MIA_HOME/cache/a && echo 1 > $MIA_HOME/cache/a/b.npz"
    )
    script = [sys.executable, "-c", ON_A_FULL_DISK, disk, first, second]
    done = subprocess.run(
        [*apart, f'{mount} && {prepare} && exec "$@"', "sh", *script],
        env=os.environ | {"MIA_HOME": str(disk / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert f"Removed the raw data of {first}" in done.stdout
    assert f"The disk is full: the one at {disk}," in done.stdout
    assert done.stdout.endswith(f"left: {first}\n")
