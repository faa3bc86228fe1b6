"""Asking what a model's file leaves out: its offset, which rounds count, and what it predicts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mia_engine.data.inputs import is_number
from mia_engine.data.labels import fold
from mia_engine.models.adapters.files import check_model_file
from mia_engine.spec.sections import TargetSettings
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.problems import unfolding
from mia_engine.ui.setup.source import Source
from mia_engine.ui.setup.tables import table_of

_KEYS = ("target.offset", "target.quantile", "target.all_rounds")


def pick_asking(form: AuditForm, source: Source) -> dict[str, Any]:
    """The keys that the choices add to `target`."""
    train = source.data.get("train", "")
    on_table = source.model_file and source.data.get("label") and Path(train).suffix != ".npz"
    of_outputs = source.data.get("predictions") and source.data.get("task") != "generation"
    if not (on_table or of_outputs):
        return {}
    start = form.before("target")
    touched = any(key.startswith("target.") for key in form.edits)
    opened = touched or any(start.get(key.removeprefix("target.")) for key in _KEYS)
    with unfolding(form, "Offset and other details" if on_table else "Details", expanded=opened):
        chosen = _offset(form, train, source.data["label"], start) if on_table else {}
        chosen |= _switch(form, "It predicts a quantile", "target.quantile", start)
        path = Path(source.model_file)
        if on_table and check_model_file(path, trust_code=False).format == "xgboost":
            chosen |= _switch(form, "Use the rounds past its best", "target.all_rounds", start)
    return chosen


def _offset(form: AuditForm, train: str, label: str, start: Mapping[str, Any]) -> dict[str, Any]:
    before, columns = ",".join(start.get("offset", ())), table_of(train).items()
    names = [name for name, cells in columns if is_number(cells) and fold(name) != fold(label)]
    offset = form.pick(
        "Column of its offset or exposure",
        "target.offset",
        list(dict.fromkeys(["", *names, before])),
        before,
        format_func=lambda name: name or "None",
        help="What you give it as base_margin, init_score or baseline, or the exposure, such as "
        "months, that its rates are multiplied by. The result says how it was used.",
    )
    return {"offset": [offset] if offset in names else offset}


def _switch(form: AuditForm, label: str, key: str, start: Mapping[str, Any]) -> dict[str, Any]:
    name = key.removeprefix("target.")
    about = TargetSettings.model_fields[name].description
    return {name: form.switch(label, key, bool(start.get(name)), help=about)}
