"""Rough guesses at how long each step of an audit takes."""

from pathlib import Path

from mia_engine.attacks.attack import Size
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.encoded import Shape
from mia_engine.data.settings import FILE_KEYS
from mia_engine.models.capability import Capability
from mia_engine.models.repair.settings import TWINS, repair_seconds
from mia_engine.shadows.settings import MOST_GUESSED_FROM
from mia_engine.spec.spec import Spec

LONG_SECONDS = 30 * 60
# A table that has not been read is taken to be like this.
_BYTES_A_ROW, _COLUMNS = 60, 20


def attack_step(name: str) -> str:
    """The key of an attack's step, which no study's can equal."""
    return f"attack {name}"


def step_seconds(
    spec: Spec, shape: Shape, audited: int, workers: int, model_seconds: float | None = None
) -> dict[str, float]:
    """`model_seconds` replaces the guess at one model's training, once the target has shown it."""
    if spec.data.synthesises:
        model_seconds = 0.02 + 4e-6 * shape.rows * shape.columns
    elif model_seconds is None:
        asking = 0.3 * spec.subject.can_be_asked
        model_seconds = spec.recipe.seconds(spec.model, shape) if spec.recipe else asking
        if spec.repair.is_set:
            model_seconds = repair_seconds(shape)
    members = audited // 2 if spec.data.subjects else shape.rows
    size = Size(audited, members, shape.classes, spec.shadows.count, model_seconds, workers)
    steps = {"target": 0.5 + model_seconds}
    if spec.data.own_split:
        steps["baselines"] = 1 + 1e-4 * min(audited, 20_000) * shape.columns**0.5 + 2e-5 * audited
    guesses = spec.may_guess and spec.uses(Capability.SHADOWS)
    if guesses or spec.uses(Capability.GUESS):
        cells = min(audited, MOST_GUESSED_FROM) * shape.columns**0.5
        one = min(3.0, 0.05 + 1.5e-5 * cells)
        steps["guess"] = 2 + 20 * one / workers
    if guesses:
        steps["shadows"] = 2 * size.shadows * one / workers
    elif spec.uses(Capability.SHADOWS):
        steps["shadows"] = 1.1 * size.shadows * model_seconds / workers
    for name, settings in spec.attacks.items():
        if not spec.obstacle(name):
            steps[attack_step(name)] = ATTACKS[name].seconds(settings, size)
    if spec.study.indicators:
        steps["indicators"] = 1 + 0.2 * len(spec.attacks) * size.shadows * model_seconds / workers
    if spec.study.transfer_models:
        steps["transfer"] = spec.study.transfer_models * (1 + 1.5 * model_seconds / workers)
    if spec.study.sweep and spec.recipe:
        fits = spec.study.splits + min(300, audited) * spec.study.leave_one_out
        each_value = sum(spec.recipe.seconds(one, shape) for one in spec.swept_models())
        steps["overfitting"] = 1.5 * fits * each_value / workers
    if spec.repair.is_set:
        steps["repair"] = 1 + TWINS * model_seconds / workers
    if spec.data.synthesises:
        steps |= dict.fromkeys(("copies", "fidelity", "risks"), 0.3 + 1e-4 * audited)
        if spec.mend.records == "all":
            steps["carriers"] = 0.3 + 7e-4 * audited
    if spec.mend.is_set:
        steps["repair"] = 0.3 + 1e-4 * audited
    steps["groups"] = 0.2 + 5e-6 * audited
    return steps


def rough_seconds(spec: Spec) -> float:
    """For the queue: on two cores, and with the user's own files judged by their size alone."""
    return sum(rough_steps(spec).values())


def rough_steps(spec: Spec) -> dict[str, float]:
    """The parts of `rough_seconds`."""
    if spec.dataset:
        return step_seconds(spec, *catalogue_size(spec), 2)
    given = [Path(name) for key in FILE_KEYS if (name := getattr(spec.data, key))]
    files = [one for path in given for one in (path, *path.rglob("*")) if one.is_file()]
    records = spec.data.records or 2 + sum(one.stat().st_size for one in files) // _BYTES_A_ROW
    return step_seconds(spec, Shape(records // 2, _COLUMNS, 2), records, 2)


def total_seconds(spec: Spec, workers: int, known: tuple[Shape, int] | None = None) -> float:
    """With nothing cached. `known` is the shape and the number of records of a user's own file."""
    return sum(step_seconds(spec, *(known or catalogue_size(spec)), workers).values())


def catalogue_size(spec: Spec) -> tuple[Shape, int]:
    """The shape of a catalogue dataset's members, and about how many records are audited."""
    dataset = DATASETS[spec.data.dataset]
    records = spec.data.records or dataset.default_records or dataset.size
    image = dataset.image.shape if dataset.image else None
    shape = Shape(records // 2, dataset.columns, max(1, dataset.classes), image, dataset.tokens)
    return shape, spec.data.subjects or records
