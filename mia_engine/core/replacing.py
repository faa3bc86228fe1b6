"""A file that we write may replace an earlier one of its kind, and nothing else of the user's."""

import zipfile
from pathlib import Path
from typing import Literal

from mia_engine.core.errors import InputError

_NAMES = {"pdf": "a PDF", "html": "a web page", "mia": "an exported run"}


def check_replaceable(path: Path, kind: Literal["pdf", "html", "mia"]) -> None:
    """Go by what the file holds, since its name may say anything."""
    if not path.is_file() or not path.stat().st_size:
        return
    if kind == "mia":
        is_same = zipfile.is_zipfile(path) and (zipfile.Path(path) / "archive.json").exists()
    else:
        with path.open("rb") as file:
            start = file.read(64).lstrip().lower()
        is_same = start.startswith(b"%pdf-" if kind == "pdf" else (b"<!doctype html", b"<html"))
    if not is_same:
        raise InputError(
            f"{path} exists and is not {_NAMES[kind]}. Choose another name, or move it."
        )
