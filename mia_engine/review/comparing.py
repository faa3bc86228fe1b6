"""Several results side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mia_engine.drafts import files_in
from mia_engine.review.tables import score_text, working

Json = dict[str, Any]

# Here 0 means no differential privacy, but an ε of 0 would be read as perfect privacy.
_OFF_AT_ZERO = ("model.epsilon", "study.transfer_epsilon")


def flat_settings(draft: Json) -> Json:
    """A spec by its dotted keys. Files go by their names, since each run has its own copy."""
    flat, files = {}, files_in(draft)
    for section, values in draft.items():
        pairs = values.items() if isinstance(values, dict) else [("", values)]
        for name, value in pairs:
            if (section, name) in files:
                value = Path(value).name
            flat[f"{section}.{name}".rstrip(".")] = (
                ", ".join(value) if isinstance(value, list) else value
            )
    return flat | {key: "off" for key in _OFF_AT_ZERO if flat.get(key) == 0}


def differences(results: Sequence[Json]) -> dict[str, list[Any]]:
    """The settings in which runs differ. One that only some of them have is not a difference."""
    flats = [flat_settings(result["spec"]) for result in results]
    keys = dict.fromkeys(key for flat in flats for key in flat)
    values = {key: [flat.get(key) for flat in flats] for key in keys}
    return {
        key: each
        for key, each in values.items()
        if len({one for one in each if one is not None or key.startswith("data.")}) > 1
    }


def comparison_rows(results: Sequence[Json]) -> list[dict[str, str]]:
    changed = differences(results)
    names = list(dict.fromkeys(name for result in results for name in working(result)))
    rows = []
    for at, result in enumerate(results):
        attacks, score = working(result), (result["target"] or {}).get("test_score")
        rows.append(
            {
                "Run": result["run"],
                **{key: "" if each[at] is None else str(each[at]) for key, each in changed.items()},
                "Test score": "" if score is None else score_text(result, score),
                "Verdict": result["verdict"]["level"],
                **{
                    f"{name} AUC": f"{attacks[name]['auc']:.3f}" if name in attacks else ""
                    for name in names
                },
            }
        )
    return rows


def run_labels(results: Sequence[Json]) -> list[str]:
    """Short names that tell runs apart: by the settings that differ, where those are few."""
    changed = differences(results)
    if len(changed) > 2:
        changed = {key: changed[key] for key in ("model.name", "data.dataset") if key in changed}
    labels = [
        ", ".join(
            f"{key.partition('.')[2] or key} {each[at]}".removeprefix("name ").removeprefix(
                "dataset "
            )
            for key, each in changed.items()
            if each[at] is not None and key != "attacks"
        )
        for at in range(len(results))
    ]
    if len(set(labels)) == len(labels) and all(labels):
        return labels
    return [
        f"{label} {result['run'][-8:]}".strip()
        for label, result in zip(labels, results, strict=True)
    ]
