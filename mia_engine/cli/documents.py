"""The commands that turn a run into a file, and a file into a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import typer

from mia_engine.cli.options import RunId
from mia_engine.errors import InputError

_KINDS: dict[str, Literal["pdf", "html"]] = {".pdf": "pdf", ".html": "html", ".htm": "html"}


def report(
    run: RunId,
    out: Annotated[Path, typer.Option(metavar="FILE.pdf|FILE.html", help="The file to write.")],
    title: Annotated[str, typer.Option(help="The report's title.")] = "",
    purpose: Annotated[str, typer.Option(help="What the model and this review are for.")] = "",
    notes: Annotated[str, typer.Option(help="Your notes, printed above the signatures.")] = "",
    tolerance: Annotated[
        float | None,
        typer.Option(help="The largest share of members found, as 0.05. Default: the run's own."),
    ] = None,
    tolerance_fpr: Annotated[
        float | None, typer.Option(help="The rate of false alarms for that. Default: 0.01.")
    ] = None,
    show_records: Annotated[
        bool, typer.Option("--show-records", help="Print the most exposed records' contents.")
    ] = False,
) -> None:
    """Write a run's report, as a PDF or a web page."""
    from mia_engine.report import Review, render

    if out.suffix.lower() not in _KINDS:
        raise InputError(f"--out must end in .pdf or .html, and '{out.name}' does not.")
    if tolerance is None and tolerance_fpr is not None:
        raise InputError("--tolerance-fpr goes with --tolerance.")
    fpr = 0.01 if tolerance_fpr is None else tolerance_fpr
    limit = None if tolerance is None else (tolerance, fpr)
    review = Review(title, purpose, notes, limit, show_records=show_records)
    document = render(run, _KINDS[out.suffix.lower()], review)
    with _writing(out) as file:
        file.write(document)


def export(
    run: RunId, out: Annotated[Path, typer.Option(metavar="FILE.mia", help="The file to write.")]
) -> None:
    """Pack a finished run into one file, without its raw data."""
    from mia_engine.runs.archive import export_run

    with _writing(out) as file:
        export_run(run, file)


def import_(file: Annotated[Path, typer.Argument(help="A file from `mia export`.")]) -> None:
    """Add an exported run to the runs here, and print its ID."""
    from mia_engine.runs.archive import import_run

    print(import_run(file))


@contextmanager
def _writing(out: Path) -> Iterator[BinaryIO]:
    from mia_engine.home import atomic_write

    if out.exists() and not out.is_file():
        raise InputError(f"Cannot write {out}: it is not a plain file.")
    try:
        with atomic_write(out) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from error
    print(f"Wrote {out}.")


COMMANDS: dict[str, Callable[..., None]] = {"report": report, "export": export, "import": import_}
