"""Rough guesses at how long each step of an audit takes."""

from mia_engine.attacks.attack import Need, Size
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.data.catalogue import DATASETS
from mia_engine.models.recipe import Shape
from mia_engine.spec import Spec

LONG_SECONDS = 30 * 60


def step_seconds(
    spec: Spec, shape: Shape, audited: int, workers: int, model_seconds: float | None = None
) -> dict[str, float]:
    """`model_seconds` replaces the guess at one model's training, once the target has shown it."""
    if model_seconds is None:
        model_seconds = (
            spec.recipe.seconds(spec.model, shape)
            if spec.recipe
            else 0.3 * (not spec.data.predictions)
        )
    members = audited // 2 if spec.data.subjects else shape.rows
    size = Size(audited, members, shape.classes, spec.shadows.count, model_seconds, workers)
    steps = {"target": 0.5 + model_seconds}
    if spec.data.own_split:
        steps["baselines"] = 1 + 1e-4 * min(audited, 20_000) * shape.columns**0.5 + 2e-5 * audited
    if spec.uses(Need.SHADOWS):
        steps["shadows"] = 1.1 * size.shadows * model_seconds / workers
    for name, settings in spec.attacks.items():
        if not spec.obstacle(name):
            steps[name] = ATTACKS[name].seconds(settings, size)
    if spec.study.indicators:
        steps["indicators"] = 1 + 0.2 * len(spec.attacks) * size.shadows * model_seconds / workers
    if spec.study.transfer_models:
        steps["transfer"] = spec.study.transfer_models * (1 + 1.5 * model_seconds / workers)
    if spec.study.sweep and spec.recipe:
        fits = spec.study.splits + min(300, audited) * spec.study.leave_one_out
        steps["overfitting"] = (
            1.5
            * fits
            * sum(spec.recipe.seconds(one, shape) for one in spec.swept_models())
            / workers
        )
    steps["groups"] = 0.2 + 5e-6 * audited
    return steps


def total_seconds(spec: Spec, workers: int, known: tuple[Shape, int] | None = None) -> float:
    """With nothing cached. `known` is the shape and the number of records of a user's own file."""
    if known is None:
        dataset = DATASETS[spec.data.dataset]
        records = spec.data.records or dataset.default_records or dataset.size
        image = dataset.image.shape if dataset.image else None
        shape = Shape(records // 2, dataset.columns, max(1, dataset.classes), image)
        known = shape, spec.data.subjects or records
    return sum(step_seconds(spec, *known, workers).values())
