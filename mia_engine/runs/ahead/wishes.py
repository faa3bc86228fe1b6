"""Which runs people are looking at. Each open page keeps one small file that says so."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mia_engine.core import scratch
from mia_engine.core.folders import changed_at
from mia_engine.core.home import atomic_write
from mia_engine.runs.store import Store


class Wish(BaseModel, frozen=True):
    """A `run` on screen, with the keys of its `sliders`, and the step that was there `before`.

    No slider is taken past its `highest` value, if it has one. The wish lapses when the process of
    its `dashboard` ends.
    """

    format: Literal[1] = 1
    run: str
    before: str = ""
    sliders: tuple[str, ...]
    highest: dict[str, float] = {}
    data_folder: str = ""
    dashboard: int


def is_on() -> bool:
    return os.environ.get("MIA_AHEAD", "").strip().lower() not in ("0", "false", "no", "off")


def folder(store: Store) -> Path:
    return store.ahead / ".wishes"


def file_of(store: Store, viewer: str) -> Path:
    return folder(store) / f"{viewer}.json"


def leave(store: Store, viewer: str, wish: Wish) -> None:
    """Replace this viewer's wish. On a full disk, nothing is computed ahead."""
    with suppress(OSError), atomic_write(file_of(store, viewer)) as file:
        file.write(wish.model_dump_json().encode())


def withdraw(store: Store, viewer: str) -> None:
    with suppress(OSError):
        file_of(store, viewer).unlink()


def standing(store: Store) -> list[Wish]:
    """The wishes of those who are still looking, the newest first."""
    found = []
    for path in sorted(folder(store).glob("*.json"), key=changed_at, reverse=True):
        with suppress(OSError, ValueError):
            wish = Wish.model_validate_json(path.read_bytes())
            if scratch.is_alive(wish.dashboard):
                found.append(wish)
    return found


def stamp(store: Store) -> tuple[float, float]:
    """Changes whenever there may be something else to compute: with the wishes, and the runs."""
    return changed_at(folder(store)), store.changed_at()
