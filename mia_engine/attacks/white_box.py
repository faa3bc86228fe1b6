"""`stacked`, with what a model's file shows too: its leaves, or each record's gradients."""

from functools import partial

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.stacked import StackedSettings, learning_seconds, weighed
from mia_engine.core.errors import NotApplicableError
from mia_engine.core.settings import Settings
from mia_engine.data.inputs import Inputs
from mia_engine.models.capability import Capability
from mia_engine.models.target import Target
from mia_engine.models.trees import Trees
from mia_engine.shadows.bank import on_scale_of
from mia_engine.signals.measures import ClassSignals, labelled_signals

_CHUNK = 5000


def leaf_signals(trees: Trees, inputs: Inputs, toward: np.ndarray) -> np.ndarray:
    """How small each record's leaves are, and how far the small ones pull its way.

    A member moves a leaf by more, the fewer share it. `toward` has, for each record, a weight for
    each of the trees' outputs.
    """
    small, pull = np.zeros((2, len(inputs)))
    for start in range(0, len(inputs), _CHUNK):
        rows = slice(start, start + _CHUNK)
        places = trees.leaves(inputs.take(rows)).T
        for leaf, sizes, values in zip(places, trees.sizes, trees.values, strict=True):
            small[rows] -= np.log1p(sizes[leaf])
            pull[rows] += (values[leaf] * toward[rows]).sum(axis=1) / (1 + sizes[leaf])
    return np.array([small, pull]) / len(trees.sizes)


def _toward(trees: Trees, inputs: Inputs, signals: ClassSignals) -> np.ndarray:
    """+1 for the output of a record's class. A file need not name it, so the answers show it."""
    places = trees.leaves(inputs.take(slice(_CHUNK))).T
    totals = sum(values[leaf] for leaf, values in zip(places, trees.values, strict=True))
    chosen = signals.predicted[:_CHUNK, None] == np.arange(signals.outputs.log_probs.shape[1])
    agreement = (chosen - chosen.mean(axis=0)).T @ totals
    if (outputs := agreement.shape[1]) == 1:
        return np.sign(agreement)[signals.labels]
    return np.eye(outputs)[agreement.argmax(axis=1)][signals.labels] - 1 / outputs


def _inside(model: Target, *, inputs: Inputs, labels: np.ndarray, of_trees: bool) -> np.ndarray:
    """A row of φ, and then of each thing that the file shows. No defence of the answers holds."""
    signals = labelled_signals(model.undefended().query(inputs), labels)
    if not of_trees and (norms := model.gradient_norms(inputs)) is not None:
        return np.vstack([signals.phi, norms.T])
    if of_trees and (trees := model.trees()):
        toward = np.ones((len(labels), 1))
        if isinstance(signals, ClassSignals):
            toward = _toward(trees, inputs, signals)
        return np.vstack([signals.phi, leaf_signals(trees, inputs, toward)])
    raise NotApplicableError("The shadow models are of another kind, and have no such insides.")


def _run(evidence: Evidence, _: Settings) -> Scores:
    records, target, shadows = evidence.records, evidence.target, evidence.shadows()
    of_trees = target.trees() is not None
    read = partial(_inside, inputs=records.subjects, labels=records.labels, of_trees=of_trees)
    own, theirs = read(target), evidence.ask_shadows(read, "Looking inside the shadow models")
    signals = [(one, theirs[:, at]) for at, one in enumerate(own)]
    if shadows.are_guessed:
        signals = [(one, on_scale_of(one, rows)) for one, rows in signals]
        signals.insert(0, (evidence.signals.phi, shadows.phi))
    return weighed(evidence, signals, StackedSettings())


WHITE_BOX = Attack(
    "white-box",
    "White box",
    "As Stacked, but also reads the model's file: the sizes of its leaves, or its gradients.",
    Settings,
    _run,
    lambda _: {Capability.FILE, Capability.SHADOWS},
    lambda _, size: (
        3 * learning_seconds(size) + 1.5 * size.shadows * size.model_seconds / size.workers
    ),
    knows=Knowledge.FILE,
    colour="#6f5b8f",
    dash="longdash",
    slow=True,
)
