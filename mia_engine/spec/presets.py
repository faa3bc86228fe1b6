"""Ready-made choices of attacks and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.settings import unknown
from mia_engine.data.readers.token_columns import holds_token_scores
from mia_engine.data.settings import DataSettings
from mia_engine.models.capability import Capability
from mia_engine.models.recipe import Recipe
from mia_engine.spec.drafts import Draft, merged
from mia_engine.spec.spec import Spec, is_of_a_table


@dataclass(frozen=True)
class Preset:
    title: str
    summary: str
    draft: Draft
    # Whether it varies the setting that most decides how closely the model fits.
    sweeps: bool = False
    # What stands in place of `draft` for a generative model, if the preset suits one.
    generative: Draft | None = None
    # The same for a synthetic table.
    of_tables: Draft | None = None

    def draft_for(self, data: DataSettings) -> Draft | None:
        """What it chooses for this kind of subject, or None if it is not for that kind."""
        if data.synthesises:
            return self.of_tables
        return self.generative if data.generates else self.draft


# The attacks that read the parts of a model's file.
READ_THE_FILE = tuple(
    name for name, one in ATTACKS.items() if Capability.PARTS in one.needs(one.settings())
)
_OF_TOKENS = ["loss", "zlib", "min-k", "reference", "ez", "wbc", "calibrated", "learned"]


_BESIDE_A_PRESET = ("model", "data", "seed", "groups", "canaries", "defence", "tolerance", "target")
_QUICK_OR_THOROUGH = "Choose quick or thorough."
_OF_TABLES = ["distance", "rare-values", "stacked"]
PRESETS = {
    "quick": Preset(
        "Quick",
        "The main attacks, sized for a live demo.",
        {
            "attacks": [
                *("loss", "learned", "lira-offline", "lira-online", "stacked", "ensemble"),
                *READ_THE_FILE,
            ],
            "ensemble": {"runs": 2},
        },
        generative={"attacks": _OF_TOKENS},
        of_tables={"attacks": _OF_TABLES},
    ),
    "thorough": Preset(
        "Thorough",
        "More attacks and more shadow models, for a review.",
        {
            "attacks": [
                *("loss", "learned", "lira-offline", "lira-online", "rmia", "stacked", "shokri"),
                *("zero-one", "gaussian-error", "ensemble", "amia"),
                *("label-only", "stacked-guess", "white-box"),
                *READ_THE_FILE,
            ],
            "shadows": {"count": 64},
            "ensemble": {"instances": 3, "floor_pairs": 40, "experiments": "single-and-many"},
        },
        generative={"attacks": [*_OF_TOKENS, "lira-online", "stacked"], "shadows": {"count": 4}},
        of_tables={"attacks": _OF_TABLES, "shadows": {"count": 64}},
    ),
    "paper": Preset(
        "Paper: ensemble",
        "Shachor et al.'s settings: 50 instances of all six experiments.",
        {
            "attacks": ["loss", "ensemble"],
            "ensemble": {
                "subset_size": 50,
                "runs": 5,
                "instances": 50,
                "sample_size": 1000,
                "experiments": "all",
                "floor_pairs": 100,
            },
        },
    ),
    "paper-overfitting": Preset(
        "Paper: overfitting",
        "Yeom et al.'s protocol: 100 splits at each strength of the model, with leave-one-out.",
        {
            "attacks": ["loss", "zero-one", "gaussian-error"],
            "study": {"splits": 100, "leave_one_out": True},
        },
        sweeps=True,
    ),
    "paper-amia": Preset(
        "Paper: AMIA",
        "Ali et al.'s settings: 50 pairs of shadows, 200 subjects, and their Table I.",
        {
            "attacks": ["loss", "lira-offline", "emia", "amia", "e-amia"],
            "data": {"subjects": 200},
            "shadows": {"count": 100, "pool_share": 0.5},
            "study": {"indicators": True},
        },
    ),
}


def model_defaults(preset: str, recipe: Recipe) -> Draft:
    """What a preset chooses for one kind of model."""
    draft: Draft = {"model": dict(recipe.presets[preset])} if preset in recipe.presets else {}
    if preset in PRESETS and PRESETS[preset].sweeps and recipe.strength:
        draft["study"] = {"sweep": recipe.strength}
    return draft


def chosen_by(preset: str, data: DataSettings, recipe: Recipe | None) -> Draft:
    """All that a preset chooses for this kind of subject, and this model."""
    return merged(
        PRESETS[preset].draft_for(data) or {}, model_defaults(preset, recipe) if recipe else {}
    )


def under_preset(earlier: Draft, preset: str, data: DataSettings, recipe: Recipe | None) -> Draft:
    """A whole preset, with the model, the data and the policy of an `earlier` run, if any."""
    kept = {name: earlier[name] for name in _BESIDE_A_PRESET if name in earlier}
    if not (recipe and kept.get("model", {}).get("name") == recipe.name):
        kept.pop("model", None)
    # What one preset chose about the data is not handed on to another.
    chosen = [item for one in PRESETS.values() for item in one.draft.get("data", {}).items()]
    kept["data"] = dict(item for item in kept.get("data", {}).items() if item not in chosen)
    draft = merged(kept, chosen_by(preset, data, recipe))
    return draft | {"optional_attacks": draft["attacks"]}


def with_the_file_read(draft: Draft) -> Draft:
    """A stored spec with the attacks on the model's file, where it lacks them and they can run."""
    spec = Spec.from_draft(draft)
    added = [name for name in READ_THE_FILE if name not in spec.attacks and not spec.obstacle(name)]
    return draft | more_attacks(spec, added)


