"""From a spec file and the flags that override it, to one draft."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.data.settings import SOURCE_KEYS
from mia_engine.models.adapters.hugging_face import as_checkpoint, recipe_for
from mia_engine.spec.drafts import Draft, from_keys, locate_checkpoints, merged, read_draft
from mia_engine.spec.presets import PRESETS

# These describe a user's table, and mean nothing for a dataset or a predictions file.
_TABLE_KEYS = ("label", "text", "ignore", "categories")


def split_setting(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"Write '{setting}' as KEY=VALUE, such as shadows.count=32.")
    return key.strip(), value.strip()


def model_file_keys(path: Path | None, model: str | None) -> dict[str, Any]:
    if path and (settings := as_checkpoint(path)):
        name = model or recipe_for(path)
        if name.lower() == "prompted-lm":
            settings.pop("batch_size", None)  # It has no such setting.
        return {"model.name": name} | {f"model.{key}": one for key, one in settings.items()}
    return {"target.file": str(path)} if path else {}


def draft_from(
    spec_file: Path | None, flags: Mapping[str, Any], settings: Sequence[str], *, trust_code: bool
) -> Draft:
    """`--set` wins over the other flags, and they win over the file."""
    pairs = [(key, str(one) if isinstance(one, Path) else one) for key, one in flags.items()]
    given = from_keys(
        [*(one for one in pairs if one[1] is not None), *map(split_setting, settings)]
    )
    locate_checkpoints(given, Path.cwd())
    saved = _without_what_is_replaced(read_draft(spec_file), given) if spec_file else {}
    draft = merged(saved, given)
    if isinstance(draft.get("target", {}), dict):
        # Only the flag gives trust: a spec file may have come from anyone.
        draft = merged(draft, {"target": {"trust_code": trust_code}})
    return draft


def _without_what_is_replaced(saved: Draft, given: Draft) -> Draft:
    """Another source, model, preset or list of attacks takes the old one's settings away."""
    data, old_data = _section(given, "data"), _section(saved, "data")
    source = next((key for key in ("dataset", "file", "train", "predictions") if key in data), None)
    if source and source not in old_data:
        dropped = [*SOURCE_KEYS, *(_TABLE_KEYS if source in ("dataset", "predictions") else ())]
        dropped += ["task", "person"] if source == "dataset" else []
        dropped += ["resplit"]
        dropped += ["records", "split"] if source in ("train", "predictions") else ["match"]
        for key in dropped:
            old_data.pop(key, None)
        if source != "train":
            for key in ("file", "check"):
                _section(saved, "target").pop(key, None)

    if "test" in data:
        old_data.pop("resplit", None)

    name, old_name = (_section(one, "model").get("name") for one in (given, saved))
    if source == "predictions" or (name and old_name and name.lower() != str(old_name).lower()):
        saved.pop("model", None)

    if "attacks" in given:
        saved.pop("optional_attacks", None)
    if preset := PRESETS.get(str(given.get("preset")).lower()):
        saved.pop("attacks", None)
        for section in preset.draft.keys() - {"attacks"}:
            for key in preset.draft[section]:
                _section(saved, section).pop(key, None)
    return saved


def _section(draft: Draft, name: str) -> dict[str, Any]:
    section = draft.get(name)
    return section if isinstance(section, dict) else {}
