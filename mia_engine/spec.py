"""What to audit: frozen, validated, and saved as TOML."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import tomli_w

from mia_engine.attacks.attack import Need, obstacle
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.dataset import Dataset
from mia_engine.data.settings import DataSettings
from mia_engine.drafts import Draft, attack_names, validated
from mia_engine.errors import InputError
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Recipe
from mia_engine.review.settings import (
    DecisionSettings,
    StudySettings,
    TargetSettings,
    ToleranceSettings,
)
from mia_engine.settings import Settings, knobs, setting, unknown
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.signals.defence import DefenceSettings

FORMAT = 1
SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "target": TargetSettings,
    "defence": DefenceSettings,
    "shadows": ShadowSettings,
    "decision": DecisionSettings,
    "tolerance": ToleranceSettings,
    "study": StudySettings,
}

_NO_RECIPE = (".onnx", ".json", ".ubj")
_SWEPT_BY_DEFAULT = 8


class _Top(Settings):
    seed: int = setting(0, "Decides every random choice.", low=0, high=2**32 - 1)


@dataclass(frozen=True)
class Spec:
    """`attacks` holds each chosen attack's settings, in the order in which they run.

    `recipe` trains the target and its shadows; for the user's finished model, only the shadows.
    """

    seed: int
    data: DataSettings
    recipe: Recipe | None
    model: Any
    attacks: Mapping[str, Any]
    shadows: ShadowSettings
    decision: DecisionSettings
    study: StudySettings
    target: TargetSettings
    defence: DefenceSettings
    tolerance: ToleranceSettings

    @classmethod
    def from_draft(cls, draft: Mapping[str, Any]) -> Self:
        """Validate a draft, reporting all of its problems at once."""
        if draft.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"This spec has format {draft['format']!r}, and this version reads the number "
                f"{FORMAT}. Upgrade to open a later one."
            )
        valid = ["format", "seed", "attacks", "model", *SECTIONS, *ATTACKS]
        problems = [unknown("key", key, valid) for key in draft if key not in valid]
        top = validated("", _Top, {"seed": draft.get("seed", 0)}, problems)
        sections = {
            name: validated(name, kind, draft.get(name, {}), problems)
            for name, kind in (SECTIONS | {a.name: a.settings for a in ATTACKS.values()}).items()
        }
        names = attack_names(draft.get("attacks", ()))
        recipe, model = _model(draft.get("model", {}), sections, "colluding" in names, problems)
        problems += [unknown("attack", name, ATTACKS) for name in names if name not in ATTACKS]
        if not names:
            problems.append(f"Choose at least one attack: {', '.join(ATTACKS)}.")
        if problems:
            raise InputError("\n".join(problems))
        spec = cls(
            seed=top.seed,
            recipe=recipe,
            model=model,
            attacks={name: sections[name] for name in ATTACKS if name in names},
            **{name: sections[name] for name in SECTIONS},
        )
        if (
            spec.as_is
            and "split" not in draft["data"]
            and spec.dataset
            and spec.dataset.read_official
        ):
            spec = replace(spec, data=spec.data.model_copy(update={"split": "official"}))
        if problems := spec._conflicts():
            raise InputError("\n".join(problems))
        return spec

    def to_draft(self) -> Draft:
        """Every setting is written out, so that a later change of default alters nothing."""
        draft: Draft = {"format": FORMAT, "seed": self.seed, "attacks": list(self.attacks)}
        for name in SECTIONS:
            draft[name] = getattr(self, name).model_dump(mode="json")
        draft["data"] = {
            key: value for key, value in draft["data"].items() if value not in ("", [])
        }
        if self.recipe:
            draft["model"] = {"name": self.recipe.name, **self.model.model_dump(mode="json")}
        return draft | {name: one.model_dump(mode="json") for name, one in self.attacks.items()}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_draft())

    @property
    def dataset(self) -> Dataset | None:
        return DATASETS.get(self.data.dataset)

    @property
    def title(self) -> str:
        data = self.data
        source = data.dataset or Path(data.file or data.train or data.predictions).name
        if data.python:
            return f"{data.python}, from Python"
        if self.target.file:
            return f"{Path(self.target.file).name} on {source}"
        return f"{self.recipe.title} on {source}" if self.recipe else f"Predictions in {source}"

    @property
    def as_is(self) -> bool:
        return bool(self.recipe and self.recipe.as_is(self.model))

    @property
    def trains_target(self) -> bool:
        return bool(self.recipe) and not (self.target.file or self.data.python or self.as_is)

    def needs(self, attack: str) -> set[Need]:
        return ATTACKS[attack].needs(self.attacks[attack])

    def abilities(self) -> set[Need]:
        """The needs that may be met, as far as can be told without reading any file."""
        data, recipe, dataset = self.data, self.recipe, self.dataset
        network = bool(self.trains_target and recipe and recipe.restore)
        refits = bool(data.python or self.target.file) and not self.target.file.lower().endswith(
            _NO_RECIPE
        )
        trains = recipe.shadow_settings(self.model) is not None if recipe else refits
        met = {
            Need.OUTPUTS: True,
            Need.CLASSIFIER: data.task != "regression"
            and (not dataset or dataset.classes)
            and (not recipe or recipe.classifies),
            Need.SHADOWS: trains or data.shadows,
            Need.OWN_SHADOWS: trains,
            Need.GRADIENTS: network,
            Need.NETWORK: network,
            Need.COLLUSION: network,
            Need.QUERIES: not (
                data.predictions or (recipe and recipe.needs_text) or (dataset and dataset.text)
            ),
            Need.POOL: not data.own_split or data.subjects,
        }
        return {need for need, holds in met.items() if holds}

    def obstacle(self, attack: str) -> str | None:
        return obstacle(self.needs(attack), self.abilities())

    def uses(self, need: Need) -> bool:
        return any(need in self.needs(name) and not self.obstacle(name) for name in self.attacks)

    def swept_models(self) -> list[Any]:
        """The model's settings at each value of `study.sweep`."""
        assert self.recipe is not None
        key, problems = self.study.sweep, list[str]()
        numbers = {one.name: one for one in knobs(self.recipe.settings) if one.low is not None}
        if key not in numbers:
            raise InputError(f"study.sweep: {unknown('setting', key, numbers)}")
        values = [part.strip() for part in self.study.values.split(",") if part.strip()]
        each = [
            validated(
                "model", self.recipe.settings, self.model.model_dump() | {key: value}, problems
            )
            for value in values or numbers[key].some_values(_SWEPT_BY_DEFAULT)
        ]
        if problems:
            raise InputError("\n".join(problems))
        return each

    def _conflicts(self) -> list[str]:
        study, recipe, met = self.study, self.recipe, self.abilities()
        plain = self.trains_target and not (recipe and recipe.needs_text)
        if study.sweep and plain:
            self.swept_models()
        attribute, defence = self.attacks.get("attribute"), self.defence
        rules = (
            (
                self.target.file and not self.data.train,
                "--model-file needs the records it was trained and tested on: --train and --test.",
            ),
            (attribute and not attribute.column, "Name the column to guess, in attribute.column."),
            (
                (study.transfer_l2 or study.transfer_epsilon) and Need.NETWORK not in met,
                "study.transfer_l2 and study.transfer_epsilon need mlp or cnn.",
            ),
            (
                (study.transfer_models or defence.drop_exposed) and not self.trains_target,
                "study.transfer_models and defence.drop_exposed need a target trained here.",
            ),
            (
                study.sweep and not plain,
                "study.sweep needs a model of tables or images that is trained here.",
            ),
            (
                (defence.decimals or defence.labels_only) and Need.CLASSIFIER not in met,
                "defence.decimals and defence.labels_only need a classifier.",
            ),
        )
        return [message for broken, message in rules if broken]


