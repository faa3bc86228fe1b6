"""Ready-made choices of attacks and settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mia_engine.drafts import Draft, merged
from mia_engine.errors import InputError
from mia_engine.models.recipe import Recipe
from mia_engine.settings import unknown
from mia_engine.spec import Spec


@dataclass(frozen=True)
class Preset:
    title: str
    summary: str
    draft: Draft


PRESETS = {
    "quick": Preset(
        "Quick",
        "The main attacks, sized for a live demo.",
        {
            "attacks": ["loss", "learned", "lira-offline", "lira-online", "stacked", "ensemble"],
            "ensemble": {"runs": 2},
        },
    ),
    "thorough": Preset(
        "Thorough",
        "More attacks and more shadow models, for a review.",
        {
            "attacks": [
                *("loss", "learned", "lira-offline", "lira-online", "rmia", "stacked", "shokri"),
                *("zero-one", "gaussian-error", "ensemble", "amia"),
            ],
            "shadows": {"count": 64},
            "ensemble": {"instances": 3, "floor_pairs": 40, "experiments": "single-and-many"},
        },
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
    fields = recipe.settings.model_fields
    if preset == "paper" and recipe.name == "transformer":
        return {"model": {"checkpoint": "FacebookAI/roberta-base", "tuning": "full"}}
    if preset == "paper-overfitting" and not recipe.needs_text:
        strength = next(
            key for key in ("width", "max_depth", "l2", "c", "neighbours") if key in fields
        )
        return {"study": {"sweep": strength}}
    return {}


def build_spec(draft: Mapping[str, Any]) -> Spec:
    """Lay a draft over its `preset`, which is Quick if it names no attacks.

    A preset's attacks that cannot run are left out. Attacks named by the user stay in, and are
    reported as skipped, unless none of them can run.
    """
    draft = dict(draft)
    name = str(draft.pop("preset", "") or ("" if "attacks" in draft else "quick")).lower()
    if name and name not in PRESETS:
        raise InputError(unknown("preset", name, PRESETS))
    spec = Spec.from_draft(merged(PRESETS[name].draft if name else {}, draft))
    if spec.recipe and (extra := model_defaults(name, spec.recipe)):
        spec = Spec.from_draft(merged(PRESETS[name].draft, extra, draft))
    possible = {key: one for key, one in spec.attacks.items() if not spec.obstacle(key)}
    if not possible:
        reasons = [f"{key} cannot run. {spec.obstacle(key)}" for key in spec.attacks]
        raise InputError("\n".join(reasons))
    return spec if "attacks" in draft else replace(spec, attacks=possible)
