"""The commands that turn a run into a file, and a file into a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from mia_engine.cli.options import RunId
from mia_engine.core.errors import InputError
from mia_engine.core.replacing import check_replaceable


def report(
    run: RunId,
    out: Annotated[Path, typer.Option(metavar="FILE.pdf|FILE.html", help="The file to write.")],
    title: Annotated[str, typer.Option(help="The report's title.")] = "",
    purpose: Annotated[
        str, typer.Option(help="What the model or table, and this review, are for.")
    ] = "",
    notes: Annotated[str, typer.Option(help="Your notes, printed above the signatures.")] = "",
    tolerance: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="The most members found. Default: the review's."),
    ] = None,
    tolerance_fpr: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="The rate of false alarms. Default: the review's."),
    ] = None,
    tolerance_attacker: Annotated[
        str | None,
        typer.Option(
            metavar="any|answers|recipe", help="Whom it holds against. Default: the review's."
        ),
    ] = None,
    prior: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="The share of an attacker's suspects who are members."),
    ] = None,
    show_records: Annotated[
        bool,
        typer.Option(
            "--show-records",
            help="Write the data holder's copy, with the most exposed records and every count.",
        ),
    ] = False,
) -> None:
    """Write a run's report, as a PDF or a web page. Flags override its review for this one."""
    from mia_engine.present.report import kind_of, render
    from mia_engine.runs.manager import Runs

    check_replaceable(out, kind := kind_of(out))
    flags = {"title": title, "purpose": purpose, "notes": notes, "prior": prior}
    flags |= {"tolerance.tpr": tolerance, "tolerance.fpr": tolerance_fpr}
    flags |= {"tolerance.attacker": tolerance_attacker}
    overrides = {key: value for key, value in flags.items() if value}
    if tolerance_fpr and not Runs().review(run).read(overrides).tolerance.tpr:
        raise InputError("--tolerance-fpr goes with --tolerance.")
    document = render(run, kind, overrides, show_records=show_records)
    with writing(out) as file:
        file.write(document)


def export(
    run: RunId, out: Annotated[Path, typer.Option(metavar="FILE.mia", help="The file to write.")]
) -> None:
    """Pack a finished run into one file, without its raw data. It says which rows were members."""
    from mia_engine.runs.archive import export_run

    check_replaceable(out, "mia")
    with writing(out) as file:
        export_run(run, file)


def import_(file: Annotated[Path, typer.Argument(help="A file from `mia export`.")]) -> None:
    """Add an exported run to the runs here, and print its ID."""
    from mia_engine.runs.archive import import_run

    print(import_run(file))


@contextmanager
def writing(out: Path) -> Iterator[BinaryIO]:
    from mia_engine.core.home import atomic_write

    if out.exists() and not out.is_file():
        raise InputError(f"Cannot write {out}: it is not a plain file.")
    try:
        with atomic_write(out) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}.") from error
    print(f"Wrote {out}.")


COMMANDS: dict[str, Callable[..., None]] = {"report": report, "export": export, "import": import_}
