"""Loading large libraries quickly, and once for several processes."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any


def load(*modules: str) -> None:
    """Import these. What they create stays, so a search of it for garbage only costs time."""
    if set(modules) <= set(sys.modules):
        return
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def share_with_pool() -> None:
    """Keep a copy of this process, of which each process of a pool is then a copy in turn.

    Call it once the libraries are loaded, and before any work has started a thread or read a
    record. Only Linux copies a process safely. This is for our own program, never a user's script.
    """
    if sys.platform == "linux":
        from multiprocessing import current_process, forkserver, resource_tracker, util

        from joblib.externals.loky.backend.context import set_start_method

        # Semaphores get the names that joblib's own have, by which they are swept after a kill.
        vars(current_process())["_config"]["semprefix"] = f"/loky-{os.getpid()}"
        resource_tracker.ensure_running()
        # Python would start its fork server as a new program, which would import all again.
        spawn, util.spawnv_passfds = util.spawnv_passfds, _in_a_copy
        try:
            forkserver.ensure_running()
        except OSError:  # The temporary folder's path can be too long for a socket.
            return
        finally:
            util.spawnv_passfds = spawn
        set_start_method("forkserver")


def _in_a_copy(path: Any, args: Sequence[Any], passfds: Sequence[int]) -> int:
    """Run the code of a `python -c` command in a copy of this process, and return its PID."""
    if pid := os.fork():
        return pid
    try:
        _let_go_of_files(kept={0, 1, 2, *passfds})
        exec(args[args.index("-c") + 1], {})
    finally:
        os._exit(0)


def _let_go_of_files(kept: set[int]) -> None:
    """A copy must not hold its parent's locks. The numbers stay taken, as objects refer to them."""
    opened = {int(one.name) for one in Path("/proc/self/fd").iterdir()}
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in opened - kept - {nothing}:
        os.dup2(nothing, number, inheritable=False)
