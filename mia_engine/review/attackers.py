"""Which attacker an audit speaks for: one without shadow models, or one who knows the recipe."""

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import number
from mia_engine.models.capability import Capability
from mia_engine.models.catalogue import MODELS
from mia_engine.review.checks import warning
from mia_engine.review.figures import Counted
from mia_engine.review.file import is_wholly_read
from mia_engine.review.findings import Finding
from mia_engine.review.release import ON_THE_FILE, attacker_asked
from mia_engine.review.result import Attacker, Caution, Result, Strength
from mia_engine.review.synthetic import GIVE_GENERATE, strength_of_shadows
from mia_engine.spec.review import Review

_SHORT_OF_RECIPE = (Knowledge.LABELS, Knowledge.EXAMPLES)
_GIVE_THE_RECIPE = "Give the model with its training settings, or your own shadow models"


def attacker_under(review: Review, result: Result) -> Attacker:
    """Whom the tolerance must hold against.

    A published file that was read in full, and holds no recipe, leaves its holder guessing too.
    """
    spec = result.spec
    if spec.data.synthesises:
        return attacker_asked(review, result)
    had_to_guess = result.warns_of("guessed-recipe") and spec.shadows.recipe != "guess"
    has_recipe = spec.subject.trains_shadows and spec.subject.shadows_follow_recipe
    shows_recipe = has_recipe and not had_to_guess
    if review.release == "published" and is_wholly_read(result) and not shows_recipe:
        return "recipe" if review.tolerance.attacker == "recipe" else "any"
    return review.attacker


def strength(counted: Counted) -> Strength:
    """The strongest attacker whom these attacks have played."""
    result = counted.result
    if not (shadowed := _on_shadows(counted)):
        return "answers"
    if result.synthetic:
        return strength_of_shadows(result)
    compared = result.facts.shadow_train_score is not None
    matched = compared and not result.warns_of("shadow-mismatch")
    # One attack may have trained those shadows for their labels, and another have guessed its own.
    in_full = any(ATTACKS[name].knows not in _SHORT_OF_RECIPE for name in shadowed)
    return "recipe" if matched and in_full and is_true_recipe(result) else "other-shadows"


def weaker_attacker(counted: Counted) -> str:
    """Whom an audit holds for, if it stops short of the strongest attacker."""
    if strength(counted) == "other-shadows":
        return f"an attacker who does not know {counted.result.spec.subject.words.recipe}"
    if counted.result.synthetic:
        return "an attacker who has the table, but no shadow tables like it"
    has = "file" if ON_THE_FILE & set(counted.working) else "answers"
    return f"an attacker who has the model's {has}, but no shadow models"


def weak_attacks(counted: Counted, review: Review) -> Finding | None:
    """Say so if the strongest attacker was not played. It is slight if a weaker one will do."""
    result, attacker = counted.result, attacker_under(review, counted.result)
    if (played := strength(counted)) == "recipe" or attacker == "answers":
        return None
    with_base = any(Capability.REFERENCE in result.spec.needs(name) for name in counted.working)
    return Finding(
        "weak-attacks",
        f"This audit speaks only for {weaker_attacker(counted)}. "
        "A stronger one often finds far more.",
        _way_on(counted, attacker, may_settle=attacker_asked(review, result) != "recipe"),
        slight=attacker == "any" and (played == "other-shadows" or with_base),
    )


def _on_shadows(counted: Counted) -> list[str]:
    """The attacks that learnt from shadow models, and read all that the model answers."""
    result = counted.result
    short = {Knowledge.ANSWERS} | (set() if result.facts.labels_only else {Knowledge.LABELS})
    shadowed = filter(result.spec.on_shadows, counted.working)
    return [name for name in shadowed if ATTACKS[name].knows not in short]


def _way_on(counted: Counted, attacker: Attacker, *, may_settle: bool) -> str:
    """What would play a stronger attacker. It is never what has just been run."""
    result, spec = counted.result, counted.result.spec
    for one in result.warnings:
        if one.code in ("shadow-mismatch", "generator-mismatch"):
            return one.remedy
    settle = ", or choose tolerance.attacker=answers" if may_settle else ""
    if name := shadow_attack_to_add(result, attacker):
        return f"Add a shadow attack, such as {name}{settle}."
    if result.synthetic:
        return f"{GIVE_GENERATE}{settle}."
    if _has_only_outputs(result) and attacker != "recipe":
        return f"Add the model's features to the file, so that shadows can be trained{settle}."
    if spec.shadows.recipe == "guess" and spec.subject.trains_shadows:
        return "Set shadows.recipe to own."
    return f"{_GIVE_THE_RECIPE}{'' if _on_shadows(counted) else settle}."


def shadow_attack_to_add(result: Result, attacker: Attacker) -> str | None:
    """The attack that would play this attacker, unless one like it was tried, or none can run."""
    spec = result.spec
    like_it = [name for name, one in ATTACKS.items() if one.knows is Knowledge.RECIPE]
    was_tried = any(
        Capability.SHADOWS in spec.needs(name) for name in spec.attacks.keys() & like_it
    )
    can_run = Capability.SHADOWS in spec.capabilities() and not _has_only_outputs(result)
    can_be_true = spec.subject.shadows_follow_recipe and not spec.may_guess
    if was_tried or not can_run or (attacker == "recipe" and not can_be_true):
        return None
    return next(name for name in like_it if ATTACKS[name].leads)


def _has_only_outputs(result: Result) -> bool:
    data = result.spec.data
    return bool(data.predictions) and not (data.shadows or (result.drift and result.drift.checked))


def guessed_recipe(result: Result) -> Caution:
    """Say what the shadows were trained by, and how well that follows the model."""
    return warning(
        "guessed-recipe",
        f"{on_guess(result)} An attacker who knows the real recipe may find more.",
        f"{_GIVE_THE_RECIPE}.",
    )


def study_skipped() -> Caution:
    return warning(
        "study-skipped",
        "The indicators were not compared: that takes shadows trained here by the model's recipe.",
        "Give the model with its training settings.",
    )


def on_guess(result: Result) -> str:
    guess = result.guess
    assert guess is not None
    titles = [MODELS[one.name].title if one.name in MODELS else one.name for one in guess.recipes]
    named = " blended with ".join(dict.fromkeys(titles))
    sentences = [
        f"The shadow models’ recipe is a guess: {named}, the best of {guess.tried} tried. It "
        f"matches the model’s answers to {number(guess.match)}, where 0 is chance and 1 is exact."
    ]
    if guess.records < result.facts.records:
        sentences.append(
            f"To save time, they use {guess.records:,} of the {result.facts.records:,} records. "
            "So their attacks score only those. They hold the groups to a tolerance, but are not "
            "in the table of groups."
        )
    return " ".join(sentences)


def is_true_recipe(result: Result) -> bool:
    """Whether the shadows follow the target's own recipe, and no guess or stand-in for it."""
    return result.spec.subject.shadows_follow_recipe and not result.warns_of("guessed-recipe")
