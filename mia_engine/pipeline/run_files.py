"""What the pipeline needs of the place where a run is kept."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mia_engine.core.tokens import TokenScores
from mia_engine.data.records import Records
from mia_engine.review.judge import Judged
from mia_engine.review.own_aucs import OwnFigures
from mia_engine.review.result import Result
from mia_engine.review.result.file import Learnt
from mia_engine.shadows.cache import Cache
from mia_engine.spec.spec import Spec


class RunFiles(Protocol):
    """`runs.folder.RunFolder` is one. `name` is an attack's."""

    @property
    def repaired(self) -> Path: ...

    def spec(self) -> Spec: ...

    def result(self) -> Result: ...

    def save_result(self, result: Result) -> None: ...

    def save_records(self, records: Records) -> None: ...

    def save_tokens(self, tokens: TokenScores) -> None: ...

    def open_cache(self, records: Records) -> Cache: ...

    def save_loss_curve(self, curve: list[float]) -> None: ...

    def save_attack(self, name: str, judged: Judged) -> None: ...

    def save_own_risk(self, figures: OwnFigures) -> None: ...

    def save_details(self, name: str, details: dict[str, Any]) -> None: ...

    def save_values(self, name: str, parts: dict[str, Any]) -> None: ...

    def scores_and_halves(self, name: str) -> tuple[np.ndarray, np.ndarray | None]: ...

    def learnt(self, name: str) -> Learnt | None: ...

    def checkpoint(self, name: str) -> Path: ...
