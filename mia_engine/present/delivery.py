"""Handing over a repaired model or a mended table: what may be released, and what may not."""

import hashlib
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, make_folder
from mia_engine.present.repair import read_me, repair_of
from mia_engine.present.shareable import for_a_summary
from mia_engine.runs.archive import export_run
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.trials import Delivered, Trial, confirmed

RELEASE, PRIVATE = "release", "private"
# What the repaired model's review takes from the original's, besides its policy.
_DESCRIBES = ("purpose", "owner", "data_kinds", "dpia", "recipients", "measures", "next_review")


def check_folder(out: Path) -> None:
    """Refuse a place where the files could not be written, before any work is done."""
    try:
        nearest = next(one for one in (out, *out.absolute().parents) if one.exists())
        if not nearest.is_dir() or (out.is_symlink() and not out.exists()):
            raise InputError(f"{nearest} is not a folder. Choose a new or empty one.")
        if nearest == out and any(out.iterdir()):
            raise InputError(f"{out} is not empty, and is never overwritten. Choose a new folder.")
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error


def deliver(runs: Runs, batch: str, out: Path) -> Delivered | None:
    """Write the batch's confirmed repair. If there is none, nothing is written."""
    if (chosen := confirmed(runs.trials(batch))) is None:
        return None
    files = files_of(runs, chosen, RELEASE) | files_of(runs, chosen, PRIVATE)
    repair = repair_of(chosen.result)
    check_folder(out)
    try:
        for name, content in files.items():
            make_folder((out / name).parent)
            with atomic_write(out / name) as file:
                file.write(content)
    except OSError as error:
        for name in (RELEASE, PRIVATE):
            shutil.rmtree(out / name, ignore_errors=True)
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    return Delivered(chosen.run.id, out.absolute() / RELEASE / repair.file, repair.sha256)


def as_zip(runs: Runs, chosen: Trial, part: str) -> bytes:
    """What may be released, or what may not, as a download of its own."""
    with zipfile.ZipFile(packed := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files_of(runs, chosen, part).items():
            archive.writestr(name, content)
    return packed.getvalue()


def files_of(runs: Runs, chosen: Trial, part: str) -> dict[str, bytes]:
    """One part's files, by their places in the folder. What is released is what was audited."""
    from mia_engine.present.report import render

    run, repair, batch = chosen.run.id, chosen.result.repair, str(chosen.run.batch)
    assert repair is not None
    kept = {path.name: path.read_bytes() for path in runs.folder(run).repaired.glob("*")}
    audited, words = kept.pop(repair.file, b""), chosen.result.spec.subject.words
    if hashlib.sha256(audited).hexdigest() != repair.sha256:
        raise InputError(
            f"Run {run} no longer holds the {words.thing} that it audited: it was imported or "
            f"changed, or its raw data was removed. Audit the original again, and {words.fix} it."
        )
    if runs.store.has(origin := defended_run(batch)):
        # The smallest count may have been raised since the search handed the policy on.
        runs.review(run).add(runs.review(origin).log().only(*_DESCRIBES, "min_cell"))
    if part == RELEASE:
        return {
            f"{RELEASE}/{repair.file}": audited,
            f"{RELEASE}/SHA256SUMS": f"{repair.sha256}  {repair.file}\n".encode(),
            f"{RELEASE}/report.pdf": render(run, "pdf", runs=runs),
        }
    export_run(run, audit := BytesIO())
    return {
        f"{PRIVATE}/audit.mia": audit.getvalue(),
        **{f"{PRIVATE}/{name}": content for name, content in kept.items()},
        "README.txt": read_me(for_a_summary(runs.folder(run), chosen.assessment)).encode(),
    }