def more_attacks(spec: Spec, added: list[str]) -> Draft:
    """The keys that add these attacks. If the files rule one out, that is no gap in the audit."""
    return {
        "attacks": [*spec.attacks, *added],
        "optional_attacks": [*spec.optional_attacks, *added],
    }


def _with_the_files_task(draft: Draft) -> Draft:
    """A file of token log-probabilities says by itself that it is a generative model's."""
    data = draft.get("data")
    file = (
        isinstance(data, Mapping) and data.get("task", "auto") == "auto" and data.get("predictions")
    )
    if file and holds_token_scores(Path(str(file))):
        return merged(draft, {"data": {"task": "generation"}})
    return draft


def build_spec(draft: Mapping[str, Any]) -> Spec:
    """Lay a draft over its `preset`, which is Quick if it names no attacks.

    A preset's attacks that cannot run are left out, and the rest are optional, since the files may
    yet rule them out. Attacks named by the user stay in, and are reported as skipped, unless none
    of them can run.
    """
    draft = dict(draft)
    name = str(draft.pop("preset", "") or ("" if "attacks" in draft else "quick")).lower()
    if name and name not in PRESETS:
        raise InputError(unknown("preset", name, PRESETS))
    draft = _with_the_files_task(draft)
    of_a_table = is_of_a_table(draft)
    start = (PRESETS[name].of_tables if of_a_table else PRESETS[name].draft) if name else {}
    if start is None:
        raise InputError(f"The preset {name} is not for a synthetic table. {_QUICK_OR_THOROUGH}")
    spec = Spec.from_draft(merged(start, draft))
    extra = model_defaults(name, spec.recipe) if spec.recipe else {}
    if name and (extra or spec.data.generates):
        if (start := PRESETS[name].draft_for(spec.data)) is None:
            raise InputError(
                f"The preset {name} is not for a generative model. {_QUICK_OR_THOROUGH}"
            )
        spec = Spec.from_draft(merged(start, extra, draft))
    if spec.study.sweep:
        spec.swept_models()
    possible = {key: one for key, one in spec.attacks.items() if not spec.obstacle(key)}
    if not possible:
        reasons = [f"{key} cannot run. {spec.obstacle(key)}" for key in spec.attacks]
        raise InputError("\n".join(reasons))
    if "attacks" not in draft:
        spec = replace(spec, attacks=possible, optional_attacks=tuple(possible))
    return _without_impossible_shadows(spec)


def _without_impossible_shadows(spec: Spec) -> Spec:
    """Leave out a preset's shadow attacks, if they were there only in case a file had features."""
    left_out = [name for name in spec.optional_attacks if spec.on_shadows(name)]
    kept = {name: one for name, one in spec.attacks.items() if name not in left_out}
    if not (left_out and kept and spec.subject.has_only_outputs()):
        return spec
    optional = tuple(name for name in spec.optional_attacks if name in kept)
    return replace(spec, attacks=kept, optional_attacks=optional)
