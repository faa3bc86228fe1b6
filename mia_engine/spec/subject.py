"""What is audited: one class for each kind, and `subject_of` to say which a spec names.

To add a kind, write its class here, and say in `pipeline/target.py` how its answers are obtained.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from mia_engine.core.errors import InputError
from mia_engine.data.download import Report
from mia_engine.data.labelled import ReadOptions
from mia_engine.data.labels import fold
from mia_engine.data.readers.outputs_files import as_group
from mia_engine.data.readers.predictions import check_classes
from mia_engine.data.readers.roles import FEATURE, find_roles
from mia_engine.data.readers.tables import read_table
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.files import CODE_SUFFIXES, check_model_file
from mia_engine.models.adapters.hugging_face import is_image_model
from mia_engine.models.capability import Capability
from mia_engine.models.recipe import Recipe
from mia_engine.spec.sections import TargetSettings
from mia_engine.spec.words import OF_A_MODEL, Words

# The settings that only some subjects take, with what to tell a user who gave one to another.
ONLY_FOR_SOME = {
    "data.resplit": (
        "With no test records, or with data.resplit, a model like yours is trained on part of the "
        "training records, and nothing here says how to train one. Give records that your model "
        "never saw (--test), or a recipe: --train with a catalogue model (--model), a scikit-learn "
        "estimator saved with skops, or fit= in audit()."
    ),
    "canaries.count": (
        "canaries.count is for a generative model that is tuned here. For your own training, use "
        "`mia canaries`."
    ),
    "defence.remove_repeats": "defence.remove_repeats needs a target trained here.",
    "defence.drop_exposed": "defence.drop_exposed needs a target trained here.",
    "defence.retrain": (
        "defence.retrain is for a scikit-learn model of your own, with its own recipe."
    ),
    "target.missing": "target.missing is for a finished model of your own.",
    "target.check": "target.check is for a finished model of your own.",
    "target.offset": (
        "target.offset is for a finished model of your own. In a predictions file, give the "
        "predictions with the offset in them."
    ),
    "target.all_rounds": "target.all_rounds is for an XGBoost booster of your own, or its file.",
    "study.transfer_models": (
        "study.transfer_models needs a target trained here, which predicts a label."
    ),
    "study.sweep": "study.sweep needs a model of tables or images that is trained here.",
}
_NO_RECIPE = (".onnx", ".json", ".ubj")


@dataclass(frozen=True)
class Subject(ABC):
    """The thing under audit. `recipe` and `model` are the catalogue's model that the spec names."""

    data: DataSettings
    target: TargetSettings
    recipe: Recipe | None
    model: Any

    # What sentences call it, and its records.
    words: ClassVar[Words] = OF_A_MODEL
    # Whether we train it, from the catalogue. Any other is the user's own, and finished.
    trained_here: ClassVar[bool] = False
    # Whether it can be asked new questions, or only its answers are known.
    can_be_asked: ClassVar[bool] = True
    # The code of the warning that its answers are no better than guesses.
    at_chance: ClassVar[str] = "model-at-chance"

    @property
    @abstractmethod
    def title(self) -> str:
        """Its name, and that of its records, as a run is listed."""

    @property
    @abstractmethod
    def takes(self) -> set[str]:
        """Those of the settings in `ONLY_FOR_SOME` that apply to it."""

    @abstractmethod
    def shadow_remedy(self) -> str:
        """What to do if the shadow models behave unlike it."""

    @property
    def can_be_retrained(self) -> bool:
        """Whether another like it can be trained, as far as can be told before it is loaded."""
        return "data.resplit" in self.takes

    @property
    def can_run_again(self) -> bool:
        """Whether a spec and its files are enough to audit it, with no Python session."""
        return not self.data.python

    @property
    def shadows_follow_recipe(self) -> bool:
        """Whether shadows that are not guessed follow its true recipe, and no stand-in for that."""
        return not getattr(self.model, "shadow_checkpoint", "")

    @property
    def trains_shadows(self) -> bool:
        """Whether there is a recipe, true or standing in, to train its shadows by."""
        if self.recipe:
            return self.recipe.shadow_settings(self.model) is not None
        return self.can_be_retrained

    def access(self) -> set[Capability]:
        """What an attacker can do with it, besides asking it and training shadows."""
        return set()

    def problems(self) -> Iterator[str]:
        """What is wrong with the way in which it was given."""
        yield from ()

    def cautions(self) -> Iterator[tuple[str, str, str]]:
        """The code, explanation and remedy of each warning that its kind alone calls for."""
        yield from ()

    def check_model(self) -> None:  # noqa: B027
        """Refuse a model that could not be loaded, without loading it."""

    def load_model(self) -> Adapter | None:
        """The user's model, if a file holds one. Call this in a worker only."""
        return None

    def load_records(self, seed: int, options: ReadOptions, report: Report) -> Records:
        if not self.can_run_again:
            raise InputError(
                "This run came from Python, and its model was not kept. Audit it there."
            )
        return load_records(self.data, seed, options, report)

    def has_only_outputs(self) -> bool:
        """Whether its files hold neither shadows nor the features to guess them from."""
        return False

    @property
    def _source(self) -> str:
        data = self.data
        source = data.dataset or Path(data.file or data.train or data.predictions).name
        return f"a split of {source or 'its training records'}" if data.resplit else source


