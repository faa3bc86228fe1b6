"""Asking for a model that is trained already, and for a file of its outputs to check ours by."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.files import check_model_file
from mia_engine.models.adapters.hugging_face import as_checkpoint, recipe_for
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipes.language.adapter_files import is_adapter, named_base
from mia_engine.ui.setup.changes import note_model
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.kinds import KINDS, earlier_language_model, earlier_model
from mia_engine.ui.setup.problems import ControlError
from mia_engine.ui.setup.source import Source
from mia_engine.ui.setup.texts import TUNED, is_tuned
from mia_engine.ui.setup.uploads import upload
from mia_engine.ui.text import plain


def pick_language_model(form: AuditForm, source: Source) -> Source:
    """Ask for a language model that is tuned already."""
    given = _file_or_folder(
        form,
        "tuned",
        earlier_language_model(form.earlier),
        ("A zip of it, or of its PEFT adapter", "Or its folder, or its name on Hugging Face"),
        [".zip"],
    )
    if not given:
        return source
    if not is_adapter(given):
        st.caption("Name its base model under “Tune the model and the data”: attacks need it.")
    return replace(source, checkpoint=given, check_file=_check_file(form, "its mean `loss`"))


def ask_if_tuned(form: AuditForm) -> bool:
    return form.switch("My model is tuned already", TUNED, is_tuned(form))


def pick_own_model(form: AuditForm, source: Source) -> Source:
    """Ask for a model. Any file is taken, so that a refusal can say how to convert it."""
    given = _file_or_folder(
        form,
        "model",
        earlier_model(form.earlier),
        ("Model file", "Or an MLflow or Hugging Face folder on this machine"),
        help="The path of an MLflow model, a text or image classifier, or a PEFT adapter. For a "
        "text classifier, its name on the hub will do, and NAME@REVISION pins a revision.",
    )
    if not given:
        st.caption(
            "skops, LightGBM .txt, CatBoost .cbm, XGBoost JSON, ONNX, or a zip from MLflow, "
            "Hugging Face or PEFT. Nothing in it is executed."
        )
        return source
    path = Path(given)
    if not path.is_absolute():
        return replace(source, checkpoint=given, check_file=_check_file(form))
    if not as_checkpoint(path):
        st.caption(f"Format: {check_model_file(path, trust_code=False).title}.")
        return replace(source, model_file=given, check_file=_check_file(form))
    if MODELS[recipe_for(path)].generates:
        raise InputError(f"This model generates text. Choose the source “{KINDS['texts']}”.")
    if is_adapter(given) and (base := named_base(given)):
        st.caption(f"A LoRA adapter on {plain(base)}, which Launch downloads if it is not here.")
    return replace(source, checkpoint=given, check_file=_check_file(form))


def check_checkpoint(key: str, typed: str) -> None:
    """Refuse what was typed into this control, if it is neither a folder nor a name on the hub."""
    # Few visits need the hub's library, which is slow to load.
    from mia_engine.models.recipes.language.hub import check_name

    try:
        check_name(typed)
    except InputError as error:
        raise ControlError(key, str(error)) from None


def _file_or_folder(
    form: AuditForm,
    slot: str,
    before: str,
    labels: tuple[str, str],
    suffixes: Sequence[str] | None = None,
    help: str | None = None,
) -> str:
    """The absolute path of an upload or of a typed folder, or a name on the hub; or nothing."""
    is_a_path = Path(before).is_absolute()
    given = upload(form, labels[0], slot, before if is_a_path else "", suffixes, sets="target.file")
    if not given:
        typed = form.value(key := f"folder.{slot}", "" if is_a_path else before)
        form.note_place(key, labels[1], box := st.container())
        box.text_input(labels[1], typed, help=help, **form.field(key, typed))
        if typed := typed.strip():
            given = _as_folder(typed) or _as_name(key, typed)
    if given and not form.lost:
        note_model(form, given)
    return given


def _as_folder(typed: str) -> str:
    """The absolute path, if there is such a folder. pathlib would raise for some typed text."""
    folder = os.path.expanduser(typed)  # noqa: PTH111
    return str(Path(folder).absolute()) if os.path.isdir(folder) else ""  # noqa: PTH112


def _as_name(key: str, typed: str) -> str:
    if os.path.isfile(os.path.expanduser(typed)):  # noqa: PTH111, PTH113
        raise ControlError(key, "This is a file, and not a folder. Upload it above.")
    check_checkpoint(key, typed)
    return typed


def _check_file(form: AuditForm, holds: str = "a `prob_<class>` column for each class") -> str:
    label, before = "Its own outputs, to check ours (optional)", form.before("target").get("check")
    if not (check := upload(form, label, "check", before, sets="target.check")):
        st.caption(f"For 10 records or more: their `id` or `row`, and {holds}.")
    return check
