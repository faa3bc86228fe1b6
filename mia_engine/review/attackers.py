"""Which attacker an audit speaks for: one without shadow models, or one who knows the recipe."""

from collections.abc import Iterable

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.models.catalogue import MODELS
from mia_engine.review.checks import warning
from mia_engine.review.result import Attacker, Caution, Result, Strength

# For an audit that stops short of the strongest attacker: whom it holds for, and the remedy.
WEAKER = {
    "answers": (
        "an attacker who has the model's answers, but no shadow models",
        "Run a shadow attack, such as lira-online, with the model's own recipe.",
    ),
    "other-shadows": (
        "an attacker whose shadow models are not known to match this model",
        "Run lira-online with shadows that are trained by the model's own recipe.",
    ),
}
_SHORT_OF_RECIPE = (Knowledge.LABELS, Knowledge.EXAMPLES)


def needs_shadows(result: Result, name: str) -> bool:
    return result.spec.on_shadows(name)


def open_to(attacker: Attacker, result: Result, names: Iterable[str]) -> list[str]:
    """Those of these attacks that count against this attacker."""
    return [name for name in names if attacker != "answers" or not needs_shadows(result, name)]


def strength(result: Result, attacker: Attacker = "any") -> Strength:
    """The strongest attacker whom the attacks that count have played."""
    shadowed = [
        name
        for name in open_to(attacker, result, result.working)
        if needs_shadows(result, name) and ATTACKS[name].knows is not Knowledge.ANSWERS
    ]
    if not shadowed:
        return "answers"
    compared = result.facts.shadow_train_score is not None
    matched = compared and not result.warns_of("shadow-mismatch")
    # One attack may have trained those shadows for their labels, and another have guessed its own.
    in_full = any(ATTACKS[name].knows not in _SHORT_OF_RECIPE for name in shadowed)
    return "recipe" if matched and in_full and is_true_recipe(result) else "other-shadows"


def guessed_recipe(result: Result) -> Caution:
    """Say what the shadows were trained by, and how well that follows the model."""
    return warning(
        "guessed-recipe",
        f"{on_guess(result)} An attacker who knows the real recipe may find more.",
        "Give the model with its training settings, or your own shadows, to use the real recipe.",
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
        f"matches the model’s answers to {guess.match:.2f}, where 0 is chance and 1 is exact."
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
    spec = result.spec
    finished = (spec.data.python or spec.target.file) and not spec.data.resplit
    stands_in = (spec.recipe and finished) or getattr(spec.model, "shadow_checkpoint", "")
    return not stands_in and not result.warns_of("guessed-recipe")
