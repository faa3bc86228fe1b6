import io
import json
import sys
from functools import cache
from types import SimpleNamespace

import pandas as pd
import pytest
import typer

from mia_engine.cli import main
from mia_engine.runs import process, worker

# Typer would build every command again for each call.
built_once = cache(typer.main.get_command)


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Like `mia`, but in this process, where the queue is also worked through at once."""

    def work(store, _client_pid, lane):
        with worker.worker_lock(store, lane):
            worker.starting_mark(store, lane).unlink()
            while worker.run_next(store, lane):
                pass

    monkeypatch.setattr(typer.main, "get_command", built_once)
    monkeypatch.setattr(process, "_start", work)
    monkeypatch.setattr(worker, "default_workers", lambda: 1)
    monkeypatch.setenv("MIA_DATA", "")
    monkeypatch.delenv("MIA_SCHEDULER", raising=False)
    monkeypatch.chdir(tmp_path)

    def call(line, *more, status=0):
        arguments = [*line.split(), *map(str, more)]
        monkeypatch.setattr(sys, "argv", ["mia", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        if status == 0 and "--json" in arguments:
            return json.loads(out, parse_constant=pytest.fail)
        return SimpleNamespace(stdout=out, stderr=err)

    return call


@pytest.fixture
def scores(cli):
    return lambda result: pd.read_csv(io.StringIO(cli("scores", result["run"]).stdout))
