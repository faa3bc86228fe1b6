"""What lies beside the model in an MLflow folder: an example of its input, and any other files."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from mia_engine.core.folders import hidden_below, names_below, read_below
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.mlflow import Logged
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.riders import NOT_THE_MODEL, free_text
from mia_engine.models.file.sums import UnreadError
from mia_engine.models.file.values.examples import NAME, example_part, example_table

_EXAMPLES = ("input_example.json", "serving_input_example.json")
_MOST_BYTES = 50_000_000
# MLflow's own files, which describe the model's software. It may copy them to `metadata`.
_ENVIRONMENT = (
    *("MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "constraints.txt"),
    *("original_requirements.txt", "environment_variables.txt", "registered_model_meta"),
    *("uv.lock", "pyproject.toml", ".python-version", ".gitignore", ".gitattributes"),
)
_ONE_BY_ONE = 8


class Beside:
    """`weights` are the names of more files of the model itself, next to its main one."""

    def __init__(self, path: Path, logged: Logged, weights: Collection[str] = ()) -> None:
        root, names = logged.root, names_below(path)
        examples = [root / one for one in _EXAMPLES if root / one in names]
        known = {root / folder / one for folder in ("", "metadata") for one in _ENVIRONMENT}
        known |= {logged.file.parent / one for one in (*weights, "pickle_module_info.txt")}
        self._logged = logged
        self._examples = [read_below(path, one, _MOST_BYTES) for one in examples]
        self._others = sorted({*names, *hidden_below(path)} - known - {logged.file, *examples})

    def parts(self, features: Features) -> list[FilePart]:
        metadata = free_text("MLmodel's metadata", self._logged.metadata_length)
        return [*self._example(features), *self._other_files(), *metadata]

    def _example(self, features: Features) -> Iterator[FilePart]:
        if not self._examples:
            return
        tables = map(partial(example_table, by_column=self._logged.by_column), self._examples)
        try:
            yield quietly("It is damaged, too large or no table", example_part, tables, features)
        except UnreadError as error:
            yield FilePart(NAME, "An example of what the model takes.", unread=str(error))

    def _other_files(self) -> Iterator[FilePart]:
        names = [self._shown(one) for one in self._others]
        if len(names) <= _ONE_BY_ONE:
            yield from (FilePart(one, "Not known.", unread=NOT_THE_MODEL) for one in names)
        else:
            yield FilePart(f"{len(names):,} other files", f"{quoted(names)}.", unread=NOT_THE_MODEL)

    def _shown(self, name: PurePosixPath) -> str:
        root = self._logged.root
        return str(name.relative_to(root) if name.is_relative_to(root) else name)
