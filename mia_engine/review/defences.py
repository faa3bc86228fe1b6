"""What would fix a leak, and at what price."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mia_engine.drafts import from_keys, merged
from mia_engine.errors import InputError
from mia_engine.review.settings import ToleranceSettings
from mia_engine.review.tables import score_name, score_text, working
from mia_engine.review.wording import percent_with
from mia_engine.runs.store import Run
from mia_engine.spec import Spec

Json = dict[str, Any]

UNDEFENDED = "No defence"
_MOST_CONFIRMATIONS = 3
_PRIVACY_BUDGETS = (8.0, 2.0, 0.5)
# These take long, and add little to a shadow attack that has already run.
_SLOW = ("ensemble", "shokri", "emia", "e-amia", "attribute")


def defended_specs(spec: Spec, result: Json, tolerance: ToleranceSettings) -> dict[str, Spec]:
    """The audit as it was, then with each defence that applies."""
    worked = list(working(result))
    if not worked or spec.data.python:
        raise InputError("Defences need a run with a result, whose model or outputs were kept.")
    attacks = [name for name in worked if name not in _SLOW] or worked
    base = spec.to_draft() | {"attacks": attacks, "study": {}, "tolerance": tolerance.model_dump()}
    changes: list[tuple[str, Json]] = [(UNDEFENDED, {})]
    target = result["target"]
    if spec.trains_target:
        trained_on = target["trained_on"]
        changes += [*_training_changes(spec, trained_on), *_data_changes(spec, trained_on)]
    if target["task"] == "classification" and target["train_score"] is not None:
        changes += [
            ("Outputs rounded to 1 place", {"defence.decimals": 1}),
            ("Labels only", {"defence.labels_only": True}),
        ]
    if len(changes) == 1:
        raise InputError("No defence applies: that takes a model trained here, or class outputs.")
    return {note: Spec.from_draft(merged(base, from_keys(keys.items()))) for note, keys in changes}


def _training_changes(spec: Spec, trained_on: int) -> Iterator[tuple[str, Json]]:
    assert spec.recipe is not None
    now = spec.model.model_dump()

    def each(words: str, key: str, values: Sequence[float]) -> Iterator[tuple[str, Json]]:
        for value in dict.fromkeys(values):
            if value != now[key]:
                yield words.format(f"{value:g}"), {f"model.{key}": value}

    if "min_samples_leaf" in now:
        leaf = now["min_samples_leaf"]
        yield from each(
            "Fewer leaves: {} records or more in each",
            "min_samples_leaf",
            [leaf * by for by in (3, 10, 30) if leaf * by <= min(100_000, trained_on // 2)],
        )
    if "max_depth" in now:
        depth = now["max_depth"] or 16
        yield from each(
            "Fewer leaves: depth {}", "max_depth", [max(1, depth // 2), max(1, depth // 4)]
        )
    if "c" in now:
        yield from each(
            "Stronger regularisation: C {}", "c", [max(1e-4, now["c"] / by) for by in (10, 100)]
        )
    if "l2" in now:
        least, most = (1e-3, 1.0) if spec.recipe.restore else (1.0, 1000.0)
        stronger = [min(max(most, now["l2"]), max(least, now["l2"]) * by) for by in (10, 100)]
        yield from each("Stronger regularisation: L2 {}", "l2", stronger)
    if "neighbours" in now:
        most = min(1000, 0.8 * trained_on)
        yield from each(
            "Stronger regularisation: {} neighbours",
            "neighbours",
            [k for k in (3 * now["neighbours"], 8 * now["neighbours"]) if k <= most],
        )
    if rounds := ("epochs" if "epochs" in now else "trees" if "learning_rate" in now else ""):
        unit = "epochs" if rounds == "epochs" else "rounds"
        yield from each(
            f"Early stopping: {{}} {unit}", rounds, [max(1, now[rounds] // by) for by in (3, 10)]
        )
    if "epsilon" in now:
        tuning = {"model.tuning": "dp-lora"} if "tuning" in now else {}
        tighter = [one for one in _PRIVACY_BUDGETS if not now["epsilon"] or one < now["epsilon"]]
        for note, keys in each("DP-SGD at ε = {}", "epsilon", tighter):
            yield note, keys | tuning


def _data_changes(spec: Spec, trained_on: int) -> Iterator[tuple[str, Json]]:
    records = 2 * trained_on
    # A margin, since the catalogue's sizes count repeats.
    if spec.dataset and not spec.data.own_split and 2 * records <= 0.9 * spec.dataset.size:
        yield f"More data: {2 * records:,} records", {"data.records": 2 * records}
    yield "Drop the most exposed 10%", {"defence.drop_exposed": 0.1}


@dataclass(frozen=True)
class Trial:
    """One run of a batch, with its result so far."""

    run: Run
    result: Json

    @property
    def judged(self) -> bool:
        """Whether its attacks have all ended."""
        return len(self.result["attacks"]) == len(self.result["spec"]["attacks"]) and bool(
            working(self.result)
        )

    @property
    def score(self) -> float:
        return float(self.result["target"]["test_score"])

    @property
    def standing(self) -> str | None:
        return self.result.get("tolerance", {}).get("standing") if self.judged else None

    @property
    def leakage(self) -> tuple[float, float, float] | None:
        """The strongest attack's TPR at the tolerance's rate of false alarms, and its interval."""
        rate = f"{self.result['spec']['tolerance']['fpr']:g}"
        found = [
            (one["tpr_at_fpr"][rate], *one["tpr_at_fpr_interval"][rate])
            for one in working(self.result).values()
            if one["tpr_at_fpr"][rate] is not None
        ]
        return max(found, default=None)


def _candidates(trials: Sequence[Trial]) -> list[Trial]:
    within = [one for one in trials if one.standing == "within" and not one.run.confirms]
    return sorted(within, key=lambda one: -one.score)


def next_to_confirm(trials: Sequence[Trial]) -> Trial | None:
    """The best of many looks better than it is, so it must hold on a fresh split too."""
    checks = [one for one in trials if one.run.confirms]
    if len(checks) >= _MOST_CONFIRMATIONS or any(one.standing == "within" for one in checks):
        return None
    tried = {one.run.confirms for one in checks}
    return next((one for one in _candidates(trials) if one.run.id not in tried), None)


def best_trade_offs(trials: Sequence[Trial]) -> set[str]:
    """The runs that no other beats on both accuracy and leakage."""
    points = {
        one.run.id: (one.score, -one.leakage[0])
        for one in trials
        if one.judged and one.leakage and not one.run.confirms
    }
    return {
        run
        for run, own in points.items()
        if not any(
            other != own and other[0] >= own[0] and other[1] >= own[1] for other in points.values()
        )
    }


def recommendation(trials: Sequence[Trial]) -> tuple[str, str]:
    """A headline and a sentence: the most accurate setting within the tolerance."""
    if any(one.run.state.active for one in trials):
        return "Trying defences", "Each appears below as soon as its audit ends."
    plain = next((one for one in trials if one.judged), None)
    if plain is None or "tolerance" not in plain.result:
        return "No setting is recommended", "That takes finished audits, and a tolerance."
    rule = plain.result["tolerance"]["rule"]
    for check in trials:
        if check.run.confirms and check.standing == "within" and check.leakage:
            chosen = next(one for one in trials if one.run.id == check.run.confirms)
            own_split = (
                "train" in check.result["spec"]["data"]
                or "predictions" in check.result["spec"]["data"]
            )
            again = "With a fresh seed on your own split" if own_split else "On a fresh split"
            after, before = (score_text(plain.result, one.score) for one in (chosen, plain))
            return str(chosen.run.note), (
                f"This is the most accurate setting confirmed within your tolerance of {rule}. Its "
                f"test {score_name(plain.result)} is {after}, against "
                f"{before} with {str(plain.run.note).lower()}. {again}, "
                f"the strongest attack found {percent_with(check.leakage[0], check.leakage[1:])}."
            )
    why = "none held on a fresh split" if _candidates(trials) else "none was shown to be within it"
    return (
        "No setting is recommended",
        f"Your tolerance is {rule}, and of the settings tried, {why}.",
    )


def trial_rows(trials: Sequence[Trial]) -> list[dict[str, str]]:
    best = best_trade_offs(trials)
    return [
        {
            "Defence": f"{one.run.note}{', on a fresh split' * bool(one.run.confirms)}",
            f"Test {score_name(one.result)}": score_text(one.result, one.score),
            "Members found": percent_with(one.leakage[0], one.leakage[1:])
            if one.leakage
            else "too few records",
            "Tolerance": one.standing or "none set",
            "Best trade-off": "yes" * (one.run.id in best),
        }
        for one in trials
        if one.judged
    ]
