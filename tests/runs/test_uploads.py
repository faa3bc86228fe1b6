"""Uploads are raw data: private, their sender's alone, bounded, and gone with their run."""

import json
import os
import stat
import sys
import time

import pytest

from mia_engine.runs import upkeep, uploads
from mia_engine.runs.liveness import worker_lock
from mia_engine.runs.uploads import Uploads
from mia_engine.spec.presets import build_spec


def aged(kept, token, hours):
    then = time.time() - 3600 * hours
    os.utime(kept.folder / token / "upload.json", (then, then))


def test_only_its_sender_finds_or_removes_an_upload(home):
    mine, theirs = Uploads(home, "one@example.org"), Uploads(home, "two@example.org")
    token = mine.keep("My rows.csv", b"a,b")
    theirs.remove(token)
    theirs.remove(theirs.keep("other.csv", b"c", replaces=token))
    assert (theirs.find(token), Uploads(home).find(token)) == (None, None)
    assert (mine.find(token).name, mine.find(token).read_bytes()) == ("My rows.csv", b"a,b")
    assert "example.org" not in (mine.folder / token / "upload.json").read_text()
    if sys.platform != "win32":
        modes = {stat.S_IMODE(one.stat().st_mode) for one in (mine.folder, *mine.folder.rglob("*"))}
        assert modes == {0o600, 0o700}


def test_what_is_no_token_or_of_a_later_format_is_not_found(home):
    kept = Uploads(home)
    token = kept.keep("../../rows.csv", b"a")
    assert kept.find(token) == kept.folder / token / "file" / "rows.csv"
    assert [kept.find(one) for one in ("", "..", f"../uploads/{token}", "0" * 32)] == [None] * 4
    facts = kept.folder / token / "upload.json"
    facts.write_text(json.dumps(json.loads(facts.read_text()) | {"format": 2}))
    assert kept.find(token) is None


@pytest.mark.parametrize(("days", "left"), [(None, 2), (30, 2), (0.25, 1), (0, 1)])
def test_the_sweep_removes_the_expired(runs, days, left):
    kept = Uploads(runs.store.home)
    tokens = [kept.keep("rows.csv", b"a") for _ in range(3)]
    for token, hours in zip(tokens, (0.5, 23, 25), strict=True):
        aged(kept, token, hours)
    assert kept.find(tokens[2]) is None
    upkeep.tidy(runs.store, days)
    assert {one.name for one in kept.folder.iterdir()} == set(tokens[:left])


@pytest.mark.parametrize(("bound", "most"), [("MOST_BYTES", 25_000), ("MOST_UPLOADS", 2)])
def test_the_oldest_make_room(home, monkeypatch, bound, most):
    monkeypatch.setattr(uploads, bound, most)
    monkeypatch.setattr(uploads, "size_on_disk", lambda _: 10_000)
    kept, tokens = Uploads(home), []
    for hours in (3, 2, 1):
        tokens.append(kept.keep("rows.csv", bytes(10_000)))
        aged(kept, tokens[-1], hours)
    assert [bool(kept.find(one)) for one in tokens] == [False, True, True]


@pytest.mark.parametrize("removal", ["delete", "forget"])
def test_they_go_with_their_run_and_so_do_those_that_they_replaced(runs, predictions, removal):
    kept = Uploads(runs.store.home, "one@example.org")
    content = predictions(each=20).to_csv(index=False).encode()
    first, unrelated = kept.keep("first.csv", content), kept.keep("other.csv", content)
    second = kept.keep("second.csv", content, replaces=first)
    with worker_lock(runs.store):
        run = runs.launch(build_spec({"data": {"predictions": str(kept.find(second))}}))
        kept.note_run([second], run)
        assert kept.find(first)
        getattr(runs, removal)(run)
    assert [one.name for one in kept.folder.iterdir()] == [unrelated]
