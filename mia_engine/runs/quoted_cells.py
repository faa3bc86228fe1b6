"""Taking cells out of the messages that a result keeps. Before a launch, they may be shown."""

import re
from collections.abc import Mapping
from typing import Any

from mia_engine.data.readers.places import quoted

_DATE_CELL = re.compile(r"(?<=not as dates: in ).+(?=, the day)|(?<= holds ).+(?=\. Correct or)")


def remove_quoted_cells(result: dict[str, Any], stand_ins: Mapping[str, str]) -> None:
    """Change a result's JSON in place. `stand_ins` has one for each class that is withheld."""

    def without_classes(text: str) -> str:
        for name, stand_in in stand_ins.items():
            text = text.replace(quoted([name]), stand_in)
        return text

    for one in result["warnings"]:
        if one["code"] == "unread-dates":
            one["message"] = _DATE_CELL.sub("a withheld value", one["message"])
        elif one["code"] == "classes-guessed":
            one["message"] = without_classes(one["message"])
    target = result["target"] or {}
    if "class_guess" in target:
        target["class_guess"] = without_classes(target["class_guess"])
    if options := target.get("options"):
        target["options"] = shown = [stand_ins.get(one, one) for one in options]
        if "prompt" in target:
            target["prompt"] = target["prompt"].replace(", ".join(options), ", ".join(shown))
