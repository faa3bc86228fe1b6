"""One run's files. Each is written atomically, and `result.json` says which of them count."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tomli_w

from mia_engine.drafts import files_in, read_draft
from mia_engine.errors import InputError
from mia_engine.home import atomic_write
from mia_engine.shadows.cache import Cache
from mia_engine.spec import Spec

if TYPE_CHECKING:
    import pandas as pd

    from mia_engine.data.records import Records
    from mia_engine.review.judge import Judged

# The version of the whole folder, kept in result.json.
FORMAT = 1

Json = dict[str, Any]

_KEYS: Json = {
    "run": str,
    "target": dict | None,
    "verdict": dict,
    "warnings": list,
    "attacks": dict,
}


@dataclass(frozen=True)
class RunFolder:
    """`path` is <home>/runs/<run>."""

    path: Path

    def create(self, spec: Spec) -> None:
        """Copy the user's files in, so that a resume reads what the start did."""
        draft = spec.to_draft()
        checksums = {}
        for section, key in files_in(draft):
            given = Path(draft[section][key])
            copy = Path("inputs", f"{section}-{key}", safe_name(given.name))
            (self.path / copy).parent.mkdir(parents=True)
            shutil.copyfile(given, self.path / copy)
            draft[section][key] = copy.as_posix()
            with (self.path / copy).open("rb") as source:
                checksums[f"{section}.{key}"] = hashlib.file_digest(source, "sha256").hexdigest()
        with atomic_write(self.path / "spec.toml") as file:
            tomli_w.dump(draft, file)
        self.save_result(
            {
                "format": FORMAT,
                "run": self.path.name,
                "target": None,
                "shadows": {"trained": 0, "reused": 0},
                "verdict": {"level": "inconclusive", "summary": "No attack has finished yet."},
                "warnings": [],
                "attacks": {},
                "checksums": checksums,
            }
        )

    def draft(self) -> Json:
        with self._reading("spec.toml") as path:
            draft = read_draft(path)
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

    def result(self) -> Json:
        try:
            result = json.loads((self.path / "result.json").read_bytes())
            newer = result["format"] > FORMAT
            if not newer and not all(isinstance(result[key], kind) for key, kind in _KEYS.items()):
                raise TypeError
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"The files of run {self.path.name} are damaged. Delete it."
            ) from error
        if newer:
            raise InputError(
                f"Run {self.path.name} was made by a newer version. Upgrade to open it."
            )
        return {"format": result["format"], "run": result["run"], "spec": self.draft()} | result

    def save_result(self, result: Json) -> None:
        self._save_json("result.json", {key: one for key, one in result.items() if key != "spec"})

    def save_records(self, records: Records) -> None:
        audited = slice(records.audited)
        with atomic_write(self.path / "features.parquet") as file:
            records.features.iloc[audited].to_parquet(file)
        image = records.image
        self._save_arrays(
            "records.npz",
            row=records.rows[audited],
            member=records.member,
            label=records.labels,
            classes=np.array(records.classes, dtype=str),
            image=np.array([*image.shape, image.brightest] if image else [], dtype=int),
        )

    def records(self) -> dict[str, np.ndarray]:
        """`row`, `member` and `label` for each audited record; `classes`; and `image`, if any."""
        return self._arrays("records.npz")

    def features(self) -> pd.DataFrame:
        import pandas as pd

        with self._reading("features.parquet") as path:
            return pd.read_parquet(path)

    def open_cache(self, records: Records) -> Cache:
        """The cache for these records. The run notes which, so that deleting it can clear that."""
        name = records.checksum
        self._save_json(
            "caches.json", {"caches": sorted({name, *(one.folder.name for one in self.caches())})}
        )
        cache = self._cache(name)
        # The folder's time says which cache was used least recently.
        with suppress(FileNotFoundError):
            os.utime(cache.folder)
        return cache

    def caches(self) -> set[Cache]:
        try:
            names = json.loads((self.path / "caches.json").read_bytes())["caches"]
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
        with self._reading(f"attacks/{name}/details.json") as path:
            return dict(json.loads(path.read_bytes())) if path.exists() else None

    def checkpoint(self, name: str) -> Path:
        return self.path / f"attacks/{name}/checkpoint.npz"

    def score_table(self) -> pd.DataFrame:
        """`row`, `member`, and a column for each attack that worked."""
        import pandas as pd

        result = self.result()
        names = [name for name, one in result["attacks"].items() if one["status"] == "ok"]
        if result["target"] is None:
            raise InputError(f"Run {self.path.name} has no scores yet.")
        records = self.records()
        columns = {"row": records["row"], "member": records["member"].astype(int)}
        return pd.DataFrame(columns | {name: self.scores(name) for name in names})

    def _cache(self, name: str) -> Cache:
        return Cache(self.path.parents[1] / "cache" / safe_name(name))

    def _save_json(self, name: str, value: Json) -> None:
        with atomic_write(self.path / name) as file:
            file.write(json.dumps(value, allow_nan=False).encode())

    def _save_arrays(self, name: str, /, **arrays: Any) -> None:
        with atomic_write(self.path / name) as file:
            np.savez(file, **arrays)

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        with self._reading(name) as path, path.open("rb") as file, np.load(file) as arrays:
            return dict(arrays)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except (OSError, ValueError, TypeError, EOFError, zipfile.error) as error:
            raise InputError(f"The file {name} of run {self.path.name} is damaged.") from error


def safe_name(name: str) -> str:
    """A user's file name, cut down to what is safe as one part of a path on any system."""
    path = Path(re.sub(r"[^\w.-]+", "_", name).strip("._") or "file")
    return path.stem[:60] + path.suffix[:12]
