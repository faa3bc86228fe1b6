"""What to audit: frozen, validated, and saved as TOML."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import tomli_w

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings, knobs, setting, unknown
from mia_engine.data.canaries import CanarySettings
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.dataset import Dataset
from mia_engine.data.settings import DataSettings
from mia_engine.models.capability import WITH_SHADOWS, Capability, obstacle
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipe import Recipe
from mia_engine.models.repair.settings import RepairSettings
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.signals.defence import DefenceSettings
from mia_engine.spec.drafts import Draft, attack_names, validated
from mia_engine.spec.sections import (
    DecisionSettings,
    GroupSettings,
    StudySettings,
    TargetSettings,
    ToleranceSettings,
)
from mia_engine.spec.subject import ONLY_FOR_SOME, Repaired, Subject, needs_unseen, subject_of
from mia_engine.spec.table_subject import SyntheticTable
from mia_engine.spec.values import UnreadableValuesError, read_values
from mia_engine.synthesis.mend.settings import MendSettings
from mia_engine.synthesis.settings import GeneratorSettings

FORMAT = 1
SECTIONS: dict[str, type[Settings]] = {
    "data": DataSettings,
    "target": TargetSettings,
    "generator": GeneratorSettings,
    "defence": DefenceSettings,
    "repair": RepairSettings,
    "mend": MendSettings,
    "canaries": CanarySettings,
    "shadows": ShadowSettings,
    "decision": DecisionSettings,
    "tolerance": ToleranceSettings,
    "groups": GroupSettings,
    "study": StudySettings,
}
# These mean nothing for a synthetic table.
MODEL_SECTIONS = ("target", "defence", "repair", "canaries", "study")

_SWEPT_BY_DEFAULT = 8


class _Top(Settings):
    seed: int = setting(0, "Decides every random choice.", low=0, high=2**32 - 1)


@dataclass(frozen=True)
class Spec:
    """`attacks` holds each chosen attack's settings, in the order in which they run.

    `recipe` trains the target and its shadows; for the user's finished model, only the shadows.
    `optional_attacks` came from a preset, so it is no gap in the audit if one does not apply.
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
    generator: GeneratorSettings
    defence: DefenceSettings
    repair: RepairSettings
    mend: MendSettings
    canaries: CanarySettings
    tolerance: ToleranceSettings
    groups: GroupSettings
    optional_attacks: tuple[str, ...]

    @classmethod
    def from_draft(cls, draft: Mapping[str, Any]) -> Self:
        """Validate a draft, reporting all of its problems at once."""
        if draft.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"This spec has format {draft['format']!r}, and this version reads the number "
                f"{FORMAT}. Upgrade to open a later one."
            )
        draft = _with_the_tables_task(_with_the_models_task(draft))
        valid = ["format", "seed", "attacks", "optional_attacks", "model", *SECTIONS, *ATTACKS]
        problems = [unknown("key", key, valid) for key in draft if key not in valid]
        top = validated("", _Top, {"seed": draft.get("seed", 0)}, problems)
        sections = {
            name: validated(name, kind, draft.get(name, {}), problems)
            for name, kind in (SECTIONS | {a.name: a.settings for a in ATTACKS.values()}).items()
        }
        names = attack_names(draft.get("attacks", ()))
        optional = attack_names(draft.get("optional_attacks", ()))
        chosen = [ATTACKS[name] for name in names if name in ATTACKS]
        implied = {key: value for one in chosen for key, value in one.model_changes.items()}
        recipe, model = _model(draft.get("model", {}), sections, implied, problems)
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
            optional_attacks=tuple(one for one in ATTACKS if one in names and one in optional),
            **{name: sections[name] for name in SECTIONS},
        )
        if recipe and recipe.as_is(model):
            if "split" not in draft["data"] and spec.dataset and spec.dataset.read_official:
                spec = replace(spec, data=spec.data.model_copy(update={"split": "official"}))
            if spec.data.resplit:
                if not (spec.target.file or _asks_for_resplit(draft["data"])):
                    raise InputError(
                        f"{needs_unseen(spec.data.train)} If you have none, set data.resplit=true: "
                        "a model like yours is then tuned here on a part of them, and audited."
                    )
                # A model like a finished checkpoint is one that is trained as its shadows are.
                spec = replace(spec, model=recipe.shadow_settings(model) or model)
        if problems := list(spec._conflicts()):
            raise InputError("\n".join(problems))
        return spec

    def to_draft(self) -> Draft:
        """Every setting is written out, so that a later change of default alters nothing."""
        draft: Draft = {"format": FORMAT, "seed": self.seed, "attacks": list(self.attacks)}
        if self.optional_attacks:
            draft["optional_attacks"] = list(self.optional_attacks)
        for name in SECTIONS:
            draft[name] = getattr(self, name).model_dump(mode="json")
        draft["data"] = {
            key: value for key, value in draft["data"].items() if value not in ("", [])
        }
        if not self.data.generates:
            del draft["canaries"]
        for name in ("repair", "generator", "mend"):
            if not getattr(self, name).is_set:
                del draft[name]
        if self.recipe:
            draft["model"] = {"name": self.recipe.name, **self.model.model_dump(mode="json")}
        return draft | {name: one.model_dump(mode="json") for name, one in self.attacks.items()}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_draft())

    @property
    def dataset(self) -> Dataset | None:
        return DATASETS.get(self.data.dataset)

    @cached_property
    def subject(self) -> Subject:
        given = (self.data, self.target, self.recipe, self.model)
        if self.data.synthesises:
            return SyntheticTable(*given, self.generator, self.mend)
        own = subject_of(*given)
        return Repaired(*given, own) if self.repair.is_set else own

    @property
    def fix(self) -> RepairSettings | MendSettings:
        """What is done to lessen the leak before the audit: a model's repair, or a table's mend."""
        return self.mend if self.data.synthesises else self.repair

    @property
    def split_seed(self) -> int:
        """Decides how the records are split or, if the user split them, how that is checked."""
        if self.mend.is_set and self.mend.split_seed >= 0:
            return self.mend.split_seed
        return self.repair.split_seed if self.repair.is_set and self.data.own_split else self.seed

    @property
    def title(self) -> str:
        return self.subject.title

    def needs(self, attack: str) -> set[Capability]:
        """What an attack needs with this spec's settings, or its defaults if it was not chosen."""
        return ATTACKS[attack].needs(self.attacks.get(attack) or ATTACKS[attack].settings())

    def capabilities(self) -> set[Capability]:
        """The needs that may be met, as far as can be told without reading any file."""
        return set(self._capabilities)

    @cached_property
    def _capabilities(self) -> set[Capability]:
        data, recipe, dataset, subject = self.data, self.recipe, self.dataset, self.subject
        trains = subject.trains_shadows
        knows, guesses = trains and self.shadows.recipe != "guess", self.shadows.recipe != "own"
        if data.synthesises:
            return {Capability.TABLE, Capability.SHADOWS}
        if data.generates:
            has_base = not recipe or trains
            own = {Capability.SHADOWS, Capability.OWN_SHADOWS} if knows else set()
            own |= {Capability.REFERENCE} if has_base else set()
            return {Capability.ANY_MODEL, Capability.TOKENS} | own
        met = {
            Capability.ANY_MODEL: True,
            Capability.LABELS: True,
            Capability.OUTPUTS: True,
            Capability.CLASSIFIER: data.task != "regression"
            and (not dataset or dataset.classes)
            and (not recipe or recipe.classifies),
            Capability.SHADOWS: knows or data.shadows or guesses,
            Capability.OWN_SHADOWS: knows,
            Capability.GUESS: knows or data.shadows,
            Capability.MODEL: subject.can_be_asked,
            Capability.QUERIES: subject.can_be_asked
            and not ((recipe and recipe.needs_text) or (dataset and dataset.text)),
            Capability.POOL: not (data.own_split or data.resplit) or data.subjects,
        }
        return {need for need, holds in met.items() if holds} | subject.access()

    def obstacle(self, attack: str) -> str | None:
        return obstacle(self.needs(attack), self.capabilities())

    def on_shadows(self, attack: str) -> bool:
        return bool(self.needs(attack) & WITH_SHADOWS)

    @property
    def may_guess(self) -> bool:
        """Whether shadows, if any are needed, will be by a guess, as far as can be told now."""
        if self.data.synthesises:
            return not self.subject.trains_shadows
        known = Capability.OWN_SHADOWS in self.capabilities() or self.data.shadows
        return not (known or self.data.generates) and self.shadows.recipe != "own"

    def uses(self, need: Capability) -> bool:
        return any(need in self.needs(name) and not self.obstacle(name) for name in self.attacks)

    def swept_models(self) -> list[Any]:
        """The model's settings at each value of `study.sweep`."""
        assert self.recipe is not None
        key, problems = self.study.sweep, list[str]()
        numbers = {one.name: one for one in knobs(self.recipe.settings) if one.low is not None}
        if key not in numbers:
            raise InputError(f"study.sweep: {unknown('setting', key, numbers)}")
        values = read_values(self.study.values, numbers[key])
        each = [
            validated(
                "model", self.recipe.settings, self.model.model_dump() | {key: value}, problems
            )
            for value in values or numbers[key].some_values(_SWEPT_BY_DEFAULT)
        ]
        if problems:
            raise InputError("\n".join(problems))
        return each

    def _conflicts(self) -> Iterator[str]:
        study, defence, met = self.study, self.defence, self.capabilities()
        takes = self.subject.takes
        if study.sweep and "study.sweep" in takes:
            # A stored spec must open even if its values are ambiguous. `build_spec` refuses them.
            with suppress(UnreadableValuesError):
                self.swept_models()
        yield from self.subject.problems()
        if self.data.synthesises:
            yield from self._not_for_a_table()
            return
        if self.mend.is_set:
            yield "The settings of mend are for a synthetic table, and not for a model."
        for key, message in ONLY_FOR_SOME.items():
            if attrgetter(key)(self) and key not in takes:
                yield message
        for name, settings in self.attacks.items():
            for key, message in ATTACKS[name].needs_input.items():
                if not getattr(settings, key):
                    yield message
        if (study.transfer_l2 or study.transfer_epsilon) and Capability.NETWORK not in met:
            yield "study.transfer_l2 and study.transfer_epsilon need mlp or cnn."
        if self.repair.is_set and (self.shadows.recipe == "guess" or defence != DefenceSettings()):
            yield "repair.method goes with no defence, and its shadows are never guessed."
        if self.shadows.recipe == "guess":
            if study.transfer_models or study.indicators or study.sweep or self.data.shadows:
                yield "shadows.recipe=guess goes with no study, and with no shadows of your own."
            if defence.drop_exposed:
                yield "defence.drop_exposed needs shadows by the model's own recipe."
        if (defence.decimals or defence.labels_only) and Capability.CLASSIFIER not in met:
            yield "defence.decimals and defence.labels_only need a classifier."

    def _not_for_a_table(self) -> Iterator[str]:
        for name in MODEL_SECTIONS:
            usual = SECTIONS[name]()
            for key, value in vars(getattr(self, name)).items():
                if value != getattr(usual, key):
                    yield f"{name}.{key} is for a model, and not for a synthetic table."
        if self.mend.close and not any(map(self.on_shadows, self.attacks)):
            yield (
                "Removing close rows leaves gaps that only an attack with shadow tables can read. "
                "With mend.close, add one to the attacks."
            )
        if self.shadows.recipe != "auto":
            yield "shadows.recipe is for a model. A table's generator is given, or guessed."


