"""What to audit: frozen, validated, and saved as TOML."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import ValidationError

from mia_engine.attacks.attack import Need
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.settings import FILE_KEYS, DataSettings
from mia_engine.errors import InputError
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Recipe
from mia_engine.review.settings import DecisionSettings, StudySettings
from mia_engine.settings import Settings, setting, unknown
from mia_engine.shadows.settings import ShadowSettings

FORMAT = 1
SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "shadows": ShadowSettings,
    "decision": DecisionSettings,
    "study": StudySettings,
}

# A spec before validation: the top-level keys, and a mapping for each section.
Draft = dict[str, Any]


class _Top(Settings):
    seed: int = setting(0, "Decides every random choice.", low=0, high=2**32 - 1)


@dataclass(frozen=True)
class Spec:
    """`attacks` holds each chosen attack's settings, in the order in which they run."""

    seed: int
    data: DataSettings
    recipe: Recipe | None
    model: Any
    attacks: Mapping[str, Any]
    shadows: ShadowSettings
    decision: DecisionSettings
    study: StudySettings

    @classmethod
    def from_draft(cls, draft: Mapping[str, Any]) -> Self:
        """Validate a draft, reporting all of its problems at once."""
        if draft.get("format", FORMAT) != FORMAT:
            raise InputError(f"This spec has format {draft['format']}. Upgrade to open it.")
        valid = ["format", "seed", "attacks", "model", *SECTIONS, *ATTACKS]
        problems = [unknown("key", key, valid) for key in draft if key not in valid]
        top = _section("", _Top, {"seed": draft.get("seed", 0)}, problems)
        sections = {
            name: _section(name, kind, draft.get(name, {}), problems)
            for name, kind in (SECTIONS | {a.name: a.settings for a in ATTACKS.values()}).items()
        }
        recipe, model = _model(draft.get("model", {}), sections["data"], problems)
        names = attack_names(draft.get("attacks", ()))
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
        spec._check_study()
        return spec

    def to_draft(self) -> Draft:
        """Every setting is written out, so that a later change of default alters nothing."""
        draft: Draft = {"format": FORMAT, "seed": self.seed, "attacks": list(self.attacks)}
        for name in SECTIONS:
            draft[name] = getattr(self, name).model_dump(mode="json")
        draft["data"] = {key: value for key, value in draft["data"].items() if value != ""}
        if self.recipe:
            draft["model"] = {"name": self.recipe.name, **self.model.model_dump(mode="json")}
        return draft | {name: one.model_dump(mode="json") for name, one in self.attacks.items()}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_draft())

    @property
    def title(self) -> str:
        data = self.data
        source = data.dataset or Path(data.file or data.train or data.predictions).name
        return f"{self.recipe.title} on {source}" if self.recipe else f"Predictions in {source}"

    def needs(self, attack: str) -> set[Need]:
        return ATTACKS[attack].needs(self.attacks[attack])

    def obstacle(self, attack: str) -> str | None:
        """Why the attack cannot run, as far as can be told without reading the records."""
        return obstacle(self.needs(attack), self.data, self.recipe)

    def uses(self, need: Need) -> bool:
        return any(need in self.needs(name) and not self.obstacle(name) for name in self.attacks)

    def _check_study(self) -> None:
        study = self.study
        network = self.recipe and self.recipe.restore
        if (study.transfer_l2 or study.transfer_epsilon) and not network:
            raise InputError("study.transfer_l2 and study.transfer_epsilon need mlp or cnn.")
        if study.transfer_models and not self.recipe:
            raise InputError("study.transfer_models needs a model that can be trained.")


def obstacle(needs: set[Need], data: DataSettings, recipe: Recipe | None) -> str | None:
    network = bool(recipe and recipe.restore)
    met = {
        Need.SHADOWS: recipe is not None,
        Need.OWN_SHADOWS: recipe is not None,
        Need.GRADIENTS: network,
        Need.NETWORK: network,
        Need.POOL: not data.own_split or data.subjects > 0,
    }
    return next((need.value for need, is_met in met.items() if need in needs and not is_met), None)


def attack_names(given: Any) -> list[str]:
    names = given if isinstance(given, list | tuple) else [given]
    return [part.strip().lower() for name in names for part in str(name).split(",") if part.strip()]


def read_draft(path: Path) -> Draft:
    """Read a spec file. Its paths are relative to its own folder."""
    try:
        draft = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a TOML spec in UTF-8: {error}") from error
    data = draft.get("data")
    for key in FILE_KEYS:
        if isinstance(data, dict) and data.get(key):
            data[key] = str(path.absolute().parent / Path(str(data[key])).expanduser())
    return draft


def merged(*drafts: Mapping[str, Any]) -> Draft:
    """Later drafts win, key by key."""
    result: Draft = {}
    for draft in drafts:
        for key, value in draft.items():
            both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = {**result[key], **value} if both else value
    return result


def from_keys(settings: Iterable[tuple[str, Any]]) -> Draft:
    """The draft that dotted keys such as `shadows.count` spell."""
    drafts = []
    for key, value in settings:
        section, dot, name = key.strip().lower().partition(".")
        drafts.append({section: {name.replace("-", "_"): value} if dot else value})
    return merged(*drafts)


def _model(given: Any, data: DataSettings | None, problems: list[str]) -> tuple[Recipe | None, Any]:
    given = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = str(given.pop("name", "")).strip().lower()
    if data and data.predictions:
        if name or given:
            problems.append("A predictions file takes no model: its outputs are already there.")
        return None, None
    if name not in MODELS:
        if name or data:
            missing = f"Choose a model with --model: {', '.join(MODELS)}."
            problems.append(unknown("model", name, MODELS) if name else missing)
        return None, None
    recipe = MODELS[name]
    if recipe.needs_images and data and not (data.dataset and DATASETS[data.dataset].image):
        images = [dataset.name for dataset in DATASETS.values() if dataset.image]
        problems.append(f"{name} needs images: {', '.join(images)}.")
    return recipe, _section("model", recipe.settings, given, problems)


def _section(name: str, kind: type[Settings], given: Any, problems: list[str]) -> Any:
    keys = [f"{name}.{field}" for field in kind.model_fields]
    if not isinstance(given, Mapping):
        problems.append(f"'{name}' is a section, not a key. Its keys: {', '.join(keys)}.")
        return None
    try:
        return kind.model_validate(dict(given))
    except ValidationError as error:
        for fault in error.errors():
            key = ".".join(filter(None, (name, *map(str, fault["loc"][:1]))))
            message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            if fault["type"] == "extra_forbidden":
                problems.append(unknown("key", key, keys))
            elif fault["loc"]:
                problems.append(f"{key} cannot be {fault['input']!r}: {message.rstrip('.')}.")
            else:
                problems.append(message if name == "data" else f"{name}: {message}")
        return None
