"""Telling the form which records, columns and model it is now for, so that it drops stale choices.

Each goes by a short code that follows from its content. So the same file, sent again, is no change.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.data.settings import FILE_KEYS
from mia_engine.ui.setup.encoding import use_chosen_encoding
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.kinds import earlier_language_model, earlier_model
from mia_engine.ui.setup.tables import content_of, use_encoding
from mia_engine.ui.state import code_of

# It gives the names of a file's columns, or none if it is no table.
Header = Callable[[str], Iterable[str]]


def note_dataset(form: AuditForm, name: str) -> None:
    then = [form.before("data").get("dataset", "")]
    form.is_now_for("records", [name], then)
    form.is_now_for("columns", [name], then)


def note_files(form: AuditForm, files: Mapping[str, str], header: Header = lambda _: ()) -> None:
    """`files` has their paths under the keys of the `data` section."""
    if form.lost:
        return  # What replaces a lost upload will tell.
    now, then = _of_records(files), _of_records(form.before("data"))
    earlier_encoding = form.before("data").get("encoding", "")
    use_encoding(then, earlier_encoding)
    form.is_now_for(
        "records", *([code_of(content_of(one)) for one in each] for each in (now, then))
    )
    use_chosen_encoding(form, list(files.values()))
    # A file that cannot be read changes nothing. Why it cannot is shown with its columns.
    if columns := _columns_code(now[0], header):
        form.is_now_for("columns", columns, _columns_code(then[0], header) if then else [])


def note_model(form: AuditForm, given: str) -> None:
    """`given` is the user's finished model, by its path or its name; or nothing, for any other."""
    before = earlier_model(form.earlier) or earlier_language_model(form.earlier)
    form.is_now_for("model", [code_of(content_of(given))], [code_of(content_of(before))])


def _of_records(data: Mapping[str, Any]) -> list[str]:
    """The files of records that are still there, the members' first."""
    paths = (data.get(key) for key in FILE_KEYS if key != "shadows")
    return [path for path in paths if path and Path(path).exists()]


def _columns_code(path: str, header: Header) -> list[str]:
    with suppress(InputError):
        return [code_of(repr(sorted(map(str, header(path))) or content_of(path)))]
    return []
