"""Several results side by side."""

from collections.abc import Sequence
from pathlib import Path

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.settings import SOURCE_KEYS
from mia_engine.present.answer import answer_cells
from mia_engine.present.tables import Rows, score_text
from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.spec.drafts import Draft, files_in
from mia_engine.spec.keys import knob_for, label_of


def flat_settings(draft: Draft) -> dict[str, str]:
    """A spec by its dotted keys, in words. Files go by name, since each run has its own copy."""
    flat, files = {}, files_in(draft)
    for section, values in draft.items():
        if section == "optional_attacks":
            continue
        pairs = values.items() if isinstance(values, dict) else [("", values)]
        for name, value in pairs:
            key = f"{section}.{name}".rstrip(".")
            if (section, name) in files:
                flat[key] = Path(value).name
            elif knob := knob_for(draft, key):
                flat[key] = knob.word(value)
            else:
                flat[key] = ", ".join(value) if isinstance(value, list) else str(value)
    return flat


def key_label(results: Sequence[Result], key: str) -> str:
    found = (knob_for(one.draft, key) for one in results)
    knob, (section, _, name) = next(filter(None, found), None), key.partition(".")
    if knob and key != "data.dataset":
        return label_of(section, knob)
    return (section if name in ("", "name") else name).capitalize()


def in_order(results: Sequence[Result]) -> list[Result]:
    """Runs that differ in one setting alone, by its value. Any others stay in the order given."""
    changed = list(differences(results))
    knob = knob_for(results[0].draft, changed[0]) if len(changed) == 1 else None
    if knob is None:
        return list(results)
    section = changed[0].partition(".")[0]
    values = [result.draft.get(section, {}).get(knob.name) for result in results]
    if None in values:
        return list(results)
    return [results[at] for at in sorted(range(len(values)), key=lambda at: knob.order(values[at]))]


def differences(results: Sequence[Result]) -> dict[str, list[str | None]]:
    """The settings in which runs differ, with None where a run has no such setting.

    That is a difference for a model or its data. It is none for an attack that did not run, or a
    setting that an earlier release lacked. Shadows count as far as they were trained.
    """
    flats = [flat_settings(result.draft) for result in results]
    for flat, result in zip(flats, results, strict=True):
        if result.shadows_stopped_at:
            flat["shadows.count"] = str(result.shadows_stopped_at)
    keys = dict.fromkeys(key for flat in flats for key in flat)
    values = {key: [flat.get(key) for flat in flats] for key in keys}
    models = {flat.get("model.name") for flat in flats}

    def counts(key: str, value: str | None) -> bool:
        is_source = key.removeprefix("data.") in (*SOURCE_KEYS, "label", "person", "ignore")
        return value is not None or is_source or (key.startswith("model.") and len(models) > 1)

    return {
        key: each
        for key, each in values.items()
        if len({one for one in each if counts(key, one)}) > 1
    }


def setting_rows(results: Sequence[Result], labels: Sequence[str]) -> Rows:
    """A row for each setting that differs, and for each attack's AUC. The runs go across."""
    rows = [
        (key_label(results, key), [one or "–" for one in each])
        for key, each in differences(results).items()
        if key != "attacks"
    ]
    for name in dict.fromkeys(name for result in results for name in result.working):
        found = (result.working.get(name) for result in results)
        rows.append(
            (f"AUC of {ATTACKS[name].title}", [f"{one.auc:.3f}" if one else "–" for one in found])
        )
    return [{"": name, **dict(zip(labels, cells, strict=True))} for name, cells in rows]


def comparison_rows(assessed: Sequence[Assessment]) -> Rows:
    by_run = {one.result.run: one for one in assessed}
    changed = differences(results := in_order([one.result for one in assessed]))
    names = list(dict.fromkeys(name for result in results for name in result.working))
    of_tables = all(one.spec.data.synthesises for one in results)
    rows, heading = [], "Likeness" if of_tables else "Test score"
    for at, result in enumerate(results):
        attacks, score = result.working, result.target.test_score if result.target else None
        rows.append(
            {
                "Run": result.run,
                **{key: "" if each[at] is None else str(each[at]) for key, each in changed.items()},
                heading: "" if score is None else score_text(result, score),
                **answer_cells(by_run[result.run], assessed),
                **({"Copies": _copies_cell(result)} if of_tables else {}),
                **{
                    f"{name} AUC": f"{attacks[name].auc:.3f}" if name in attacks else ""
                    for name in names
                },
            }
        )
    return rows


def _copies_cell(result: Result) -> str:
    if not result.copies:
        return ""
    return "beyond chance" if result.copies.beyond_chance else "not shown"


def run_labels(results: Sequence[Result]) -> list[str]:
    """What differs between these runs, where that is little. Some may have the same, or none."""
    changed = differences(results)
    bare = ("model.name", "generator.name", "data.synthetic", "data.dataset")
    if len(changed) > 2:
        changed = {key: changed[key] for key in bare if key in changed}
    return [
        ", ".join(
            str(each[at]) if key in bare else f"{key_label(results, key)} {each[at]}"
            for key, each in changed.items()
            if each[at] is not None and key != "attacks"
        )
        for at in range(len(results))
    ]
