"""Choices live in the URL or in the store, and never in a widget. Widgets only show them."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from mia_engine.core.fingerprint import fingerprint

_SWITCHED = {"true": True, "false": False}


@dataclass
class _Widget:
    """A widget on the page: the `value` that it is known to hold, and who hears of another."""

    name: str
    value: Any
    changed: Callable[[Any], object]

    def pass_on(self) -> bool:
        """Call `changed` if the user has changed the widget, and say whether they had."""
        with _lock():
            now = st.session_state.get(self.name, self.value)
            if is_new := bool(now != self.value):
                self.changed(now)
                # Only now, so that a call which was cut short is made again.
                self.value = now
            return is_new


def _lock() -> threading.RLock:
    """A drawing of the page that was cut short may still be at work when the next begins."""
    lock: threading.RLock = st.session_state.setdefault("widgets.lock", threading.RLock())
    return lock


def _widgets() -> dict[str, _Widget]:
    widgets: dict[str, _Widget] = st.session_state.setdefault("widgets", {})
    return widgets


def shows(key: str, value: Any, changed: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments for a widget that starts at `value`, and calls `changed` with the user's.

    A widget keeps its own value, so one that no longer agrees is replaced under a new key.
    """
    with _lock():
        turns, widgets = st.session_state.setdefault("turns", {}), _widgets()
        if key in widgets and widgets[key].pass_on():
            st.rerun()
        name = f"{key}.{turns.get(key, 0)}"
        if st.session_state.get(name, value) != value:
            turns[key] = turns.get(key, 0) + 1
            name = f"{key}.{turns[key]}"
        widget = widgets[key] = _Widget(name, value, changed)
    return {"key": name, "on_change": widget.pass_on}


def pass_on_missed_changes() -> None:
    """Hear of the changes whose callbacks Streamlit dropped, before anything is drawn.

    It drops them when a second change comes quickly, as in typing one field after another.
    """
    with _lock():
        widgets = _widgets()
        for key, widget in list(widgets.items()):
            if widget.name in st.session_state:
                widget.pass_on()
            else:
                del widgets[key]


def note_page(page: str) -> None:
    """Remember whether the visitor has just come here: by a link, a reload, Back or Forward."""
    pass_on_missed_changes()
    context = get_script_run_ctx()
    came_back = bool(context and context.is_history_navigation)
    is_new = st.session_state.get("page") != page
    st.session_state.update(arrived=came_back or is_new, page=page, page_is_new=is_new)


def is_new_page() -> bool:
    """Whether the browser is drawing this page from nothing, and not changing it."""
    return bool(st.session_state.get("page_is_new"))


def code_of(text: str, salt: str = "") -> str:
    """What stands in a URL for a name in the user's file. A cell's value needs a secret `salt`."""
    return fingerprint(text, salt)[:8]


@dataclass
class Place:
    """Where a control was drawn, the `names` that messages have for it, and what hides it.

    It may be `under` an expander, and in a `tab` there.
    """

    label: str
    box: DeltaGenerator
    names: tuple[str, ...]
    under: str = ""
    tab: str = ""


@dataclass(frozen=True)
class Form:
    """What the user has changed in a form, as text under dotted keys. The rest is as it started.

    `notes` last from one drawing to the next, and `places` has the controls drawn so far.
    """

    name: str
    edits: dict[str, str]
    notes: dict[str, Any]
    places: dict[str, Place] = dataclasses.field(default_factory=dict)

    @classmethod
    def for_this_visit(cls, name: str) -> Self:
        return cls(name, *st.session_state.setdefault(f"form.{name}", ({}, {})))

    @classmethod
    def in_url(cls, name: str) -> Self:
        """The URL is read only on arrival: a quick second change would bring the old one along."""
        form = cls.for_this_visit(name)
        if st.session_state.get("arrived", True):
            form.notes.clear()
            form.edits.clear()
            form.edits.update(st.query_params.to_dict())
        else:
            form.publish()
        return form

    def for_the_url(self) -> dict[str, str]:
        return self.edits

    def publish(self) -> None:
        """Bring the URL up to date."""
        if (query := self.for_the_url()) != st.query_params.to_dict():
            st.query_params.from_dict(query)

    def drop(self, is_stale: Callable[[str], object]) -> None:
        for key in [key for key in self.edits if is_stale(key)]:
            del self.edits[key]

    def note_place(self, key: str, label: str, box: DeltaGenerator, *names: str) -> None:
        """Have messages that hold the key, or one of these other `names`, shown in `box`."""
        self.places[key] = Place(label, box, (key, *filter(None, names)))

    def value(self, key: str, start: Any, allowed: Callable[[Any], bool] = lambda _: True) -> Any:
        """The user's choice, of the same type as `start`; or `start`, if theirs does not fit."""
        try:
            chosen = _typed(self.edits[key], start)
        except (KeyError, ValueError):
            return start
        return chosen if allowed(chosen) else start

    def among(self, key: str, options: Sequence[str], start: Any, salt: str = "") -> Any:
        """The option that was chosen with a `coded` widget, or that a link names; or `start`."""
        if (text := self.edits.get(key)) is None:
            return start
        return next((one for one in options if text in (one, code_of(one, salt))), start)

    def field(self, key: str, value: Any) -> dict[str, Any]:
        """The arguments for a widget that shows `value`, and stores a change under `key`."""
        return shows(f"{self.name}.{key}", value, lambda new: self.edits.update({key: _text(new)}))

    def coded(self, key: str, value: Any, salt: str = "") -> dict[str, Any]:
        """The same for a choice among names from the user's file, which the URL must not hold."""

        def changed(chosen: Any) -> None:
            each = chosen if isinstance(chosen, list) else [chosen or ""]
            self.edits[key] = ",".join(code_of(one, salt) for one in each)

        return shows(f"{self.name}.{key}", value, changed)

    def choice(self, label: str, key: str, options: list[str], start: str, **look: Any) -> str:
        value = self.value(key, start if start in options else options[0], options.__contains__)
        st.selectbox(label, options, options.index(value), **self.field(key, value), **look)
        return str(value)

    def pick(
        self,
        label: str,
        key: str,
        options: list[str],
        start: str | None,
        salt: str = "",
        **look: Any,
    ) -> str:
        """A choice among names from the user's file. Unless `start` is one, none is chosen."""
        value = self.among(key, options, start if start in options else None, salt)
        at = None if value is None else options.index(value)
        st.selectbox(label, options, at, **self.coded(key, value, salt), **look)
        return str(value or "")

    def switch(self, label: str, key: str, start: bool, **look: Any) -> bool:
        value = self.value(key, start)
        st.toggle(label, value, wrap=True, **self.field(key, value), **look)
        return bool(value)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _typed(text: str, like: Any) -> Any:
    if isinstance(like, bool):
        return _SWITCHED[text]
    return [*filter(None, text.split(","))] if isinstance(like, list) else type(like)(text)
