"""The control that takes a file. The file is kept in the store, and the URL holds its token."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from mia_engine.core.errors import InputError
from mia_engine.core.home import home
from mia_engine.data.readers.packing import SUFFIXES
from mia_engine.runs.uploads import HOURS_KEPT, Uploads
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.state import shows
from mia_engine.ui.text import message, plain
from mia_engine.ui.visitor import needs_sign_in, who

# How the form's keys for files start. Each holds a token, or nothing if the file was removed.
_FILE = "file."
_HOW_LONG = f"for {HOURS_KEPT} hours at most, and no longer than the raw data of its run"


def my_uploads() -> Uploads:
    return Uploads(home(), who() if needs_sign_in() else "")


def note_run(form: AuditForm, run: str) -> None:
    """Have the form's uploads go when the run that was launched from it does."""
    my_uploads().note_run([one for key, one in form.edits.items() if key.startswith(_FILE)], run)


def upload(
    form: AuditForm,
    label: str,
    slot: str,
    earlier: str | None,
    suffixes: Sequence[str] | None = SUFFIXES,
    *,
    sets: str = "",
) -> str:
    """The path of the user's file, or else of the `earlier` run's; or nothing.

    `slot` names it in the URL. Messages that name the file, or the key that it `sets`, go below it.
    """
    key = _FILE + slot
    token = form.edits.get(key)
    if token:
        path = my_uploads().find(token)
    else:
        path = Path(earlier) if token is None and earlier and Path(earlier).exists() else None
    box = st.container(key=f"upload-{slot}", gap="xsmall")
    form.note_place(key, label, box, sets, path.name if path else "")
    with box:
        _uploader(form, label, key, suffixes)
        if refusal := form.notes.pop(f"refused {key}", ""):
            st.error(message(refusal), icon=":material/error:")
        if path:
            _held(form, key, path, is_upload=bool(token))
        elif token:
            form.lost.append(key)
            st.warning(
                f"The file that was added here is gone. An upload is kept {_HOW_LONG}. "
                "Add it again: your other choices stay."
            )
            st.button("Go on without it", f"remove.{key}", on_click=_remove, args=(form, key))
    return str(path or "")


def _uploader(form: AuditForm, label: str, key: str, suffixes: Sequence[str] | None) -> None:
    """Draw Streamlit's uploader, which is replaced by an empty one as soon as it has a file."""

    def received(file: object) -> None:
        if not isinstance(file, UploadedFile):
            return
        try:
            token = my_uploads().keep(file.name, file.getbuffer(), form.edits.get(key, ""))
            form.edits[key] = token
        except InputError as error:
            form.notes[f"refused {key}"] = str(error)
        # Streamlit would hold its own copy in memory until the visit ends.
        context = get_script_run_ctx()
        if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)

    st.file_uploader(label, suffixes and list(suffixes), **shows(key, None, received))


def _held(form: AuditForm, key: str, path: Path, *, is_upload: bool) -> None:
    with st.container(
        key=f"held-{key}", horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False
    ):
        st.markdown(
            f"**{plain(path.name)}**{'' if is_upload else ', from the earlier run'}",
            help=f"It is kept on the dashboard’s machine {_HOW_LONG}." if is_upload else None,
        )
        st.button("Remove", f"remove.{key}", type="tertiary", on_click=_remove, args=(form, key))


def _remove(form: AuditForm, key: str) -> None:
    my_uploads().remove(form.edits.get(key, ""))
    form.edits[key] = ""