def _model(
    given: Any, sections: dict[str, Any], colluding: bool, problems: list[str]
) -> tuple[Recipe | None, Any]:
    data, target = sections["data"], sections["target"]
    given = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = str(given.pop("name", "")).strip().lower()
    if data and data.predictions:
        if name or given:
            problems.append("A predictions file takes no model: its outputs are already there.")
        return None, None
    if name not in MODELS:
        finished = data and (data.python or (target and target.file))
        if name:
            problems.append(unknown("model", name, MODELS))
        elif data and (given or not finished):
            problems.append(f"Choose a model with --model: {', '.join(MODELS)}.")
        return None, None
    recipe = MODELS[name]
    if data and data.dataset and not recipe_suits(recipe, DATASETS[data.dataset]):
        suited = [one.name for one in MODELS.values() if recipe_suits(one, DATASETS[data.dataset])]
        fitting = [one.name for one in DATASETS.values() if recipe_suits(recipe, one)]
        problems.append(
            f"{name} does not suit {data.dataset}, whose models are {', '.join(suited)}. "
            f"It suits {', '.join(fitting)}."
        )
    if colluding and "colluding" in recipe.settings.model_fields:
        given["colluding"] = True
    return recipe, validated("model", recipe.settings, given, problems)


def recipe_suits(recipe: Recipe, dataset: Dataset) -> bool:
    return (
        (recipe.classifies if dataset.classes else recipe.regresses)
        and (bool(dataset.image) or not recipe.needs_images)
        and (dataset.text or not recipe.needs_text)
    )
