"""Choices live in the URL or in the store, and never in a widget. Widgets only show them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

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
    st.session_state["arrived"] = came_back or st.session_state.get("page") != page
    st.session_state["page"] = page


@dataclass(frozen=True)
class Form:
    """What the user has changed in a form, as text under dotted keys. The rest is as it started."""

    name: str
    edits: dict[str, str]

    @classmethod
    def for_this_visit(cls, name: str) -> Self:
        return cls(name, st.session_state.setdefault(f"form.{name}", {}))

    @classmethod
    def in_url(cls, name: str) -> Self:
        """The URL is read only on arrival: a quick second change would bring the old one along."""
        form = cls.for_this_visit(name)
        if st.session_state.get("arrived", True):
            form.edits.clear()
            form.edits.update(st.query_params.to_dict())
        elif form.edits != st.query_params.to_dict():
            st.query_params.from_dict(form.edits)
        return form

    def value(self, key: str, start: Any, allowed: Callable[[Any], bool] = lambda _: True) -> Any:
        """The user's choice, of the same type as `start`; or `start`, if theirs does not fit."""
        try:
            chosen = _typed(self.edits[key], start)
        except (KeyError, ValueError):
            return start
        return chosen if allowed(chosen) else start

    def field(self, key: str, value: Any, drops: str = "") -> dict[str, Any]:
        """A widget's arguments. A change `drops` the edits whose keys start so."""

        def changed(chosen: Any) -> None:
            for stale in [one for one in self.edits if drops and one.startswith(drops)]:
                del self.edits[stale]
            self.edits[key] = _text(chosen)

        return shows(f"{self.name}.{key}", value, changed)

    def choice(
        self, label: str, key: str, options: list[str], start: str, drops: str = "", **look: Any
    ) -> str:
        value = self.value(key, start if start in options else options[0], options.__contains__)
        st.selectbox(label, options, options.index(value), **self.field(key, value, drops), **look)
        return str(value)

    def switch(self, label: str, key: str, start: bool, **look: Any) -> bool:
        value = self.value(key, start)
        st.toggle(label, value, **self.field(key, value), **look)
        return bool(value)


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _typed(text: str, like: Any) -> Any:
    if isinstance(like, bool):
        return _SWITCHED[text]
    return [*filter(None, text.split(","))] if isinstance(like, list) else type(like)(text)
