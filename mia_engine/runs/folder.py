"""One run's files. Each is written atomically, and `result.json` says which of them count."""

import json
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from mia_engine.core.errors import InputError, explain
from mia_engine.core.folders import CopyFile, copy_input
from mia_engine.core.home import atomic_write, patiently
from mia_engine.core.tokens import TokenScores
from mia_engine.data.readers import parsed
from mia_engine.data.records import Records
from mia_engine.data.withheld import Holders
from mia_engine.review.judge import Judged
from mia_engine.review.own_aucs import OwnFigures
from mia_engine.review.result import RULES, Result
from mia_engine.review.result.file import Learnt
from mia_engine.review.result.subsets import Subsets
from mia_engine.runs import in_place, migrations
from mia_engine.runs.line import State
from mia_engine.runs.old_names import WITHHELD, OldNames
from mia_engine.runs.quoted_cells import remove_quoted_cells
from mia_engine.shadows.cache import Cache
from mia_engine.spec.drafts import files_in, read_draft
from mia_engine.spec.spec import Spec

Json = dict[str, Any]

OWN_RISK = "own-risk.npz"
_LOSS_CURVE = "training.json"
_TOKENS = "tokens.npz"
_FILES = "files.json"
_CLASSES = "classes.json"
_SOURCES = "sources.parquet"
_FEATURES = "features.parquet"
_INPUTS = "inputs"
_CACHES = "caches.json"
_VALUES = "values.json"
# A gradient at a record says much about the record itself.
_RAW_ARRAY = "perturbation"


