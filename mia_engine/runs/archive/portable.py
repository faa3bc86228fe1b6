"""A spec and a result that say nothing of the machine they are on, and point at nothing on it."""

import os
import re
from copy import deepcopy
from pathlib import Path

from mia_engine.core.home import home
from mia_engine.review.result import Result
from mia_engine.runs.folder import safe_name
from mia_engine.spec.drafts import CHECKPOINT_KEYS, Draft, files_in

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?")
# Two folders or more below a root: enough to leave "and/or" and "km/h" alone.
_FOLDERS = re.compile(r"""(?<![\w/:.])(?:[A-Za-z]:|~)?[/\\](?:[^\s/\\'"]+[/\\])+(?=\w)""")


def portable_draft(draft: Draft) -> Draft:
    """Each file keeps its base name, under inputs/, and no code is trusted."""
    draft = deepcopy(draft)
    model = draft.get("model", {})
    folders = [("model", key) for key in CHECKPOINT_KEYS if _is_folder(model.get(key, ""))]
    for section, key in (*files_in(draft), *folders):
        name = re.split(r"[/\\]", str(draft[section][key]).rstrip("/\\"))[-1]
        draft[section][key] = f"inputs/{section}-{key}/{safe_name(name)}"
    draft.setdefault("target", {})["trust_code"] = False
    return draft


def portable_result(result: Result) -> Result:
    """The result without paths, which its spec, its reasons and its description may quote."""
    attacks = result.attacks | {
        name: one.replace(reason=without_folders(one.reason))
        for name, one in result.not_run.items()
    }
    if file := result.file:
        parts = [one.replace(why=without_folders(one.why)) for one in file.parts]
        result = result.replace(file=file.replace(parts=parts))
    target = result.target
    if target and target.description:
        target = target.replace(description=without_folders(target.description))
    return result.replace(spec=portable_draft(result.draft), attacks=attacks, target=target)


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
