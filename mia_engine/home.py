"""Where things are kept, and how they are written so that a crash never leaves half a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs


def home() -> Path:
    """The folder of runs, caches and downloads."""
    chosen = os.environ.get("MIA_HOME") or platformdirs.user_data_dir("mia-dashboard", False)
    return Path(chosen).expanduser().absolute()


def data_folder() -> Path | None:
    """The user's own copy of the datasets, if there is one."""
    chosen = os.environ.get("MIA_DATA")
    return Path(chosen).expanduser().absolute() if chosen else None


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def dashboard_folder() -> Path:
    """Where app.py, pages/ and assets/ lie: a checkout's own, or else the copy in the wheel."""
    package = Path(__file__).parent
    is_checkout = (package.parent / "app.py").exists() and (
        package.parent / "pyproject.toml"
    ).exists()
    return package.parent if is_checkout else package / "dashboard"
