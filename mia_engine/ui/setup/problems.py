"""Showing each message about bad input beside the control that it is about."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.ui.state import Form, Place
from mia_engine.ui.text import in_words, plain

# How a message about two settings of one section starts, as in "ensemble: subset_size is".
_OF_A_SECTION = re.compile(r"([a-z-]+): (.*)")
_SAME_NAME = "More than one of your files has this name, so this may be about another of them."


class ControlError(InputError):
    """Bad input in the control that has this `key` in the form."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@contextmanager
def explained(form: Form, *, stops_launch: bool = False) -> Iterator[None]:
    """Show what is wrong in this block beside its control, or here if it names none."""
    outside = set(form.places)
    try:
        yield
    except InputError as error:
        shown = _by_control(form, error, form.places.keys() - outside)
        _unfold(form, [form.places[key] for key in shown if key])
        for key, lines in shown.items():
            _show("\n".join(lines), form.places.get(key))
        if stops_launch and (named := [_where(form.places[key]) for key in shown if key]):
            st.warning(f"To launch, mend {' and '.join(named)}.", icon=":material/edit:")


@contextmanager
def unfolding(
    form: Form, label: str, icon: str | None = None, *, expanded: bool = False
) -> Iterator[None]:
    """An expander that opens by itself when one of its controls has a message."""
    outside = set(form.places)
    try:
        with st.expander(label, expanded or label in form.notes.get("unfolded", ()), icon=icon):
            yield
    finally:
        for key in form.places.keys() - outside:
            form.places[key].under = label


def _show(text: str, place: Place | None) -> None:
    # Beside its control, a message need not say where that is.
    said = in_words(text).replace(f" (under “{place.under}”)", "") if place else in_words(text)
    (place.box if place else st).error(plain(said), icon=":material/error:")


def _by_control(form: Form, error: InputError, inside: Collection[str]) -> dict[str, list[str]]:
    """The message's lines under their controls' keys. One that names none follows the last."""
    key = error.key if isinstance(error, ControlError) and error.key in form.places else ""
    if key:
        return {key: [str(error)]}
    lines: dict[str, list[str]] = {}
    keys = [""]
    for line in (_with_whole_keys(form, one) for one in str(error).splitlines()):
        named = _first_named(form, line, inside)
        keys = named or keys
        for key in keys:
            lines.setdefault(key, []).append(f"{line} {_SAME_NAME}" if named[1:] else line)
    return lines


def _with_whole_keys(form: Form, line: str) -> str:
    """A message about two settings of a section names that once. Put it before each of them."""
    if not (parts := _OF_A_SECTION.fullmatch(line)):
        return line

    def whole(name: re.Match[str]) -> str:
        return key if (key := f"{parts[1]}.{name[0]}") in form.places else name[0]

    reworded = re.sub(r"(?<![\w.'])[a-z]+_[a-z_]+", whole, parts[2])
    return line if reworded == parts[2] else reworded


def _first_named(form: Form, line: str, inside: Collection[str]) -> list[str]:
    """The control that the line names first.

    Uploads may have the same name. Those `inside` the block that failed are then meant, if any.
    """
    found = [
        ((mention.start(), -len(name), key not in inside), key)
        for key, place in form.places.items()
        for name in place.names
        if (mention := re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", line))
    ]
    first = list(dict.fromkeys(key for rank, key in found if rank == min(found)[0]))
    return [key for key in first if key.startswith("file.")] or first[:1]


def _unfold(form: Form, places: list[Place]) -> None:
    """Draw the page again with these controls in sight. They stay so while they are mended."""
    unfolded = form.notes.setdefault("unfolded", set())
    folded = {one.under for one in places if one.under} - unfolded
    tab = next((one.tab for one in places if one.tab), form.notes.get("tab"))
    if folded or tab != form.notes.get("tab"):
        unfolded |= folded
        form.notes["tab"] = tab
        st.rerun()


def _where(place: Place) -> str:
    under = f" under “{plain(place.under)}”" if place.under else ""
    return f"**{plain(place.label)}**{under}"
