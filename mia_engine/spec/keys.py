"""A spec's settings by their dotted keys: their declarations, and which of them it reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.settings import Knob, Settings, knobs
from mia_engine.data.settings import SOURCE_KEYS
from mia_engine.models.capability import Capability
from mia_engine.models.catalogue import MODELS
from mia_engine.spec.drafts import Draft, from_keys, merged
from mia_engine.spec.spec import MODEL_SECTIONS, SECTIONS, Spec, is_of_a_table
from mia_engine.spec.subject import ONLY_FOR_SOME
from mia_engine.spec.table_knobs import ONLY_FOR_A_MODEL, for_a_table

# Labels that say what they are about only under their section's heading.
_TITLES = {"canaries": "Canaries", "shadows": "Shadows", "study": "Study"}


@dataclass(frozen=True)
class Setting:
    """One setting of a spec, with its value there."""

    section: str
    knob: Knob
    value: Any

    @property
    def key(self) -> str:
        return f"{self.section}.{self.knob.name}"

    @property
    def label(self) -> str:
        return label_of(self.section, self.knob)

    @property
    def word(self) -> str:
        return self.knob.word(self.value)


def label_of(section: str, knob: Knob) -> str:
    """A setting's label, where it stands among those of other sections."""
    owner = ATTACKS[section].title if section in ATTACKS else _TITLES.get(section, "")
    if not owner or owner[:-1].lower() in knob.label.lower():
        return knob.label
    rest = knob.label if knob.label[1:2].isupper() or len(knob.label) == 1 else knob.label.lower()
    return f"{owner}: {rest}"


def knob_for(draft: Draft, key: str) -> Knob | None:
    """The setting that this key names in this spec. `seed`, `attacks` and `model.name` are none."""
    section, _, name = key.partition(".")
    model = draft.get("model", {}).get("name")
    owner = MODELS.get(model) if section == "model" else ATTACKS.get(section)
    settings = owner.settings if owner else SECTIONS.get(section)
    knob = _by_name(settings).get(name) if settings else None
    return for_a_table(key, knob) if knob and is_of_a_table(draft) else knob


@cache
def _by_name(settings: type[Settings]) -> dict[str, Knob]:
    return {knob.name: knob for knob in knobs(settings)}


def with_settings(spec: Spec, changes: dict[str, Any]) -> Spec:
    return Spec.from_draft(merged(spec.to_draft(), from_keys(changes.items())))


def settings_in(spec: Spec) -> Iterator[Setting]:
    """The settings that have a bearing on this audit, the model's first. Its files are none."""
    model = {"model": spec.model} if spec.recipe else {}
    sections = model | {name: getattr(spec, name) for name in SECTIONS} | dict(spec.attacks)
    unread = _unread(spec)
    for name, section in sections.items():
        values = vars(section)
        for knob in knobs(type(section)):
            key = f"{name}.{knob.name}"
            if knob.applies(values) and not {name, key} & unread:
                worded = for_a_table(key, knob) if spec.data.synthesises else knob
                yield Setting(name, worded, values[knob.name])


def _unread(spec: Spec) -> set[str]:
    data, met, takes = spec.data, spec.capabilities(), spec.subject.takes
    trains_shadows = any(map(spec.on_shadows, spec.attacks)) and not data.shadows
    read = {
        "shadows": trains_shadows or spec.defence.drop_exposed,
        "shadows.pool_share": Capability.OWN_SHADOWS in met,
        "repair": spec.repair.is_set,
        "mend": spec.mend.is_set,
        **dict.fromkeys(("mend.split_seed", "mend.to_compare"), False),
        "canaries": "canaries.count" in takes,
        "data.records": not (data.own_split or data.resplit) or data.dataset,
        "data.held_out": data.resplit,
        "defence.decimals": Capability.CLASSIFIER in met,
        "defence.labels_only": Capability.CLASSIFIER in met,
        "target": "target.check" in takes,
        **{key: key in takes for key in ONLY_FOR_SOME if key.startswith("defence.")},
    }
    read["generator"] = spec.generator.is_set
    if data.synthesises:
        read |= dict.fromkeys((*MODEL_SECTIONS, *ONLY_FOR_A_MODEL), False)
    files = {*(f"data.{key}" for key in SOURCE_KEYS), "target.file", "target.check"}
    return files | {key for key, is_read in read.items() if not is_read}