def _asks_for_resplit(data: Mapping[str, Any]) -> bool:
    return str(data.get("resplit")).lower() == "true"


def _with_the_models_task(draft: Mapping[str, Any]) -> Mapping[str, Any]:
    """Records have no label if, and only if, the model that is named generates text."""
    model, data = draft.get("model"), draft.get("data")
    name = str(model.get("name") if isinstance(model, Mapping) else model).strip().lower()
    if name not in MODELS or not isinstance(data, Mapping):
        return draft
    if MODELS[name].generates:
        return {**draft, "data": {**data, "task": "generation"}}
    return (
        {**draft, "data": {**data, "task": "auto"}} if data.get("task") == "generation" else draft
    )


def is_of_a_table(draft: Mapping[str, Any]) -> bool:
    """Whether a draft gives a synthetic table, or names a generator to make one."""
    data, generator = draft.get("data"), draft.get("generator")
    named = generator.get("name", "none") if isinstance(generator, Mapping) else "none"
    is_given = isinstance(data, Mapping) and data.get("synthetic")
    return bool(is_given) or str(named).strip().lower() != "none"


def _with_the_tables_task(draft: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(data := draft.get("data"), Mapping):
        return draft
    if is_of_a_table(draft):
        return {**draft, "data": {**data, "task": "synthesis"}}
    return {**draft, "data": {**data, "task": "auto"}} if data.get("task") == "synthesis" else draft


def _model(
    given: Any, sections: dict[str, Any], implied: Draft, problems: list[str]
) -> tuple[Recipe | None, Any]:
    data, target = sections["data"], sections["target"]
    given = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = str(given.pop("name", "")).strip().lower()
    if data and data.synthesises:
        if name or given:
            problems.append("A synthetic table is audited without a model, so it takes no --model.")
        return None, None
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
    given |= {key: one for key, one in implied.items() if key in recipe.settings.model_fields}
    return recipe, validated("model", recipe.settings, given, problems)


def recipe_suits(recipe: Recipe, dataset: Dataset) -> bool:
    if recipe.generates or dataset.unlabelled:
        return recipe.generates and dataset.text
    return (
        (recipe.classifies if dataset.classes else recipe.regresses)
        and (bool(dataset.image) or not recipe.needs_images)
        and (dataset.text or not recipe.needs_text)
    )