@dataclass(frozen=True)
class TrainedHere(Subject):
    """A model of the catalogue. On a split of the user's records, it `stands_in_for` their own."""

    recipe: Recipe
    stands_in_for: "OwnModel | None" = None
    trained_here = True

    @property
    def title(self) -> str:
        own = self.stands_in_for
        return own.title if own else f"{self.recipe.title} on {self._source}"

    @property
    def takes(self) -> set[str]:
        keys = {"data.resplit", "defence.remove_repeats", "defence.drop_exposed"}
        keys |= {"canaries.count"} if self.data.generates else {"study.transfer_models"}
        keys |= set() if self.recipe.needs_text else {"study.sweep"}
        return keys | (self.stands_in_for.takes if self.stands_in_for else set())

    def shadow_remedy(self) -> str:
        if not self.data.own_split:
            return "They follow its recipe, so its training may vary: audit it with another seed."
        setting = "data.split to random" if self.data.dataset else "data.resplit to true"
        return f"They follow its recipe, so the two groups may differ: set {setting}."

    def access(self) -> set[Capability]:
        parts = set() if self.recipe.needs_text else {Capability.PARTS}
        return set(self.recipe.capabilities) | parts

    def problems(self) -> Iterator[str]:
        yield from self.stands_in_for.problems() if self.stands_in_for else ()


@dataclass(frozen=True)
class Checkpoint(Subject):
    """A finished Hugging Face model of text, which one of our recipes runs as it is."""

    recipe: Recipe

    @property
    def title(self) -> str:
        if self.data.python:
            return f"{self.data.python}, from Python"
        return f"{self.recipe.title} on {self._source}"

    @property
    def takes(self) -> set[str]:
        return {"target.check"}

    def shadow_remedy(self) -> str:
        return (
            "Give model.epochs and model.learning_rate the values that it was tuned with, and "
            "list all of its training records as members."
        )

    def load_records(self, seed: int, options: ReadOptions, report: Report) -> Records:
        # Refused here and not among its problems, so that stored runs of this kind still open.
        if self.data.file:
            raise InputError(needs_unseen(self.data.file))
        return super().load_records(seed, options, report)

    def cautions(self) -> Iterator[tuple[str, str, str]]:
        if self.data.own_split:
            yield (
                "claimed-membership",
                "This model is audited as it is. Membership is your claim, and nothing here tests "
                "its pre-training data.",
                "Check that it was tuned on these members, and not on these non-members.",
            )
        else:
            yield (
                "no-true-members",
                "This model is audited as it is, on groups drawn at random, so it was not trained "
                "on one and kept from the other. Nothing here tests its pre-training data.",
                "Fine-tune it here, or give its real training set: membership is your claim.",
            )


class OwnModel(Subject):
    """A finished model that the user brought. A `recipe` only stands in for its shadows."""

    @property
    def takes(self) -> set[str]:
        keys = {"target.missing", "target.check", "target.offset", "target.all_rounds"}
        if self.recipe:
            return keys if self.recipe.as_is(self.model) else keys | {"data.resplit"}
        return keys | {"defence.retrain"} | ({"data.resplit"} if self._may_hold_recipe() else set())

    @property
    def shadows_follow_recipe(self) -> bool:
        return self.recipe is None

    def access(self) -> set[Capability]:
        return {Capability.FILE, Capability.PARTS}

    def problems(self) -> Iterator[str]:
        if self.data.generates:
            yield "A generative model is given in model.checkpoint, and takes no target.file."

    def _may_hold_recipe(self) -> bool:
        return True


class ModelFile(OwnModel):
    """A model in a file or a folder."""

    @property
    def path(self) -> Path:
        return Path(self.target.file)

    @property
    def title(self) -> str:
        return f"{self.path.name} on {self._source}"

    def shadow_remedy(self) -> str:
        named = f"the settings of {self.recipe.name}" if self.recipe else "a --model and settings"
        return (
            f"Check that --train holds all of its training records, and give {named} that are "
            "nearest to how it was trained."
        )

    def problems(self) -> Iterator[str]:
        if not self.data.train:
            yield "--model-file needs the records it was trained and tested on: --train and --test."
        yield from super().problems()

    def check_model(self) -> None:
        check_model_file(self.path, trust_code=self.target.trust_code)

    def load_model(self) -> Adapter:
        from mia_engine.models.adapters.loading import load_model

        return load_model(self.path, trust_code=self.target.trust_code)

    def _may_hold_recipe(self) -> bool:
        with suppress(InputError, OSError):
            if is_image_model(self.path):
                return False
            by_suffix = (".zip", ".skops", *CODE_SUFFIXES)
            if self.path.is_file() and self.path.suffix.lower() not in by_suffix:
                found = check_model_file(self.path, trust_code=True)
                return found.format not in ("xgboost", "onnx")
        return not self.target.file.lower().endswith(_NO_RECIPE)


