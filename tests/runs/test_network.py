"""A home on a network filesystem, here a local folder that the list of disks calls one."""

import errno
import os
import socket
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from mia_engine.core.errors import InputError
from mia_engine.runs import network
from mia_engine.runs.line import State
from mia_engine.runs.store import Store, new_id


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def as_type(kind):
        disks = [("/", "ext4"), (tmp_path, "autofs"), (tmp_path, kind), (tmp_path / "ho", "xfs")]
        listed = [SimpleNamespace(mountpoint=str(at), fstype=one, opts="rw") for at, one in disks]
        monkeypatch.setattr(psutil, "disk_partitions", lambda _: listed)
        network.is_on_network.cache_clear()
        return tmp_path / "home"

    return as_type


def journal(store):
    with closing(sqlite3.connect(store.path)) as database:
        return database.execute("PRAGMA journal_mode").fetchone()[0]


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "cifs", "fuse.sshfs"])
def test_the_list_keeps_no_write_ahead_log(kind, mount):
    store = Store(mount(kind))
    store.add(run := new_id(), "first", State.QUEUED)
    assert store.update(run, only_if=State.QUEUED, state=State.CANCELLED)
    store.scrub()
    assert (journal(store), store.get(run).state) == ("delete", State.CANCELLED)


def test_a_home_that_was_made_on_a_local_disk_keeps_its_runs(mount):
    local = Store(mount("ext4"))
    local.add(run := new_id(), "first", State.QUEUED)
    assert journal(local) == "wal"
    assert not (local.home / "machines").exists()
    moved = Store(mount("nfs"))
    assert (moved.get(run).title, journal(moved)) == ("first", "delete")


@pytest.mark.parametrize(("lock", "code"), [("flock", errno.ENOSYS), ("lockf", errno.ENOLCK)])
def test_without_locks_it_is_refused(lock, code, mount, monkeypatch):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), lock, fail)
    with pytest.raises(InputError, match=r"home: its network .* not lock files\. Set MIA_HOME"):
        Store(mount("lustre"))


def test_one_machine_at_a_time(mount, monkeypatch):
    def on(machine):
        monkeypatch.setattr(socket, "gethostname", lambda: machine)
        network._present.clear()  # As in another process.
        return Store(home)

    home = mount("nfs")
    first, second = on("node1.example.org"), on("node1.example.org")
    del first
    with pytest.raises(InputError, match=r"node1\.example\.org is using them now\. Set MIA_HOME"):
        on("node2")
    del second
    killed = on("node2")
    [mark] = (killed.home / "machines").iterdir()
    os.utime(mark, (0, time.time() - 61))
    assert on("node3").latest() == []


def test_a_process_that_lives_keeps_its_mark_fresh(mount, monkeypatch):
    monkeypatch.setattr(network, "_TOUCH_SECONDS", 0.01)
    store = Store(mount("nfs"))
    [mark] = (store.home / "machines").iterdir()
    os.utime(mark, (0, 0))
    deadline = time.monotonic() + 10
    while not mark.stat().st_mtime and time.monotonic() < deadline:
        time.sleep(0.01)
    assert time.time() - mark.stat().st_mtime < 60
