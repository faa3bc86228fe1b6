"""A spec and a result that say nothing of the machine they are on, and point at nothing on it."""

import os
import re
from copy import deepcopy
from pathlib import Path
from typing import Any

from mia_engine.drafts import Draft, files_in
from mia_engine.home import home
from mia_engine.runs.folder import safe_name

_CHECKPOINTS = ("checkpoint", "shadow_checkpoint")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
# Two folders or more below a root: enough to leave "and/or" and "km/h" alone.
_FOLDERS = re.compile(r"""(?<![\w/:.])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\'"]+[/\\])+(?=\w)""")


def portable_draft(draft: Draft) -> Draft:
    """Each file keeps its base name, under inputs/, and no code is trusted."""
    draft = deepcopy(draft)
    model = draft.get("model", {})
    folders = [("model", key) for key in _CHECKPOINTS if _is_folder(model.get(key, ""))]
    for section, key in (*files_in(draft), *folders):
        name = re.split(r"[/\\]", str(draft[section][key]).rstrip("/\\"))[-1]
        draft[section][key] = f"inputs/{section}-{key}/{safe_name(name)}"
    draft.setdefault("target", {})["trust_code"] = False
    return draft


def portable_result(result: dict[str, Any]) -> dict[str, Any]:
    """Error messages, and a model's description, may quote a path."""
    result = deepcopy(result)
    result["spec"] = portable_draft(result["spec"])
    for entry in (*result["attacks"].values(), result["target"] or {}):
        for key in entry.keys() & {"reason", "description"}:
            entry[key] = without_folders(entry[key])
    return result


def without_folders(message: str) -> str:
    for known in (home(), Path.home()):
        # These may hold spaces, which the pattern takes for the end of a path.
        message = message.replace(f"{known}{os.sep}", "~/_/") if known.name else message
    return _FOLDERS.sub("", message)


def _is_folder(checkpoint: str) -> bool:
    """A relative folder looks like a name on Hugging Face. The worker looks for it in home."""
    return bool(checkpoint) and (
        not _HUB_NAME.fullmatch(checkpoint)
        or any((base / checkpoint).is_dir() for base in (Path(), home()))
    )