class PythonObject(OwnModel):
    """A model that was given to `audit()`. Neither it nor its records are kept."""

    @property
    def title(self) -> str:
        source = f" on {self._source}" if self._source else ""
        return f"{self.data.python}{source}, from Python"

    def shadow_remedy(self) -> str:
        return (
            "Check that train holds all of its training records, and give audit() a fit function "
            "that repeats every step of its training."
        )


class OutputsFile(Subject):
    """A model that is known only by a file of its outputs."""

    can_be_asked = False
    at_chance = "outputs-at-chance"

    @property
    def title(self) -> str:
        return f"Predictions in {self._source}"

    @property
    def takes(self) -> set[str]:
        return set()

    def shadow_remedy(self) -> str:
        if self.data.shadows:
            return "Train your shadows just as the model was trained, and on as many records."
        return (
            "Add every column that the model reads to the file, or give the outputs of your own "
            "shadow models (--shadows)."
        )

    def problems(self) -> Iterator[str]:
        if self.data.generates and self.data.shadows:
            yield "A file of a generative model's log-probabilities takes no --shadows."

    def has_only_outputs(self) -> bool:
        if self.data.shadows or self.data.generates:
            return False
        try:
            status = Path(self.data.predictions).stat()
            return not _has_features(self.data, status.st_size, status.st_mtime_ns)
        except (InputError, OSError):
            return False  # Reading the records will name the cause.


@dataclass(frozen=True)
class Repaired(Subject):
    """A model that is trained here to replace the `original`, and is audited from its file."""

    original: Subject

    @property
    def title(self) -> str:
        return f"{self.original.title}, repaired"

    @property
    def takes(self) -> set[str]:
        return {key for key in self.original.takes if key.startswith(("data.", "target."))}

    @property
    def shadows_follow_recipe(self) -> bool:
        return True

    @property
    def trains_shadows(self) -> bool:
        return True

    def shadow_remedy(self) -> str:
        return "They repeat the repair, so its training may vary: audit it with another seed."

    def access(self) -> set[Capability]:
        return {Capability.FILE, Capability.PARTS}

    def problems(self) -> Iterator[str]:
        yield from self.original.problems()
        if why := why_not_repairable(self.original):
            yield why

    def check_model(self) -> None:
        self.original.check_model()

    def load_model(self) -> Adapter | None:
        return self.original.load_model()


def why_not_repairable(subject: Subject) -> str:
    """What is missing for a repair, as far as can be told before the model is loaded."""
    if isinstance(subject, OutputsFile):
        return (
            "A repair needs the records that the model was trained on, and this run has only its "
            "outputs. Audit the model's file with --train and --test. With no file, give --model "
            "lightgbm in its place, and you will be offered a student."
        )
    if subject.data.generates or (subject.recipe and subject.recipe.needs_text):
        return "A language model is not repaired here. Try its defences, and tune it again."
    return ""


@lru_cache(maxsize=16)
def _has_features(data: DataSettings, *_version: int) -> bool:
    """Whether a predictions file has labels and features, by its columns' roles alone."""
    table = read_table(Path(data.predictions), check_classes, data.encoding)
    roles = find_roles(as_group(table, 1, data) if data.non_members else table, data.chosen_roles)
    features = set(map(fold, roles.columns(FEATURE))) - {fold(data.person or "person")}
    return bool(features and roles.column("label"))


def needs_unseen(file: str) -> str:
    """What to tell a user who gave a finished checkpoint one file of records."""
    return (
        f"{Path(file).name} is the only file, and the model is tuned already, so no split of it "
        "can say which records it was trained on. Give those as its members (--train), and "
        "records like them that it never saw as its test set (--test)."
    )


def subject_of(
    data: DataSettings, target: TargetSettings, recipe: Recipe | None, model: Any
) -> Subject:
    """The subject that these sections of a spec name."""
    as_is = recipe is not None and recipe.as_is(model)
    if target.file or (data.python and not data.generates):
        own = (ModelFile if target.file else PythonObject)(data, target, recipe, model)
        if recipe and data.resplit and not as_is:
            return TrainedHere(data, target, recipe, model, own)
        return own
    if recipe is None:
        return OutputsFile(data, target, None, None)
    return (Checkpoint if as_is else TrainedHere)(data, target, recipe, model)
