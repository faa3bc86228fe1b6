"""The form of New audit: the user's changes, over the earlier run that they may have started from.

Some choices suit only the records, the columns or the model that they were made for. The form
notes which those were, and drops such choices when they change: the user's and the earlier run's.
A setting says that it is one with `depends_on`. A key of the form's own starts with "records."
or "columns.".
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from mia_engine.core.settings import Dependence, Knob
from mia_engine.models.catalogue import MODELS
from mia_engine.spec.drafts import Draft
from mia_engine.spec.keys import knob_for
from mia_engine.ui.state import Form

# How the keys start that say what the choices were made for.
_MADE_FOR = "for."


@dataclass(frozen=True)
class AuditForm(Form):
    """`earlier` is that run's spec. `lost` has the uploads that the URL names, but are gone."""

    earlier: Draft = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)

    def before(self, section: str) -> dict[str, Any]:
        """A section of the earlier run's spec, less what has been dropped from it."""
        values: dict[str, Any] = self.earlier.setdefault(section, {})
        return values

    def is_now_for(self, what: Dependence, now: Collection[str], then: Collection[str]) -> None:
        """Drop the choices that were made for other records, other columns or another model.

        `now` are short names for those of this audit, and `then` for the earlier run's. To add a
        file to those that were there is no change.
        """
        chosen_for = self.edits.get(_MADE_FOR + what)
        if chosen_for and not set(chosen_for.split(",")) <= set(now):
            stale = [key for key in self.edits if _depends(key, what)]
            self._note_reset(stale)
            self.drop(stale.__contains__)
        if not (then and set(then) <= set(now)):
            self._drop_from_earlier(what)
        self.edits[_MADE_FOR + what] = ",".join(now)
        self.publish()

    def were_reset(self) -> list[str]:
        """The labels of the controls that lost a choice in that way, and are untouched since."""
        reset = self.notes.get("reset", ())
        return [one.label for key, one in self.places.items() if key in {*reset} - {*self.edits}]

    def for_the_url(self) -> dict[str, str]:
        """What the choices were made for is left out until there are such choices."""
        return {
            key: text
            for key, text in self.edits.items()
            if not key.startswith(_MADE_FOR)
            or any(_depends(one, key.removeprefix(_MADE_FOR)) for one in self.edits)
        }

    def _drop_from_earlier(self, what: Dependence) -> None:
        recipe = self.before("model").get("name", "")
        for section, values in self.earlier.items():
            for name in list(values) if isinstance(values, dict) else ():
                key = f"{recipe if section == 'model' else section}.{name}"
                if _depends(key, what):
                    value, knob = values.pop(name), _knob_of(key)
                    if knob and (value or None) != (knob.default or None):
                        self._note_reset([key])

    def _note_reset(self, keys: Iterable[str]) -> None:
        self.notes.setdefault("reset", set()).update(keys)


def _depends(key: str, what: str) -> bool:
    section, dot, _ = key.partition(".")
    if what == "model" and (section in ("target", "recipe") or section in MODELS):
        return True
    knob = _knob_of(key)
    return bool(dot and section == what) or bool(knob and knob.depends_on == what)


def _knob_of(key: str) -> Knob | None:
    """In the form, a model's settings are under its own name, so that each model keeps its own."""
    section, _, name = key.partition(".")
    if section in MODELS:
        return knob_for({"model": {"name": section}}, f"model.{name}")
    return knob_for({}, key)
