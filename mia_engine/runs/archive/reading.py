"""Reading an archive into memory, and checking all of it."""

import io
import tomllib
import zipfile
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from pydantic import ValidationError

from mia_engine.core.errors import InputError
from mia_engine.review.result import Result
from mia_engine.review.result.subsets import Subsets
from mia_engine.runs import migrations
from mia_engine.runs.archive import checks, layout, unpacking
from mia_engine.runs.archive.portable import portable_draft
from mia_engine.runs.archive.unpacking import RefusalError, require
from mia_engine.runs.family import DEFENCES
from mia_engine.runs.folder import OWN_RISK, without_true_values
from mia_engine.runs.old_names import WITHHELD, OldNames
from mia_engine.runs.reviews import REVIEW, ReviewLog
from mia_engine.spec.review import Review
from mia_engine.spec.spec import Spec


@dataclass(frozen=True)
class PackedRun:
    spec: Spec
    result: Result
    arrays: dict[str, dict[str, np.ndarray]]
    details: dict[str, Subsets]


@dataclass(frozen=True)
class Contents:
    """The `related` runs are in the order of the manifest's."""

    manifest: layout.Manifest
    run: PackedRun
    review: ReviewLog
    related: list[PackedRun]


def read_archive(file: BinaryIO) -> Contents:
    try:
        packed_bytes = file.seek(0, io.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            unpacking.check_entries(archive, packed_bytes)
            return _contents(archive)
    except migrations.NewerFormatError:
        raise InputError(
            "This file cannot be imported: it was made by a newer version. Upgrade to open it."
        ) from None
    except RefusalError as error:
        raise InputError(f"This file cannot be imported: {error}.") from error
    except ValidationError as error:
        raise InputError("This file cannot be imported: its result is not one of ours.") from error
    except InputError as error:
        raise InputError(f"This file cannot be imported: its spec is wrong.\n{error}") from error
    # Zip, JSON, TOML and NumPy each fail in ways of their own, and all mean the same.
    except Exception as error:
        raise InputError(
            "This file cannot be imported: it is damaged, or was not made by `mia export`."
        ) from error


def _contents(archive: zipfile.ZipFile) -> Contents:
    stored = migrations.MANIFEST.migrate(unpacking.read_json(archive, layout.MANIFEST))
    manifest, known = layout.Manifest.model_validate(stored), {layout.MANIFEST, REVIEW}
    run = _run(archive, "", known)
    related = [_run(archive, layout.prefix_of(one.id), known) for one in manifest.related]
    require(set(archive.namelist()) <= known, "it holds files that are no part of a run")
    own, ids = run.result.run, [one.id for one in manifest.related]
    require(
        ids == [one.result.run for one in related]
        and len({own, *ids}) == 1 + len(ids)
        and all(
            one.batch.startswith(f"{DEFENCES}{own}-") and one.confirms in (None, *ids)
            if one.batch
            else one.confirms == own
            for one in manifest.related
        ),
        "it holds runs that have nothing to do with its own",
    )
    return Contents(manifest, run, _review(archive, run.spec), related)


def _review(archive: zipfile.ZipFile, spec: Spec) -> ReviewLog:
    if REVIEW not in archive.namelist():
        return ReviewLog()
    try:
        log = ReviewLog.model_validate(unpacking.read_json(archive, REVIEW))
        if not log.is_readable:
            raise migrations.NewerFormatError
        for one in log.changes:
            Review.of(spec.to_draft(), [(one.key, one.value)])
    except (ValidationError, InputError) as error:
        raise RefusalError("its review is not one of ours") from error
    return log


def _run(archive: zipfile.ZipFile, prefix: str, known: set[str]) -> PackedRun:
    """Read the run whose files' names start so, and add those names to `known`."""
    stored = migrations.RESULT.migrate(unpacking.read_json(archive, prefix + layout.RESULT))
    has_old_names = not stored.pop(WITHHELD, False)
    text = unpacking.read(archive, prefix + layout.SPEC).decode()
    draft = migrations.SPEC.migrate(tomllib.loads(text))
    # Validated first, so that every spelling of a section has taken its one form.
    spec = Spec.from_draft(portable_draft(Spec.from_draft(draft).to_draft()))
    result = Result.model_validate(stored | {"spec": spec.to_draft(), "imported": True})
    checks.check_result(result, spec)
    held = set(archive.namelist())
    files = layout.required_files(result)
    files += [name for name in layout.shadow_files(result).values() if prefix + name in held]
    known |= {prefix + name for name in (layout.RESULT, layout.SPEC, *files)}
    arrays, details, size = {}, {}, result.facts.records
    for name in files:
        if name.endswith(".json"):
            details[name] = Subsets.model_validate(unpacking.read_json(archive, prefix + name))
            checks.check_subsets(details[name], size)
            continue
        arrays[name] = unpacking.read_arrays(archive, prefix + name)
        if name == layout.RECORDS:
            checks.check_records(arrays[name], result.facts)
            checks.check_people(arrays[name], result.people)
        else:
            scored = result.working[name.split("/")[1]].sample or result.facts
            checks.check_attack_arrays(name, arrays[name], size, scored.records)
    records = arrays[layout.RECORDS]
    if prefix + OWN_RISK in held:
        known.add(prefix + OWN_RISK)
        own = migrations.OWN_RISK.migrate(unpacking.read_arrays(archive, prefix + OWN_RISK))
        checks.check_own_risk(own, result, records)
        arrays[OWN_RISK] = own
    if has_old_names:
        old = OldNames(result, records)
        result, records = old.result, old.records(records)
        details = {name: one.replace(**old.details(one.to_json())) for name, one in details.items()}
    arrays[layout.RECORDS] = without_true_values(records)
    return PackedRun(spec, result, arrays, details)
