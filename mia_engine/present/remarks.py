"""Sentences that put a result's figures into words, to stand beside a table or a chart."""

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import number_with, percent, some_names
from mia_engine.present.tables import score_text
from mia_engine.review.attackers import on_guess
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Attribute, Decision
from mia_engine.review.result.subsets import SubsetPair


def on_target(result: Result) -> str:
    """What was removed, reused or assumed on the way to the target and its shadows."""
    target = result.facts
    notes = [on_check(result), *target.assumed, target.epsilon_note, target.chat_note]
    if target.precision:
        notes.append(f"It was run in {target.precision}, as it was saved.")
    if target.prompt:
        notes.append(f"The prompt: “{target.prompt}”")
    notes += [
        f"{one.name} is at revision {one.revision}." for one in target.checkpoints if one.revision
    ]
    if result.shadows.total:
        notes += [target.shadow_note, on_others(result)]
    if result.shadows.reused:
        notes.append(f"{result.shadows.reused:,} of the shadow models came from the cache.")
    if target.repeats_removed:
        notes.append(f"Repeated rows removed before the split: {target.repeats_removed:,}.")
    train, test = target.shadow_train_score, target.shadow_test_score
    if train is not None and test is not None and not result.spec.dataset:
        notes.append(
            f"The shadows score {score_text(result, train)} on their training records, and "
            f"{score_text(result, test)} on others."
        )
    return " ".join(filter(None, notes))


def on_others(result: Result) -> str:
    """Whether the attacker read each answer against those on the other records, and how fully."""
    name = next((name for name, one in result.working.items() if one.others), None)
    if not (name and (others := result.working[name].others)):
        return ""
    title = ATTACKS[name].title
    if not others.kernel:
        return f"{title} could not predict each answer from the others, since {others.obstacle}."
    sentences = [
        f"{title} plays an attacker who holds the other audited records, and the answers on them, "
        "but does not know who the members are."
    ]
    if others.blocks > 1:
        sentences.append(
            f"It took them in {others.blocks:,} blocks of similar ones. All at once may find more."
        )
    if others.obstacle:
        sentences.append(f"It may find less in a boosted model, since {others.obstacle}.")
    return " ".join(sentences)


def on_check(result: Result) -> str:
    """Whether the user's finished model was shown to answer here as it does for them."""
    target = result.target
    if target is None or target.checked is None:
        return ""
    if not (check := target.check):
        return "Not checked: the model’s outputs here were not compared with its owner’s own."
    gap = check.largest_difference
    within = "" if check.compared == "labels" or gap < 1e-9 else f", to within {gap:.1g}"
    return (
        f"Checked: the model’s {check.compared} here equal its owner’s own on "
        f"{check.records:,} records{within}."
    )


def on_guess_in_full(result: Result) -> str:
    """The guessed recipe with its settings, and what the guess was made from."""
    guess = result.guess
    assert guess is not None
    each = [
        f"{one.name} ({', '.join(f'{key}={value}' for key, value in one.settings.items())})"
        if one.settings
        else f"{one.name} (its defaults)"
        for one in guess.recipes
    ]
    sentences = [on_guess(result), f"In full: {' and '.join(each)}."]
    if guess.saw_trees:
        sentences.append("The number and depth of the trees in its file led the search.")
    if guess.columns_left_out:
        names = some_names(guess.columns_left_out)
        sentences.append(
            f"The model hardly reacts to these columns, so they were left out: {names}."
        )
    return " ".join(sentences)


def on_guessing(found: Attribute) -> str:
    return (
        "What can be guessed without the model is not the model's leak: only the advantage is. "
        f"The column has {len(found.values)} values, and its influence on the model's answer, τ, "
        f"is {found.influence:.3g}."
    )


def on_decision(decision: Decision) -> str:
    return (
        f"An attacker who tolerates {percent(decision.tolerated_fpr)} false alarms, and sets the "
        f"threshold on other records, catches {percent(decision.tpr)} of the members and accuses "
        f"{percent(decision.fpr)} of the non-members."
    )


def on_subset(pair: SubsetPair) -> str:
    winner, held_out = pair.winner, pair.held_out
    return (
        f"Held out, its AUC is {number_with(held_out.auc, held_out.interval)}, which "
        f"{'is a leak' if held_out.leaks else 'does not stand out'} after correcting for the "
        f"number of subsets. Its winner, with {winner.auc:.2f}, was {winner.classifier} with "
        f"{winner.scaler} scaling."
    )
