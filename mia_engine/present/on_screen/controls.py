"""Which control on the dashboard stands for each key, flag and command of the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.settings import Knob, knobs
from mia_engine.data.settings import DataSettings
from mia_engine.models.catalogue import MODELS
from mia_engine.present.answer import ATTACKERS, TABLE_ATTACKERS
from mia_engine.present.naming import is_for_users
from mia_engine.spec.review import RELEASES
from mia_engine.spec.spec import SECTIONS
from mia_engine.spec.table_knobs import for_a_table

# What is audited. Some controls have another label, or another place, for each.
Kind = Literal["model", "predictions", "texts", "table"]


@dataclass(frozen=True)
class Control:
    """A control's label, and where to find it. One with no label exists only in the terminal.

    `options` are the words that it shows for a setting's values. A "role" is no control of its
    own, but a choice that each column has in the table of roles.
    """

    label: str = ""
    page: str = ""
    under: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    form: Literal["value", "switch", "role"] = "value"


_NEW = "New audit"
_COLUMNS, _DETAILS = "Check the columns", "Offset and other details"
_TUNE, _ATTACKS = "Tune the model and the data", "Choose and tune the attacks"
_DRAWN = {
    "unknown": "I don't know",
    "random": "At random, from one pool",
    "by-time": "By time: earlier and later",
    "other": "Some other way",
}
# The sections whose controls are drawn from their declarations, each with its page and place.
_PLACES = {
    **dict.fromkeys(("model", "canaries", "groups"), (_NEW, _TUNE)),
    **dict.fromkeys((*ATTACKS, "shadows", "decision"), (_NEW, _ATTACKS)),
    "defence": (_NEW, "Defences, studies and your tolerance"),
    "generator": (_NEW, "1. Synthetic table"),
    "tolerance": ("", "Your tolerance"),
    "study": ("Results", "How was it measured?"),
}
_SIZES = ("data.records", "data.subjects", "data.split", "data.match", "data.held_out")


def _role(label: str) -> Control:
    return Control(label, _NEW, _COLUMNS, form="role")


_NAMED = {
    "data.dataset": Control("Catalogue", _NEW),
    "data.file": Control("My data", _NEW),
    "data.train": Control("Training data", _NEW),
    "data.test": Control("Test data (non-members)", _NEW),
    "data.predictions": Control("Its predictions", _NEW),
    "data.non_members": Control(
        "Non-members, if the first file has members only", _NEW, "More files"
    ),
    "data.shadows": Control(
        "Your own shadow models' outputs, with a shadow column", _NEW, "More files"
    ),
    "data.synthetic": Control("The table that you mean to share", _NEW),
    "data.label": Control("Column to predict", _NEW),
    "data.person": Control("Column that says whose each row is", _NEW),
    "data.drawn": Control("How were the two groups drawn?", _NEW, options=_DRAWN),
    "data.resplit": Control("I have no test data", _NEW, form="switch"),
    "data.outputs_from": Control(
        "What made the predictions for the members?",
        _NEW,
        _COLUMNS,
        {"model": "The final model", "held-out": "Out-of-bag or cross-validation"},
    ),
    "data.task": Control(
        "The label holds", _NEW, _COLUMNS, {"classification": "Classes", "regression": "Numbers"}
    ),
    "data.dates": Control(
        "A date such as 03/04 means",
        _NEW,
        _COLUMNS,
        {"day-first": "3 April", "month-first": "March 4"},
    ),
    "data.encoding": Control("Encoding", _NEW, _COLUMNS),
    "data.member_values": Control("Values that mark a member", _NEW, _COLUMNS),
    "data.roles": Control("Role", _NEW, _COLUMNS),
    "data.ignore": _role("ignore"),
    "data.categories": _role("category"),
    "data.text": _role("sentence"),
    "data.text_pair": _role("second sentence"),
    "data.id": _role("record's ID"),
    "model.name": Control("Model", _NEW),
    "target.file": Control("Model file", _NEW),
    "target.check": Control("Its own outputs, to check ours (optional)", _NEW),
    "target.offset": Control("Column of its offset or exposure", _NEW, _DETAILS),
    "target.quantile": Control("It predicts a quantile", _NEW, _DETAILS, form="switch"),
    "target.all_rounds": Control("Use the rounds past its best", _NEW, _DETAILS, form="switch"),
    "release": Control("Release", "Results", "Your tolerance", RELEASES),
    "--show-records": Control("The holder’s copy", "Results", "Report"),
    "mia scores": Control("Every record's scores (CSV)", "Results", "Report"),
    "mia export": Control("Export, without raw data", "Runs"),
    "mia import": Control("Import a run", "Runs"),
    "mia cache": Control("Cache", "Runs"),
    "mia delete": Control("Delete…", "Runs"),
    **dict.fromkeys(("--trust-code", "mia canaries", "mia audit"), Control()),
}
_FOR_A_KIND: dict[Kind, dict[str, Control]] = {
    "model": {},
    "predictions": {
        "data.label": Control("Column of the true label", _NEW, _COLUMNS),
        "target.quantile": Control("It predicts a quantile", _NEW, "Details", form="switch"),
    },
    "texts": {
        "data.train": Control("Texts", _NEW),
        "data.test": Control("Other texts (non-members)", _NEW),
        "data.text": Control("Column of text", _NEW),
        "data.encoding": Control("Encoding", _NEW, "Check the texts"),
        **dict.fromkeys(("data.ignore", "data.resplit"), Control()),
    },
    "table": {
        "data.train": Control("Those that it was made from", _NEW),
        "data.test": Control("Others, that it was not made from (optional)", _NEW),
        "data.label": Control("Column to predict (optional)", _NEW),
        "data.resplit": Control(),
    },
}
_FLAGS = {
    "--data": "data.file",
    "--model": "model.name",
    "--model-file": "target.file",
    "--non-members": "data.non_members",
    **{
        f"--{name}": f"data.{name}"
        for name in ("dataset", "train", "test", "predictions", "shadows", "synthetic", "label")
    },
}


def kind_of(data: DataSettings) -> Kind:
    if data.synthesises:
        return "table"
    return "predictions" if data.predictions else "texts" if data.generates else "model"


def control_for(name: str, kind: Kind = "model") -> Control | None:
    """The control for a key, a flag or a command. None if the name is not one of ours."""
    return controls_of(kind).get(_FLAGS.get(name, name))


@cache
def controls_of(kind: Kind) -> dict[str, Control]:
    declared = {key: _declared(key, knob, kind) for key, knob in every_knob().items()}
    return declared | _NAMED | _FOR_A_KIND[kind]


def every_knob() -> dict[str, Knob]:
    sections = [*SECTIONS.items(), *((name, one.settings) for name, one in ATTACKS.items())]
    sections += [("model", one.settings) for one in MODELS.values()]
    return {f"{name}.{knob.name}": knob for name, kind in sections for knob in knobs(kind)}


def _declared(key: str, knob: Knob, kind: Kind) -> Control:
    section = key.partition(".")[0]
    place = (_NEW, _TUNE) if key in _SIZES else _PLACES.get(section)
    if not place or not is_for_users(section, knob.name):
        return Control()
    page, under = place
    if under == _TUNE and kind in ("predictions", "table") and section != "model":
        under = "Tune the data"
    label = (for_a_table(key, knob) if kind == "table" else knob).label
    options = {one: one for one in knob.choices}
    if key == "tolerance.attacker":
        options = TABLE_ATTACKERS if kind == "table" else ATTACKERS
    control = Control(label, page, under, options)
    return replace(control, form="switch") if knob.type == "switch" else control