@dataclass(frozen=True)
class RunFolder:
    """`path` is <home>/runs/<run>."""

    path: Path

    def create(self, spec: Spec, copy_file: CopyFile = shutil.copyfile) -> None:
        """Copy the user's files and folders in, so that a resume reads what the start did.

        A Hugging Face folder, which may be very large, stays where it is.
        """
        draft = spec.to_draft()
        checksums, names = {}, {}
        for section, key in files_in(draft):
            given = Path(draft[section][key])
            if section == "target" and in_place.stays_in_place(given):
                draft[section][key] = str(given.absolute())
                continue
            name = given.resolve().name if given.is_dir() else given.name
            copy = Path(_INPUTS, f"{section}-{key}", safe_name(name))
            checksums[f"{section}.{key}"] = copy_input(given, self.path / copy, copy_file)
            names[f"{section}.{key}"] = name
            parsed.hand_over(given, self.path / copy)
            draft[section][key] = copy.as_posix()
        with atomic_write(self.path / "spec.toml") as file:
            tomli_w.dump(draft, file)
        result = Result.empty(self.path.name, draft, checksums)
        self.save_result(result.replace(files=names) if names else result)

    def hold_to_its_models(self) -> None:
        """Note which models lie in the user's folders, and stop if they are not those of before."""
        stored = self.result()
        if (held := in_place.with_checksums(stored)).checksums != stored.checksums:
            self.save_result(held)

    def prepare_to_resume(self) -> None:
        """Remove half-written files, and all that was found under other rules than today's.

        Those may have put the records in another order, and scores of two orders must never mix.
        """
        self._remove_unfinished()
        stored = self.result()
        if stored.provisional:
            self.save_result(stored.without("provisional"))
        # A private model cannot be trained again as it was.
        if stored.rules == RULES and stored.spec.repair.is_repeatable:
            return
        given = {key: one for key, one in stored.checksums.items() if key != "records"}
        fresh = Result.empty(stored.run, stored.draft, given)
        fresh = fresh.replace(files=stored.files) if stored.files else fresh
        # The old rules stay named until the files are gone, so a crash here only repeats this.
        self.save_result(fresh.replace(rules=stored.rules))
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path / "attacks")
        for name in ("records.npz", _FEATURES, _SOURCES, _TOKENS, _LOSS_CURVE, OWN_RISK):
            (self.path / name).unlink(missing_ok=True)
        self.save_result(fresh)

    @property
    def repaired(self) -> Path:
        """The folder of a repaired model's file, its script and its seed. These are raw data."""
        return self.path / "repaired"

    @property
    def has_raw_data(self) -> bool:
        """Whether it holds copies of the user's files, or the records' contents."""
        return (self.path / _FEATURES).exists() or (self.path / _INPUTS).exists()

    @property
    def has_old_names(self) -> bool:
        """Whether an earlier release wrote its files, and so may have named rare values in them."""
        with suppress(OSError), (self.path / "result.json").open("rb") as file:
            return WITHHELD.encode() not in file.read(64)
        return False

    def remove_raw_data(self, discard: Callable[[Path], None]) -> None:
        """Leave what an export holds, less each record's own risk. `discard` removes a folder."""
        self._remove_unfinished()
        if self.has_raw_data:
            patiently((self.path / OWN_RISK).unlink, missing_ok=True)
        for name in (_SOURCES, _TOKENS, _FILES, _CLASSES, _CACHES):
            patiently((self.path / name).unlink, missing_ok=True)
        for attack in self.path.glob("attacks/*/"):
            self.checkpoint(attack.name).unlink(missing_ok=True)
            patiently((attack / _VALUES).unlink, missing_ok=True)
            self._remove_raw_array(attack.name)
        if self.repaired.exists():
            discard(self.repaired)
        # These go last, so that after a kill the run still says that it has raw data.
        if (self.path / _INPUTS).exists():
            discard(self.path / _INPUTS)
        try:
            self._remove_rare_values()
        except OSError as error:
            raise InputError(explain(error)) from error
        finally:
            patiently((self.path / _FEATURES).unlink, missing_ok=True)

    def draft(self) -> Json:
        with self._reading("spec.toml") as path:
            draft = migrations.SPEC.migrate(read_draft(path))
            if "data" not in draft:
                raise ValueError
            return draft

    def spec(self) -> Spec:
        return Spec.from_draft(self.draft())

    def is_of_public_data(self) -> bool:
        try:
            return bool(self.draft()["data"].get("dataset"))
        except (InputError, KeyError, AttributeError):
            return False

    def has_nothing_private(self) -> bool:
        """Whether its data is public, and it was given no file of the user's, such as a model."""
        return self.is_of_public_data() and not files_in(self.draft())

    def result(self) -> Result:
        old = self._old_names()
        return old.result if old else self._stored_result()

    def save_result(self, result: Result) -> None:
        stored = {WITHHELD: True} | result.to_json()
        del stored["spec"]
        remove_quoted_cells(stored, self._withheld_classes())
        self._save_json("result.json", stored)

    def finished(self) -> dict[str, Any]:
        """The columns that the list of runs shows for this one, once its work has ended."""
        result = self.result()
        judged = {"verdict": result.verdict.level, "rules": result.rules}
        return {"state": State.FINISHED, "step": "", "progress": 1.0, **judged}

    def save_records(self, records: Records) -> None:
        audited = slice(records.audited)
        with atomic_write(self.path / _FEATURES) as file:
            records.features.to_parquet(file)
        if (sources := records.whereabouts()) is not None:
            with atomic_write(self.path / _SOURCES) as file:
                sources.to_parquet(file, index=False)
        if (files := records.files) is not None:
            self._save_json(_FILES, {"files": files.tolist()})
        classes = Holders.of(records, public=self.is_of_public_data()).classes_of(records)
        pairs = zip(records.task.classes, classes, strict=True)
        if withheld := {name: shown for name, shown in pairs if name != shown}:
            self._save_json(_CLASSES, withheld)
        image = records.image
        people = {} if records.person is None else {"person": records.person}
        self._save_arrays(
            "records.npz",
            row=records.rows[audited],
            member=records.member,
            label=records.labels if records.task.regresses else records.class_codes,
            classes=np.array(classes, dtype=str),
            image=np.array([*image.shape, image.brightest] if image else [], dtype=int),
            **people,
        )

    def records(self) -> dict[str, np.ndarray]:
        """`row`, `member` and `label` for each audited record; `classes`; and `image`, if any.

        Records are in no particular order: `row` gives each one's place in the user's data.
        Where people were named, `person` has a code for each record's, and never the name.
        The names of classes that few people hold are withheld.
        """
        stored = {"classes": np.array([], dtype=str)} | self._arrays("records.npz")
        return old.records(stored) if (old := self._old_names()) else stored

    def true_classes(self) -> list[str]:
        """The classes with those that are withheld, for as long as the run has its raw data."""
        names = {shown: name for name, shown in self._withheld_classes().items()}
        return [names.get(one, one) for one in self.records()["classes"].tolist()]

    def features(self) -> pd.DataFrame:
        with self._reading(_FEATURES) as path:
            return pd.read_parquet(path)

    def sources(self) -> pd.DataFrame | None:
        """Where each audited record stands in the user's files: its `file`, `line` and `id`.

        `file` is a key of the spec, and `person` is a name, where people were named.
        These name people, so no export has them.
        """
        with self._reading(_SOURCES) as path:
            return pd.read_parquet(path) if path.exists() else None

    def save_tokens(self, tokens: TokenScores) -> None:
        self._save_arrays(_TOKENS, **tokens.to_arrays())

    def tokens(self) -> TokenScores | None:
        """A generative model's answers on each text. They spell it, so no export has them."""
        if not (self.path / _TOKENS).exists():
            return None
        with self._reading(_TOKENS):
            return TokenScores.from_arrays(self._arrays(_TOKENS))

    def files(self) -> np.ndarray | None:
        """The name of each audited record's file, where the records are files of images."""
        saved = self._json(_FILES)
        return np.array(saved["files"]) if saved else None

    def open_cache(self, records: Records) -> Cache:
        """The cache for these records. The run notes which, so that deleting it can clear that."""
        name = records.checksum
        self._save_json(
            _CACHES, {"caches": sorted({name, *(one.folder.name for one in self.caches())})}
        )
        cache = self._cache(name)
        # The folder's time says which cache was used least recently.
        with suppress(FileNotFoundError):
            os.utime(cache.folder)
        return cache

    def caches(self) -> set[Cache]:
        try:
            names = json.loads(patiently((self.path / _CACHES).read_bytes))["caches"]
            return set(map(self._cache, names))
        except (OSError, ValueError, KeyError, TypeError):
            return set()

    def save_attack(self, name: str, judged: Judged) -> None:
        scores = judged.scores
        half = {} if scores.half is None else {"half": scores.half}
        self._save_arrays(f"attacks/{name}/scores.npz", scores=scores.values, **half)
        self._save_arrays(f"attacks/{name}/curves.npz", **judged.curves)
        if scores.arrays:
            self._save_arrays(f"attacks/{name}/arrays.npz", **scores.arrays)
        if scores.details:
            self.save_details(name, scores.details)
        if judged.file:
            self._save_json(f"attacks/{name}/file.json", judged.file.to_json())

    def save_own_risk(self, figures: OwnFigures) -> None:
        self._save_arrays(OWN_RISK, format=migrations.OWN_RISK.format, **figures.to_arrays())

    @property
    def has_own_risk(self) -> bool:
        """Whether each record's own risk was measured, and has not gone with the raw data."""
        return (self.path / OWN_RISK).exists()

    def own_risk(self) -> OwnFigures | None:
        if not self.has_own_risk:
            return None
        with self._reading(OWN_RISK):
            return OwnFigures.from_arrays(migrations.OWN_RISK.migrate(self._arrays(OWN_RISK)))

    def learnt(self, name: str) -> Learnt | None:
        """What an attack learnt of the model's file. The result has that of all attacks merged."""
        stored = self._json(path := f"attacks/{name}/file.json")
        with self._reading(path):
            return Learnt.model_validate(stored) if stored else None

    def save_values(self, name: str, parts: Json) -> None:
        stored = {"format": migrations.VALUES.format, "parts": parts}
        self._save_json(f"attacks/{name}/{_VALUES}", stored)

    def file_values(self) -> dict[str, list[Json]]:
        """A sample of the values in each part of the model's file. No export has them.

        Each list says `what` it is, and has some `values` of a `total`, with any `outcomes`.
        """
        found: dict[str, list[Json]] = {}
        for path in self.path.glob(f"attacks/*/{_VALUES}"):
            with self._reading(name := path.relative_to(self.path).as_posix()):
                found |= migrations.VALUES.migrate(self._json(name) or {}).get("parts", {})
        return found

    def scores(self, name: str) -> np.ndarray:
        return self._arrays(f"attacks/{name}/scores.npz")["scores"]

    def scores_and_halves(self, name: str) -> tuple[np.ndarray, np.ndarray | None]:
        saved = self._arrays(f"attacks/{name}/scores.npz")
        return saved["scores"], saved.get("half")

    def curves(self, name: str) -> dict[str, np.ndarray]:
        return self._arrays(f"attacks/{name}/curves.npz")

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        path = f"attacks/{name}/arrays.npz"
        return self._arrays(path) if (self.path / path).exists() else {}

    def save_details(self, name: str, details: Json) -> None:
        self._save_json(f"attacks/{name}/details.json", details)

    def details(self, name: str) -> Json | None:
        stored = self._json(f"attacks/{name}/details.json")
        return old.details(stored) if stored and (old := self._old_names()) else stored

    def subsets(self, name: str) -> Subsets | None:
        """What an attack has found so far in subsets of the records, if it searches any."""
        details = self.details(name)
        with self._reading(f"attacks/{name}/details.json"):
            return Subsets.model_validate(details) if details and "pairs" in details else None

    def save_loss_curve(self, curve: list[float]) -> None:
        self._save_json(_LOSS_CURVE, {"loss_curve": curve})

    def loss_curve(self) -> list[float]:
        """The target's loss so far, while it trains."""
        return list((self._json(_LOSS_CURVE) or {}).get("loss_curve", []))

    def checkpoint(self, name: str) -> Path:
        return self.path / f"attacks/{name}/checkpoint.npz"

    def score_table(self) -> pd.DataFrame:
        """`row`, `member`, and a column for each attack that worked, in the order of the rows."""
        result = self.result()
        if result.target is None:
            raise InputError(f"Run {self.path.name} has no scores yet.")
        records = self.records()
        columns = {"row": records["row"], "member": records["member"].astype(int)}
        table = pd.DataFrame(columns | {name: self.scores(name) for name in result.working})
        return table.sort_values("row", kind="stable", ignore_index=True)

    def _stored_result(self) -> Result:
        draft = self.draft()
        with self._reading("result.json") as path:
            stored = migrations.RESULT.migrate(json.loads(patiently(path.read_bytes)))
            stored.pop(WITHHELD, None)
            return Result.model_validate(stored | {"spec": draft})

    def _withheld_classes(self) -> dict[str, str]:
        """What stands for each of them, under its true name."""
        return self._json(_CLASSES) or {}

    def _old_names(self) -> OldNames | None:
        if not self.has_old_names:
            return None
        with self._reading("result.json") as path:
            status = path.stat()
        return _old_names_of(self, (status.st_ino, status.st_mtime_ns, status.st_size))

    def _remove_rare_values(self) -> None:
        """Rewrite what holds any. A damaged file is left: it can only be deleted with its run."""
        with suppress(InputError):
            stored, kept = self._arrays("records.npz"), without_true_values(self.records())
            if not all(np.array_equal(one, kept[key]) for key, one in stored.items()):
                self._save_arrays("records.npz", **kept)
        if not self.has_old_names:
            return
        for attack in self.path.glob("attacks/*/"):
            with suppress(InputError):
                if details := self.details(attack.name):
                    self.save_details(attack.name, details)
        # Last, since it marks the others as done.
        with suppress(InputError):
            self.save_result(self.result())

    def _remove_unfinished(self) -> None:
        for unfinished in self.path.rglob(".*.tmp"):
            unfinished.unlink(missing_ok=True)

    def _remove_raw_array(self, attack: str) -> None:
        name = f"attacks/{attack}/arrays.npz"
        try:
            arrays = self.arrays(attack)
            if arrays.pop(_RAW_ARRAY, None) is not None:
                # First, since the disk may have no room for both.
                patiently((self.path / name).unlink)
                self._save_arrays(name, **arrays)
        except InputError:
            (self.path / name).unlink()

    def _cache(self, name: str) -> Cache:
        return Cache(self.path.parents[1] / "cache" / safe_name(name))

    def _json(self, name: str) -> Json | None:
        with self._reading(name) as path:
            return dict(json.loads(patiently(path.read_bytes))) if path.exists() else None

    def _save_json(self, name: str, value: Json) -> None:
        with atomic_write(self.path / name) as file:
            file.write(json.dumps(value, allow_nan=False).encode())

    def _save_arrays(self, name: str, /, **arrays: Any) -> None:
        with atomic_write(self.path / name) as file:
            np.savez(file, **arrays)

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        def read(path: Path) -> dict[str, np.ndarray]:
            with path.open("rb") as file, np.load(file) as arrays:
                return dict(arrays)

        with self._reading(name) as path:
            return patiently(read, path)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except migrations.NewerFormatError:
            raise InputError(
                f"Run {self.path.name} was made by a newer version. Upgrade to open it."
            ) from None
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.error) as error:
            raise InputError(
                f"The file {name} of run {self.path.name} is damaged. Delete the run."
            ) from error


