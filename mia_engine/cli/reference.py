"""The catalogue with its settings, for `mia list` and for docs/reference/settings.md."""

from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings, knobs, unknown
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.download import by_hand, find
from mia_engine.models.catalogue import MODELS
from mia_engine.spec.review import Review
from mia_engine.spec.spec import SECTIONS

Json = dict[str, Any]

_LISTED = ("name", "type", "default", "help", "low", "high", "choices")


def describe(kind: str) -> list[Json]:
    if kind == "datasets":
        sizes = [one for one in _settings("data", SECTIONS["data"]) if one["type"] == "integer"]
        return [
            {
                **_named(dataset),
                "records": dataset.size,
                "columns": dataset.columns,
                "classes": dataset.classes,
                "credit": dataset.credit,
                "ready": find(dataset) is not None,
                "by_hand": by_hand(dataset) if dataset.downloads else None,
                "settings": sizes,
            }
            for dataset in DATASETS.values()
        ]
    if kind == "models":
        return [
            _named(one) | {"settings": _settings("model", one.settings)} for one in MODELS.values()
        ]
    if kind == "attacks":
        return [
            _named(one)
            | {"table_summary": one.table_summary, "settings": _settings(one.name, one.settings)}
            for one in ATTACKS.values()
        ]
    raise InputError(unknown("list", kind, ("datasets", "models", "attacks")))


def shown(setting: Json) -> str:
    """The default, as `--set` would take it."""
    if setting["type"] == "choices":
        return "all"
    default = setting["default"]
    return str(default).lower() if isinstance(default, bool) else str(default) or '""'


def allowed(setting: Json) -> str:
    if setting["choices"]:
        return ("any of " if setting["type"] == "choices" else "") + ", ".join(setting["choices"])
    if setting["low"] is not None:
        return f"{setting['low']:.10g} to {setting['high']:.10g}"
    return "true, false" if setting["type"] == "switch" else "text"


def markdown() -> str:
    lines = [
        "# Every setting\n",
        "Every key works with `--set KEY=VALUE` and in a spec file. Most have a control too.",
        "`make reference` writes this page from the settings' declarations.\n",
        "## Datasets\n",
        "| name | records | classes | offline | what | credit |",
        "|---|---|---|---|---|---|",
    ]
    lines += [
        f"| `{one.name}` | {one.size:,} | {one.classes or 'regression'} "
        f"| {'no' if one.downloads else 'yes'} | {one.summary} | {one.credit} |"
        for one in DATASETS.values()
    ]
    general = [one for name, kind in SECTIONS.items() for one in _settings(name, kind)]
    lines += ["\n## General settings\n", *_table(general)]
    of_review = [one | {"key": one["key"].lstrip(".")} for one in _settings("", Review)]
    lines += [
        "\n## A review\n",
        "`mia review --set` takes these keys, and also `tolerance.*` and `groups.columns`.\n",
        *_table(of_review),
    ]
    for kind in ("models", "attacks"):
        lines.append(f"\n## {kind.capitalize()}")
        for entry in describe(kind):
            lines += [
                f"\n### `{entry['name']}`\n",
                entry["summary"] + "\n",
                *_table(entry["settings"]),
            ]
    return "\n".join(lines) + "\n"


def _named(entry: Any) -> Json:
    return {"name": entry.name, "title": entry.title, "summary": entry.summary}


def _settings(section: str, kind: type[Settings]) -> list[Json]:
    return [
        {"key": f"{section}.{knob.name}"} | {key: getattr(knob, key) for key in _LISTED}
        for knob in knobs(kind)
    ]


def _table(settings: list[Json]) -> list[str]:
    rows = [
        f"| `{one['key']}` | {shown(one)} | {allowed(one)} | {one['help']} |" for one in settings
    ]
    return ["| key | default | values | meaning |", "|---|---|---|---|", *rows] if rows else []


if __name__ == "__main__":
    print(markdown(), end="")
