"""What would fix a leak, and at what price."""

import math
from collections.abc import Iterator
from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.core.errors import InputError
from mia_engine.core.wording import percent
from mia_engine.metrics.summary import REPORTED_RATES
from mia_engine.models.capability import obstacle
from mia_engine.models.defences import stronger_l2
from mia_engine.models.recipes.geometric import MORE_NEIGHBOURS, SMALLER_C
from mia_engine.models.recipes.trees import LARGER_LEAVES, SHALLOWER
from mia_engine.review.attackers import attacker_under, shadow_attack_to_add, weak_attacks
from mia_engine.review.figures import Counted, fewest_for
from mia_engine.review.release import as_released
from mia_engine.review.result import Result
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.presets import READ_THE_FILE
from mia_engine.spec.review import Review
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec

Json = dict[str, Any]

UNDEFENDED = "No defence"
_OF_ESTIMATORS = {
    "max_depth": SHALLOWER,
    "min_samples_leaf": LARGER_LEAVES,
    "n_neighbors": MORE_NEIGHBOURS,
    "C": SMALLER_C,
    "alpha": stronger_l2(1e-3, 1000.0),
}


def defended_specs(
    spec: Spec, result: Result, tolerance: ToleranceSettings, review: Review | None = None
) -> dict[str, Spec]:
    """The audit as it was, then with each defence that applies, for the `review`'s release."""
    review = (review or Review()).for_trials(tolerance)
    tolerance, result = review.tolerance, as_released(result, review)
    worked = list(result.working)
    if not worked or not spec.subject.can_run_again:
        raise InputError("Defences need a run with a result, whose model or outputs were kept.")
    if tolerance.tpr and not result.members_found(tolerance.fpr):
        raise InputError(
            f"These records cannot measure {percent(tolerance.fpr)} false alarms, so no defence "
            f"could be judged. That takes {fewest_for(tolerance.fpr):,} non-members, and there "
            f"are {result.facts.non_members:,}. Set the tolerance at a higher rate."
        )
    kept = [name for name in worked if name not in left_out(result)]
    # An attack that is missing stays in, so that no defence passes for want of it.
    attacks = kept + result.missing + _for_want_of_shadows(result, review)
    attacks += [name for name in _on_the_parts(result, review) if name not in attacks]
    base = spec.to_draft() | {"attacks": attacks, "study": {}, "tolerance": tolerance.model_dump()}
    # A defence may leave no recipe that can be guessed, which is no proof that it works.
    guessed = [name for name in kept if result.guess and spec.on_shadows(name)]
    base["optional_attacks"] = [name for name in spec.optional_attacks if name not in guessed]
    # A secret column takes another solution, and has no part in a standing.
    base = merged(base, {EQUATIONS.name: {"secret": ""}})
    # The trials are set side by side, so each gets as many shadows.
    base = merged(base, {"shadows": {"stop_early": False}})
    changes: list[tuple[str, Json]] = [(UNDEFENDED, {})]
    target = result.facts
    if spec.subject.trained_here:
        trained_on = target.trained_on
        changes += [*_training_changes(spec, trained_on), *_data_changes(spec, trained_on)]
        if target.repeated_members:
            changes.append(("Repeats removed", {"defence.remove_repeats": True}))
    elif not spec.recipe:
        changes += _retraining_changes(target.retrainable, target.trained_on)
    if target.task == "classification" and target.train_score is not None:
        hidden = _against_hidden_scores(spec, attacks, with_shadows=bool(result.shadows.total))
        changes += [
            ("Outputs rounded to 1 place", {"defence.decimals": 1} | hidden),
            ("Labels only", {"defence.labels_only": True} | hidden),
        ]
    if len(changes) == 1:
        raise InputError("No defence applies: that takes a model trained here, or class outputs.")
    return {note: Spec.from_draft(merged(base, from_keys(keys.items()))) for note, keys in changes}


def _for_want_of_shadows(result: Result, review: Review) -> list[str]:
    """No setting can be within a tolerance without a shadow attack, so add one where it can run."""
    attacker = attacker_under(review, result)
    weak = weak_attacks(Counted.under(review, result), review)
    name = weak and not weak.slight and shadow_attack_to_add(result, attacker)
    return [name] if name else []


def _on_the_parts(result: Result, review: Review) -> list[str]:
    """A defence may put into the file what was not there, and a published one must be read."""
    if review.release == "published":
        can_run = (name for name in READ_THE_FILE if not result.spec.obstacle(name))
        # One that was skipped for this kind of model would only be skipped again.
        return [name for name in can_run if name not in result.not_run] + result.had_nothing_to_read
    return [] if review.keeps_the_file else result.had_nothing_to_read


def left_out(result: Result) -> list[str]:
    """The slow attacks that the trials do without: those that are at no rate the strongest."""
    each = (result.members_found(rate) for rate in REPORTED_RATES)
    strongest = {max(found, key=lambda name: found[name].value) for found in each if found}
    needed = {result.leading_attack, *strongest}
    return [name for name in result.working if ATTACKS[name].slow and name not in needed]


def _retraining_changes(settings: dict[str, float], trained_on: int) -> Iterator[tuple[str, Json]]:
    """The catalogue's defences, for the user's estimator that has these settings."""
    for name, now in settings.items():
        # A smallest leaf may be given as a share of the records.
        now = math.ceil(now * trained_on) if name == "min_samples_leaf" and now < 1 else now
        for value in _OF_ESTIMATORS[name].values(now, trained_on):
            if value != now:
                words = _OF_ESTIMATORS[name].words.format(f"{value:g}")
                yield words, {"defence.retrain": f"{name}={value:g}"}


def _against_hidden_scores(spec: Spec, attacks: list[str], *, with_shadows: bool) -> Json:
    """Add the attacks that were made for such a defence, if the model itself can be asked."""
    keys: Json = {"attacks": list(attacks)}
    for name, attack in ATTACKS.items():
        if attack.against_hidden_scores is None:
            continue
        chosen = dict(attack.against_hidden_scores) if with_shadows else {}
        if not obstacle(attack.needs(attack.settings(**chosen)), spec.capabilities()):
            keys["attacks"].append(name)
            keys |= {f"{name}.{key}": value for key, value in chosen.items()}
    return keys


def _training_changes(spec: Spec, trained_on: int) -> Iterator[tuple[str, Json]]:
    assert spec.recipe is not None
    for defence in spec.recipe.defences:
        for note, changes in defence.changes(spec.model, trained_on).items():
            yield note, {f"model.{key}": value for key, value in changes.items()}


def _data_changes(spec: Spec, trained_on: int) -> Iterator[tuple[str, Json]]:
    if spec.data.generates:
        return  # Either would take many times as long as the audit.
    records = 2 * trained_on
    # A margin, since the catalogue's sizes count repeats.
    if spec.dataset and not spec.data.own_split and 2 * records <= 0.9 * spec.dataset.size:
        yield f"More data: {2 * records:,} records", {"data.records": 2 * records}
    if spec.shadows.recipe != "guess":
        yield "Drop the most exposed 10%", {"defence.drop_exposed": 0.1}
