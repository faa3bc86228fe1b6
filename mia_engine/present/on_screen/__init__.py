"""A message in the dashboard's words: each key, flag and command becomes the name of its control.

Messages are written once, for the terminal, and runs store them so. They are reworded only as they
are shown, so those of old runs are too.

    Raise shadows.count.
    Raise “Shadow models” (in New audit, under “Choose and tune the attacks”).
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from mia_engine.present.on_screen.controls import Control, Kind, control_for
from mia_engine.present.on_screen.rephrased import rephrased

ONLY_IN_THE_TERMINAL = "on the command line only"

# Users' names and values stand in quotes, and are skipped.
_QUOTED = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*"|“[^”]*”"""
_MENTION = re.compile(
    rf"""{_QUOTED}
    | (?P<stop>[.?!](?=\s+[A-Z“'`]|\s*$)|$)
    | (?P<verb>\b(?:[Ss]et|choose)\ )?
      (?: `(?P<command>mia\ [a-z]+)[^`]*`
        | (?<![\w./\\=-])(?P<name>--[a-z][a-z-]*[a-z]|[a-z][a-z-]*\.[a-z_0-9]+|release(?==))
          (?![\w/-]|\.\w)
          (?:(?P<joint>=|(?(verb)\ to\ |(?!)))(?P<value>\S*[^\s.,:;)]))?
      )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Screen:
    """Where a message is shown: on which page, and about what kind of audit.

    `own_names` gives the user's columns, which an old run's sentence may hold without quotes.
    """

    page: str = ""
    kind: Kind = "model"
    own_names: Callable[[], Collection[str]] = tuple


def on_screen(text: str, screen: Screen | None = None) -> str:
    """The text with its controls named. Each sentence ends by saying where they are."""
    screen, text = screen or Screen(), rephrased(text)
    said: set[str] = {""}
    to_place: list[Control] = []

    def reworded(found: re.Match[str]) -> str:
        if found["stop"] is not None:
            where = f" ({_where(to_place, screen.page)})" if to_place else ""
            to_place.clear()
            return where + found[0]
        name = found["name"] or found["command"]
        control = control_for(name, screen.kind) if name else None
        is_plainly_ours = found["verb"] or found["joint"] or found["command"]
        if not control or (not is_plainly_ours and name in screen.own_names()):
            return found[0]
        before, after = text[: found.start()], text[found.end() :]
        is_aside = before.endswith("(") and after.startswith(")")
        words = _words(found, control, is_aside=is_aside) if control.label else found[0]
        if control.label and (not before or before.endswith(". ")):
            words = words[0].upper() + words[1:] if control.form == "role" else words
        if (place := _where([control], screen.page)) in said:
            return words
        said.add(place)
        if is_aside or not control.label:
            return f"{words}, {place}" if is_aside else f"{words} ({place})"
        to_place.append(control)
        return words

    return _MENTION.sub(reworded, text)


def _words(found: re.Match[str], control: Control, *, is_aside: bool) -> str:
    """One mention. One that `is_aside` stands alone in brackets, and becomes an instruction."""
    verb, value, label = found["verb"] or "", found["value"], f"“{control.label}”"

    def told(instruction: str) -> str:
        return instruction[0].upper() + instruction[1:] if verb[:1].isupper() else instruction

    if control.form == "role":
        role = f"the role {label}" + (f" for {value}" if value else "")
        return told(f"choose {role}") if verb or is_aside else role
    if control.form == "switch":
        state = "off" if value == "false" else "on"
        if verb or is_aside:
            return told(f"turn {state} {label}")
        return f"{label} {state}" if value else label
    if not value:
        return verb + label
    value = f"“{control.options[value]}”" if value in control.options else value
    if verb:
        return told(f"set {label} to {value}")
    return f"{'choose ' * is_aside}{value} for {label}"


def _where(controls: Sequence[Control], page_shown: str) -> str:
    if not controls[0].label:
        return ONLY_IN_THE_TERMINAL
    pages = dict.fromkeys(one.page for one in controls if one.page not in ("", page_shown))
    under = dict.fromkeys(f"“{one.under}”" for one in controls if one.under)
    parts = {"in": pages, "under": under}
    return ", ".join(f"{word} {' and '.join(names)}" for word, names in parts.items() if names)
