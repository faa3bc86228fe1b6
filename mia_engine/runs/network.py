"""A home on a network filesystem, which one machine at a time may use.

Its locks may bind one machine only, and a process's ID means nothing on another. So every process
that uses it keeps a mark there, with its machine's name, and touches that while it lives.
"""

import errno
import os
import socket
import sys
import tempfile
import threading
import time
import uuid
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

import psutil

from mia_engine.core.errors import InputError
from mia_engine.core.home import make_folder

_NETWORK_TYPES = (
    *("nfs", "cifs", "smb", "afpfs", "webdav", "davfs", "afs", "9p", "vboxsf", "virtiofs"),
    *("lustre", "gpfs", "beegfs", "ceph", "glusterfs", "panfs", "wekafs", "gfs2", "ocfs2", "fuse."),
)
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_TOUCH_SECONDS = 5
_SILENT_SECONDS = 60
_LOCAL = "Set MIA_HOME to a folder on this machine's own disk"


@cache
def is_on_network(folder: Path) -> bool:
    folder = folder.resolve()
    holding = [one for one in psutil.disk_partitions(True) if folder.is_relative_to(one.mountpoint)]
    if not holding:
        return folder.drive.startswith("\\\\")
    # Of two at one place, the later hides the earlier.
    disk = max(reversed(holding), key=lambda one: len(one.mountpoint))
    return disk.fstype.lower().startswith(_NETWORK_TYPES) or "remote" in disk.opts.split(",")


class Presence:
    """Keeps other machines out of a home for as long as this object lives."""

    def __init__(self, home: Path) -> None:
        name = f"{quote(socket.gethostname(), safe='')}.{uuid.uuid4().hex}"
        mark, gone = home / "machines" / name, threading.Event()
        leave = weakref.finalize(self, _leave, mark, gone, os.getpid())
        now = time.time()
        # A full disk must not stop the command that would make room.
        with suppress(OSError):
            make_folder(mark.parent)
            _check_locks(home)
            mark.touch(0o600)
            now = _touched(mark)  # By the server's clock, as the other marks are.
        if other := _other_machine(mark.parent, now):
            leave()
            raise InputError(
                f"The runs in {home} are on a network filesystem, where one machine at a time can "
                f"use them, and {other} is using them now. {_LOCAL}, or to one that no other "
                "machine uses. Or try again a minute after that one has finished."
            )
        threading.Thread(target=_keep_touching, args=(mark, gone), daemon=True).start()


_present: weakref.WeakValueDictionary[tuple[Path, int], Presence] = weakref.WeakValueDictionary()


def presence_in(home: Path) -> Presence:
    key = home, os.getpid()
    return _present.get(key) or _present.setdefault(key, Presence(home))


def _check_locks(home: Path) -> None:
    """Our own locks are of one kind, and SQLite's of another."""
    if sys.platform == "win32":
        return
    import fcntl

    for lock in (fcntl.flock, fcntl.lockf):
        with tempfile.NamedTemporaryFile(dir=home, prefix=".", suffix=".tmp") as file:
            try:
                lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in _NO_LOCKS:
                    raise InputError(
                        f"Cannot keep runs in {home}: its network filesystem does not lock files. "
                        f"{_LOCAL}."
                    ) from None


def _other_machine(marks: Path, now: float) -> str | None:
    for mark in marks.glob("*"):
        with suppress(OSError):
            machine = unquote(mark.stem)
            if now - _touched(mark) > _SILENT_SECONDS:
                mark.unlink()
            elif machine != socket.gethostname() and not mark.name.startswith("."):
                return machine
    return None


def _touched(mark: Path) -> float:
    """Opening a file makes NFS ask the server, where a bare `stat` may give what it remembers."""
    with mark.open("rb") as file:
        return os.fstat(file.fileno()).st_mtime


def _keep_touching(mark: Path, gone: threading.Event) -> None:
    while not gone.wait(_TOUCH_SECONDS):
        with suppress(OSError):
            mark.touch(0o600)


def _leave(mark: Path, gone: threading.Event, pid: int) -> None:
    # A forked child has a copy of the object, and must leave its parent's mark alone.
    if pid == os.getpid():
        gone.set()
        with suppress(OSError):
            mark.unlink()