@lru_cache(maxsize=64)
def _old_names_of(folder: RunFolder, version: object) -> OldNames:
    """A new `version` of the result's file renews the cached names."""
    result, records = folder._stored_result(), {}
    # Without its records, a run has no class that can be shown to be common.
    with suppress(InputError):
        records = folder._arrays("records.npz")
    with folder._reading("records.npz"):
        return OldNames(result, records)


def without_true_values(records: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The records with zeros for a regression's labels, each of which may be one person's own."""
    labels = records["label"]
    return records | {"label": np.zeros_like(labels)} if labels.dtype.kind == "f" else records


def require_raw_data(spec: Spec) -> None:
    """Refuse to run a spec that comes from an earlier run, if that has nothing to run it on."""
    if not spec.subject.can_run_again:
        raise InputError(
            "This audit's model was given in Python, and no file holds it. Call audit() again."
        )
    draft = spec.to_draft()
    for file in (Path(draft[section][key]) for section, key in files_in(draft)):
        if file.match(f"runs/*/{_INPUTS}/*/*") and not file.exists():
            raise InputError(
                f"Run {file.parents[2].name} holds no raw data, so it cannot be run again: it was "
                f"imported, or that was removed. Start a new audit of your own {file.name}."
            )
    in_place.require_present(draft)


def safe_name(name: str) -> str:
    """A user's file name, cut down to what is safe as one part of a path on any system."""
    path = Path(re.sub(r"[^\w.-]+", "_", name).strip("._") or "file")
    # A packed table's own suffix says what it is.
    inner = Path(path.stem).suffix[:12] if path.suffix.lower() == ".gz" else ""
    return path.stem.removesuffix(inner)[:60] + inner + path.suffix[:12]
