"""Yeom et al.'s experiment: advantage against overfitting, over repeated 75/25 splits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from mia_engine.attacks.attribute import AttributeSettings, adversaries
from mia_engine.attacks.attribute.secret import Secret
from mia_engine.attacks.colluding import read_marks
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.thresholds import likelier_member
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.records import Records
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.recipe import Job, Model, Recipe
from mia_engine.review.result.studies import Advantage, Overfitting, OverfittingPoint
from mia_engine.signals.measures import ClassSignals, labelled_signals, signals_of
from mia_engine.spec.spec import Spec
from mia_engine.theory import advantage

_TRAINING_SHARE = 0.75
# Leave-one-out trains a model for each record, so on large data it leaves out only this many.
_MOST_LEFT_OUT = 300
_BINS = np.linspace(-4, 4, 42)


@dataclass(frozen=True)
class _Split:
    """What one split showed: some of a point's `figures`, and each adversary's `advantage`."""

    figures: dict[str, Any]
    advantage: dict[str, float]


def overfitting_study(evidence: Evidence, spec: Spec) -> Overfitting:
    study, recipe = spec.study, evidence.trainer.recipe
    records = evidence.records.keeping(np.arange(evidence.records.audited), np.arange(0))
    attribute = next((s for s in spec.attacks.values() if isinstance(s, AttributeSettings)), None)
    secret = Secret.of(records, attribute.column, attribute.bins) if attribute else None
    each = spec.swept_models()
    edges, points = np.linspace(0, 1, len(each) + 1), []
    for at, settings in enumerate(each):
        value = getattr(settings, study.sweep)
        fresh = None
        if study.leave_one_out and records.task.regresses:
            evidence.progress.report(edges[at], f"Leaving one out, at {study.sweep} {value}")
            rows = stream(spec.seed, "left out").permutation(records.audited)[:_MOST_LEFT_OUT]
            tasks = (
                (recipe, settings, records, part, spec.seed) for part in np.array_split(rows, 8)
            )
            fresh = float(np.concatenate(list(evidence.workers.map(_left_out_loss, tasks))).mean())
        seeds = (subseed(spec.seed, "overfitting", split) for split in range(study.splits))
        found = evidence.workers.map(
            _one_split, ((recipe, settings, records, secret, fresh, seed) for seed in seeds)
        )
        label, span = f"Splitting again, at {study.sweep} {value}", (edges[at], edges[at + 1])
        splits = evidence.progress.track(found, study.splits, label, span)
        points.append(_averaged(value, list(splits), records, settings))
    return Overfitting(setting=study.sweep, splits=study.splits, bins=_BINS.tolist(), points=points)


def _trained(recipe: Recipe, settings: Any, records: Records, rows: np.ndarray, seed: int) -> Model:
    job = Job(rows, records.labels[rows], records.task, seed)
    return recipe.train(settings, records.encoded, [job])[0]


def _left_out_loss(
    recipe: Recipe, settings: Any, records: Records, rows: np.ndarray, seed: int
) -> np.ndarray:
    losses = []
    for row in rows[:, None]:
        model = _trained(
            recipe, settings, records, np.delete(np.arange(records.audited), row), seed
        )
        outputs = model.predict(records.encoded.take(row))
        losses.append(signals_of(outputs, records.labels[row]).loss[0])
    return np.array(losses)


def _one_split(
    recipe: Recipe,
    settings: Any,
    records: Records,
    secret: Secret | None,
    fresh: float | None,
    seed: int,
) -> _Split:
    """As in the paper, the adversaries are told the mean losses."""
    rng = np.random.default_rng(seed)
    person = np.arange(records.audited) if records.person is None else records.person
    member = rng.permutation(people := person.max() + 1)[person] < _TRAINING_SHARE * people
    model = _trained(recipe, settings, records, np.flatnonzero(member), seed)
    signals = labelled_signals(model.predict(records.encoded), records.labels)
    loss = signals.loss
    train, fresh = float(loss[member].mean()), fresh or float(loss[~member].mean())
    accused = {"unknown": loss <= train}
    found: dict[str, Any] = {"train_loss": train, "fresh_loss": fresh}
    found |= {"train_score": signals.score(member), "test_score": signals.score(~member)}
    if not isinstance(signals, ClassSignals):
        accused["known"] = likelier_member(loss, train, fresh)
        errors = signals.phi / np.sqrt(fresh)
        found["errors"] = [
            np.histogram(errors[side], _BINS)[0] / side.sum() for side in (member, ~member)
        ]
    else:
        accused["zero-one"] = signals.correct
    if getattr(settings, "colluding", False):
        accused["colluding"] = np.asarray(read_marks(model.predict, records, settings).accused)
    if secret:
        answers = adversaries.ask_each_value(
            lambda one: model.predict(one.encoded), records, secret
        )
        guessed = adversaries.guesses(answers, secret.prior, train, rng)
        accused |= {f"attribute-{name}": guess == secret.truth for name, guess in guessed.items()}
        found |= {
            "influence": adversaries.influence(answers, secret.prior),
            "values": len(secret.values),
        }
    counts = {name: Accusations.of(member, one) for name, one in accused.items()}
    return _Split(found, {name: one.tpr - one.fpr for name, one in counts.items()})


def _averaged(
    value: float, splits: list[_Split], records: Records, settings: Any
) -> OverfittingPoint:
    """Means over the splits, with Student's 95% intervals, beside what theory predicts."""
    means = {
        key: np.mean([one.figures[key] for one in splits], axis=0).tolist()
        for key in splits[0].figures
    }
    point = OverfittingPoint(value=value, advantage={}, **means)
    predicted = {"zero-one": advantage.bounded_loss(point.train_score - point.test_score)}
    if records.task.regresses:
        fresh = point.fresh_loss**0.5
        train = max(point.train_loss**0.5, 1e-3 * fresh)
        point = point.replace(ratio=fresh / train)
        predicted = {
            "known": advantage.gaussian_known(fresh / train),
            "unknown": advantage.gaussian_unknown(fresh / train),
        }
        if point.values == 2 and point.influence is not None:
            predicted["attribute-4"] = advantage.attribute(point.influence, train, fresh)
        if point.values:
            count = round(point.values)
            predicted["attribute-6"] = advantage.attribute_reduction(predicted["unknown"], count)
    elif "colluding" in splits[0].advantage:
        predicted["colluding"] = advantage.colluding(records.task.width, settings.keys)
    found = {}
    for name in splits[0].advantage:
        each = [one.advantage[name] for one in splits]
        mean, error = float(np.mean(each)), np.std(each, ddof=1) / len(each) ** 0.5
        margin = float(stdtrit(len(each) - 1, 0.975) * error)
        found[name] = Advantage(
            mean=mean,
            interval=(max(-1.0, mean - margin), min(1.0, mean + margin)),
            predicted=float(predicted[name]) if name in predicted else None,
        )
    return point.replace(advantage=found)
