"""What can be done with a model and its records. Attacks say which of these they need."""

from collections.abc import Set
from enum import Enum


class Capability(Enum):
    """Each value says why an attack that needs it cannot run without it."""

    ANY_MODEL = "It is for a model, and this is a synthetic table."
    TABLE = "It is for a synthetic table."
    LABELS = "It is for a model that predicts a label, and this one generates text."
    TOKENS = "It is for a generative language model."
    REFERENCE = (
        "It compares the model with the one that it was tuned from. Name that in "
        "model.shadow_checkpoint, or give base_log_probs in a predictions file."
    )
    OUTPUTS = "It needs the model's outputs, and the file has only a loss."
    CLASSIFIER = "It needs a classifier, and this model predicts a number."
    GRADIENTS = "It needs input gradients, which only our own mlp and cnn have."
    COLLUSION = "It needs an mlp or a cnn that is trained here, since it changes the training."
    QUERIES = "It asks the model about altered rows of a table, so it needs the model and a table."
    MODEL = "It asks the model about altered records, so it needs the model, not only its outputs."
    FILE = (
        "It looks inside the model, which takes a plain torch network, or the trees of "
        "scikit-learn, XGBoost, LightGBM or CatBoost. ONNX, a function, and a Hugging Face folder "
        "or pipeline are only asked."
    )
    PARTS = (
        "It reads the model's file, and only the model's answers are here. Give the model itself, "
        "as a file or as an object in Python."
    )
    SHADOWS = (
        "It needs shadow models: a recipe to train them by, your own shadows' outputs, or the "
        "records' features and labels, from which to guess a recipe."
    )
    GUESS = (
        "It is for a model whose recipe is known, and whose records have features and labels. "
        "Where the recipe is not known, stacked guesses it already."
    )
    OWN_SHADOWS = "It trains shadow models of its own, so it needs a recipe for the model."
    NETWORK = "Its indicator queries stored weights, which only a neural network (mlp or cnn) has."
    POOL = "It needs records set aside for the attacker. With your own split, set data.subjects."


# An attack that lacks one of these is for another kind of subject, and is not worth mentioning.
KINDS = frozenset({Capability.ANY_MODEL, Capability.TABLE, Capability.LABELS, Capability.TOKENS})
WITH_SHADOWS = frozenset({Capability.SHADOWS, Capability.OWN_SHADOWS, Capability.GUESS})


def obstacle(needs: Set[Capability], met: Set[Capability]) -> str | None:
    """Why something with these needs cannot run, or None if it can."""
    return next((need.value for need in Capability if need in needs - met), None)
