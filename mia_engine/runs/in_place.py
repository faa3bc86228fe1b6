"""A Hugging Face folder is read where it lies. A run holds on to it only by its checksum."""

from contextlib import suppress
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.folders import model_folder
from mia_engine.models.recipes.language import files
from mia_engine.models.recipes.language.adapter_files import is_adapter, named_base
from mia_engine.review.result import Result
from mia_engine.spec.drafts import CHECKPOINT_KEYS, Draft

_COPY = "runs/*/inputs/*/*"


def stays_in_place(path: Path) -> bool:
    """Whether a model is a Hugging Face folder. Another run's copy of one may go with that run."""
    is_own = path.is_dir() and not path.match(_COPY)
    return is_own and (found := model_folder(path)) is not None and found.kind != "mlflow"


def require_present(draft: Draft) -> None:
    for key, path in _named(draft).items():
        if not path.exists() and not path.match(_COPY):
            raise InputError(
                f"There is no model at {path}, and a run keeps no copy of a Hugging Face folder. "
                f"Put it back, or start a new audit with its new place in {key}."
            )


def with_checksums(result: Result) -> Result:
    """The result with those of its folders. One that is not as it was stops the run."""
    require_present(result.draft)
    checksums, names = dict(result.checksums), dict(result.files)
    for key, path in _named(result.draft).items():
        if not (stays_in_place(path) and (found := model_folder(path))):
            continue
        now = files.checksum(path / found.root)
        if checksums.setdefault(key, now) != now:
            raise InputError(
                f"The model in {path} has changed since this audit began, and the answers of two "
                "models must not be mixed. Put the earlier one back, or start a new audit."
            )
        names[key] = path.name
    return result.replace(checksums=checksums, files=names) if names else result


def held_to(earlier: Result, result: Result) -> Result:
    """A new run's result, which will accept only the models that an earlier run had."""
    before = _named(earlier.draft)
    same = [key for key, path in _named(result.draft).items() if before.get(key) == path]
    kept = {key: earlier.checksums[key] for key in same if key in earlier.checksums}
    return result.replace(checksums=kept | result.checksums)


def _named(draft: Draft) -> dict[str, Path]:
    """The paths of the models that a draft names, with that of an adapter's base model."""
    model = draft.get("model", {})
    given = {f"model.{key}": model.get(key, "") for key in CHECKPOINT_KEYS}
    adapter = given["model.checkpoint"]
    if adapter and not given["model.shadow_checkpoint"] and is_adapter(adapter):
        with suppress(InputError):
            given["model.shadow_checkpoint"] = named_base(adapter)
    given["target.file"] = draft.get("target", {}).get("file", "")
    return {key: Path(one) for key, one in given.items() if Path(one).is_absolute()}
