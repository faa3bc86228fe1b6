"""Yeom et al.'s experiment: advantage against overfitting, over repeated 75/25 splits."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from mia_engine.attacks.attribute import adversaries
from mia_engine.attacks.attribute.secret import Secret
from mia_engine.attacks.colluding import read_marks
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.thresholds import likelier_member
from mia_engine.data.records import Records
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.recipe import Job, Recipe
from mia_engine.seeds import stream, subseed
from mia_engine.signals.measures import Signals
from mia_engine.spec import Spec
from mia_engine.theory import advantage

Json = dict[str, Any]

_TRAINING_SHARE = 0.75
# Leave-one-out trains a model for each record, so on large data it leaves out only this many.
_MOST_LEFT_OUT = 300
_BINS = np.linspace(-4, 4, 42)


def overfitting_study(evidence: Evidence, spec: Spec) -> Json:
    study, recipe = spec.study, evidence.trainer.recipe
    records = evidence.records.keeping(np.arange(evidence.records.audited), np.arange(0))
    attribute = spec.attacks.get("attribute")
    secret = Secret.of(records, attribute.column, attribute.bins) if attribute else None
    each = spec.swept_models()
    edges, points = np.linspace(0, 1, len(each) + 1), []
    for at, settings in enumerate(each):
        value = getattr(settings, study.sweep)
        fresh = None
        if study.leave_one_out and records.regression:
            evidence.progress.report(edges[at], f"Leaving one out, at {study.sweep} {value}")
            rows = stream(spec.seed, "left out").permutation(records.audited)[:_MOST_LEFT_OUT]
            tasks = (
                (recipe, settings, records, part, spec.seed) for part in np.array_split(rows, 8)
            )
            fresh = float(np.concatenate(list(evidence.workers.map(_left_out_loss, tasks))).mean())
        splits = evidence.progress.track(
            evidence.workers.map(
                _one_split,
                (
                    (
                        recipe,
                        settings,
                        records,
                        secret,
                        fresh,
                        subseed(spec.seed, "overfitting", split),
                    )
                    for split in range(study.splits)
                ),
            ),
            study.splits,
            f"Splitting again, at {study.sweep} {value}",
            (edges[at], edges[at + 1]),
        )
        points.append({"value": value} | _averaged(list(splits), records, settings))
    return {
        "setting": study.sweep,
        "splits": study.splits,
        "bins": _BINS.tolist(),
        "points": points,
    }


def _job(records: Records, rows: np.ndarray, seed: int) -> Job:
    return Job(rows, records.labels[rows], len(records.classes), seed, records.classes)


def _left_out_loss(
    recipe: Recipe, settings: Any, records: Records, rows: np.ndarray, seed: int
) -> np.ndarray:
    losses = []
    for row in rows[:, None]:
        job = _job(records, np.delete(np.arange(records.audited), row), seed)
        [model] = recipe.train(settings, records.inputs, [job])
        losses.append(Signals(model.predict(records.inputs.take(row)), records.labels[row]).loss[0])
    return np.array(losses)


def _one_split(
    recipe: Recipe,
    settings: Any,
    records: Records,
    secret: Secret | None,
    fresh: float | None,
    seed: int,
) -> Json:
    """As in the paper, the adversaries are told the mean losses."""
    rng = np.random.default_rng(seed)
    member = rng.permutation(records.audited) < _TRAINING_SHARE * records.audited
    records = replace(records, trained=member)
    [model] = recipe.train(settings, records.inputs, [_job(records, np.flatnonzero(member), seed)])
    signals = Signals(model.predict(records.inputs), records.labels)
    loss = signals.loss
    train, fresh = float(loss[member].mean()), fresh or float(loss[~member].mean())
    accused = {"unknown": loss <= train}
    found: Json = {"train_loss": train, "fresh_loss": fresh}
    found |= {"train_score": signals.score(member), "test_score": signals.score(~member)}
    if records.regression:
        accused["known"] = likelier_member(loss, train, fresh)
        errors = signals.error / np.sqrt(fresh)
        found["errors"] = [
            np.histogram(errors[side], _BINS)[0] / side.sum() for side in (member, ~member)
        ]
    else:
        accused["zero-one"] = signals.correct
    if getattr(settings, "colluding", False):
        accused["colluding"] = np.asarray(read_marks(model.predict, records, settings).accused)
    if secret:
        answers = adversaries.ask_each_value(model.predict, records, secret)
        guessed = adversaries.guesses(answers, secret.prior, train, rng)
        accused |= {f"attribute-{name}": guess == secret.truth for name, guess in guessed.items()}
        found |= {
            "influence": adversaries.influence(answers, secret.prior),
            "values": len(secret.values),
        }
    counts = {name: Accusations.of(member, one) for name, one in accused.items()}
    return found | {"advantage": {name: one.tpr - one.fpr for name, one in counts.items()}}


def _averaged(splits: list[Json], records: Records, settings: Any) -> Json:
    """Means over the splits, with Student's 95% intervals, beside what theory predicts."""
    point: Json = {
        key: np.mean([one[key] for one in splits], axis=0).tolist()
        for key in splits[0]
        if key != "advantage"
    }
    predicted: Json = {
        "zero-one": advantage.bounded_loss(point["train_score"] - point["test_score"])
    }
    if records.regression:
        fresh = point["fresh_loss"] ** 0.5
        train = max(point["train_loss"] ** 0.5, 1e-3 * fresh)
        point["ratio"] = fresh / train
        predicted = {
            "known": advantage.gaussian_known(fresh / train),
            "unknown": advantage.gaussian_unknown(fresh / train),
        }
        if point.get("values") == 2:
            predicted["attribute-4"] = advantage.attribute(point["influence"], train, fresh)
        if "values" in point:
            predicted["attribute-6"] = advantage.attribute_reduction(
                predicted["unknown"], point["values"]
            )
    elif "colluding" in splits[0]["advantage"]:
        predicted["colluding"] = advantage.colluding(len(records.classes), settings.keys)
    point["advantage"] = {}
    for name in splits[0]["advantage"]:
        values = [one["advantage"][name] for one in splits]
        mean, error = float(np.mean(values)), np.std(values, ddof=1) / len(values) ** 0.5
        margin = float(stdtrit(len(values) - 1, 0.975) * error)
        theory = float(predicted[name]) if name in predicted else None
        point["advantage"][name] = {
            "mean": mean,
            "interval": [max(-1.0, mean - margin), min(1.0, mean + margin)],
            "predicted": theory,
        }
    return point
