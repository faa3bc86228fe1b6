"""Kills the worker, its children and the dashboard at random moments, and checks every run.

python -m benchmarks.faults [ROUNDS]
"""

import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from mia_engine.presets import build_spec
from mia_engine.runs.keeper import WORKER
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State

VICTIMS = ("the worker", "one of its children", "the worker, its parent and children", "the server")
_PATIENCE_SECONDS = 180
_SPEC = {
    "data": {"dataset": "breast-cancer"},
    "model": {"name": "random-forest", "trees": 20},
    "attacks": ["loss", "lira-online", "rmia"],
    "shadows": {"count": 16},
}


@dataclass(frozen=True)
class Round:
    victim: str
    state: State
    problem: str | None


def trial(rounds: int, seed: int = 0, victims: tuple[str, ...] = VICTIMS) -> list[Round]:
    """Each round launches the same audit with an empty cache, in the store at MIA_HOME."""
    rng, runs, spec = random.Random(seed), Runs(), build_spec(_SPEC)
    plain = runs.launch(spec, workers=1)
    _settled(runs, plain)
    expected = runs.folder(plain).score_table()

    def play(victim: str, server: subprocess.Popen[bytes] | None) -> Round:
        runs.clear_cache()
        run = runs.launch(spec, workers=2)
        # By progress, and not by the clock, so that the moments spread over the run on any machine.
        share, pause = max(0.0, rng.uniform(-0.15, 0.85)), rng.uniform(0, 0.1)
        _until(lambda: (now := runs.get(run)).pid and (now.progress >= share or now.error))
        time.sleep(pause)
        if server:
            server.kill()
        else:
            _kill(victim, runs.store.get(run).pid or 0, rng)
        state = _settled(runs, run)
        if state.active:
            return Round(victim, state, f"left {state}")
        runs.resume(run)
        if _settled(runs, run) != State.FINISHED:
            return Round(victim, state, f"did not finish: {runs.get(run).error}")
        same = runs.folder(run).score_table().equals(expected)
        return Round(victim, state, None if same else "different scores")

    played = []
    for number in range(rounds):
        victim = victims[number % len(victims)]
        if victim == "the server":
            with _dashboard() as server:
                played.append(play(victim, server))
        else:
            played.append(play(victim, None))
    if (finished := len(runs.store.in_state(State.FINISHED))) != rounds + 1:
        played.append(Round("", State.FINISHED, f"{rounds + 1 - finished} runs lost or unfinished"))
    return played


def _kill(victim: str, pid: int, rng: random.Random) -> None:
    worker = psutil.Process(pid)
    assert WORKER in worker.cmdline()
    children = worker.children(recursive=True)
    chosen = [worker]
    if victim == VICTIMS[1]:
        busy = [child for child in children if "resource_tracker" not in str(child.cmdline())]
        chosen = [rng.choice(busy or [worker])]
    elif victim == VICTIMS[2]:
        chosen = [*filter(None, [worker.parent()]), worker, *children]
    for process in chosen:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def _dashboard() -> Iterator[subprocess.Popen[bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def listens() -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return True
        return False

    mia = Path(sys.executable).with_name("mia")
    command = [str(mia), "dashboard", "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            if not _until(lambda: server.poll() is not None or listens()) or server.returncode:
                raise RuntimeError("The dashboard did not start.")
            yield server
        finally:
            server.kill()


def _settled(runs: Runs, run: str) -> State:
    _until(lambda: not runs.get(run).state.active)
    return runs.get(run).state


def _until(holds: Callable[[], object]) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def main(rounds: int = 50) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["MIA_HOME"] = home
        played = trial(rounds)
    print("| killed | times | the run was then | lost, left running or different |")
    print("|---|---|---|---|")
    for victim in VICTIMS:
        own = [one for one in played if one.victim == victim]
        states = ", ".join(f"{n} {state}" for state, n in Counter(o.state for o in own).items())
        print(f"| {victim} | {len(own)} | {states} | {sum(bool(one.problem) for one in own)} |")
    if problems := [f"{one.victim}: {one.problem}" for one in played if one.problem]:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
