"""Handing over a repaired model: what may be released, apart from what may not."""

import hashlib
import shutil
import zipfile
from io import BytesIO
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, make_folder
from mia_engine.present.repair import read_me
from mia_engine.present.shareable import for_a_summary
from mia_engine.runs.archive import export_run
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.trials import Delivered, Trial, confirmed

_RELEASE, _PRIVATE = "release", "private"
# What the repaired model's review takes from the original's, besides its policy.
_DESCRIBES = ("purpose", "owner", "data_kinds", "dpia", "recipients", "measures", "next_review")


def check_folder(out: Path) -> None:
    """Refuse a place where the repaired model could not be written, before any work is done."""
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
    files, repair = files_of(runs, chosen), chosen.result.repair
    assert repair is not None
    check_folder(out)
    try:
        for name, content in files.items():
            make_folder((out / name).parent)
            with atomic_write(out / name) as file:
                file.write(content)
    except OSError as error:
        for name in (_RELEASE, _PRIVATE):
            shutil.rmtree(out / name, ignore_errors=True)
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from error
    return Delivered(chosen.run.id, out.absolute() / _RELEASE / repair.file, repair.sha256)


def as_zips(runs: Runs, chosen: Trial) -> tuple[bytes, bytes]:
    """What may be released, and what may not, each as a download of its own."""
    files, packed = files_of(runs, chosen), (BytesIO(), BytesIO())
    for part, buffer in zip((_RELEASE, _PRIVATE), packed, strict=True):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                if name.startswith(part) or (part == _PRIVATE and "/" not in name):
                    archive.writestr(name, content)
    return packed[0].getvalue(), packed[1].getvalue()


def files_of(runs: Runs, chosen: Trial) -> dict[str, bytes]:
    """Each file under its place in the folder. The model is the very file that was audited."""
    from mia_engine.present.report import render

    run, repair, batch = chosen.run.id, chosen.result.repair, str(chosen.run.batch)
    assert repair is not None
    kept = {path.name: path.read_bytes() for path in runs.folder(run).repaired.glob("*")}
    model = kept.pop(repair.file, b"")
    if hashlib.sha256(model).hexdigest() != repair.sha256:
        raise InputError(
            f"Run {run} no longer holds the model that it audited: it was imported or changed, or "
            "its raw data was removed. Audit the original again, and repair it."
        )
    if runs.store.has(origin := defended_run(batch)):
        runs.review(run).add(runs.review(origin).log().only(*_DESCRIBES, "min_cell"))
    export_run(run, audit := BytesIO())
    return {
        f"{_RELEASE}/{repair.file}": model,
        f"{_RELEASE}/SHA256SUMS": f"{repair.sha256}  {repair.file}\n".encode(),
        f"{_RELEASE}/report.pdf": render(run, "pdf", runs=runs),
        f"{_PRIVATE}/audit.mia": audit.getvalue(),
        **{f"{_PRIVATE}/{name}": content for name, content in kept.items()},
        "README.txt": read_me(for_a_summary(runs.folder(run), chosen.assessment)).encode(),
    }
