"""Training the repaired model, writing its file, and reading that back to be audited."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.home import atomic_write, make_folder, make_private
from mia_engine.core.outputs import Outputs
from mia_engine.core.wording import megabytes
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter
from mia_engine.models.adapters.files import check_model_file
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.live import adapt
from mia_engine.models.adapters.loading import load_model
from mia_engine.models.adapters.refit import as_given, recipe_of
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Recipe, target_job
from mia_engine.models.repair import learners
from mia_engine.models.repair.learners.learner import Learner
from mia_engine.models.repair.lessons import Lessons, repaired_parts
from mia_engine.models.repair.networks.learner import NetworkLearner
from mia_engine.models.repair.procedure import Procedure, methods_for
from mia_engine.models.repair.script import SCRIPT, script_of
from mia_engine.models.repair.settings import DELTA
from mia_engine.models.target import Target
from mia_engine.pipeline.trainers import Trainers
from mia_engine.spec.spec import Spec

SEED = "seed.txt"
_OUTSIDE_EPSILON = (
    "ε is for one row, so a person with several has less. Outside it lie the number of rows, each "
    "column's list of common values, the label's classes or range, and the choice of this repair."
)


@dataclass(frozen=True)
class RepairedModel:
    """The `target` is read from its `file`, and `recipe` repeats the repair for its shadows.

    `before` has the answers of the model that it replaces.
    """

    target: Target
    adapter: Adapter
    recipe: Recipe
    file: Path
    before: Outputs
    missing: str

    @classmethod
    def train(
        cls, trainers: Trainers, original: Adapter | None, records: Records, folder: Path
    ) -> Self:
        """`original` is the user's own model, unless the spec names one of the catalogue."""
        spec, job = trainers.spec, target_job(records, trainers.spec.seed)
        learner = learner_of(spec, original, records)
        file, seed, people = folder / learner.file, _secret_seed(spec, records), records.all_people
        make_folder(folder)
        if isinstance(learner, NetworkLearner):
            model = learner.train(spec.repair, records.inputs, job, people, seed, file)
            recipe, outside = learner.recipe(spec.repair, people), learner.epsilon_note
            script = learner.script(spec.repair, records)
        else:
            procedure = Procedure.of(learner, spec.repair, records.task, len(job.rows))
            model = _trained(procedure, learner, spec, records, seed, file)
            recipe, outside = procedure.recipe(people), _OUTSIDE_EPSILON
            script = script_of(procedure, spec.repair, records, file.name)
        assert model.adapter is not None
        make_private(file)
        texts = {SCRIPT: script, SEED: seed}
        for name, text in texts.items():
            if text is not None:
                with atomic_write(folder / name) as written:
                    written.write(f"{text}\n".encode())
        target = replace(
            Target.of_outputs(model.predict(records.inputs)),
            load=lambda: model,
            view=as_given,
            facts=_facts(spec, model.adapter, file, outside),
        )
        before = _before(trainers, original, records)
        return cls(target, model.adapter, recipe, file, before, learner.missing)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.file.read_bytes()).hexdigest()


def _trained(
    procedure: Procedure,
    learner: Learner,
    spec: Spec,
    records: Records,
    seed: int | None,
    file: Path,
) -> AdaptedModel:
    """The model as it is read back from its `file`."""
    job, learnt = target_job(records, spec.seed), list[Any]()

    def released(model: Any) -> Adapter:
        procedure.module.save(model, file, spec.repair.strip)
        # We have just written it, so it holds no code but the libraries' own.
        adapter = load_model(file, trust_code=True)
        lessons = Lessons(_each_once(*learnt), adapt(model), learner.pool)
        return replace(adapter, parts=partial(repaired_parts, adapter, lessons, spec.repair.method))

    def note(rows: pd.DataFrame, weights: np.ndarray | None) -> None:
        learnt[:] = rows, 1 if weights is None else round(len(rows) / weights.sum())

    return procedure.train(records.inputs, job, records.all_people, seed, released, note)


def learner_of(spec: Spec, original: Adapter | None, records: Records) -> Learner | NetworkLearner:
    if original is None:
        assert spec.recipe is not None
        job = target_job(records, spec.seed)
        return learners.of_catalogue(spec.recipe, spec.model, records.inputs, job)
    kind = spec.target.file and check_model_file(Path(spec.target.file), trust_code=True).format
    kept_as = {"skops": "model.skops", "pickle": "model.joblib"}.get(kind, "")
    return learners.of_own_model(original, records.inputs, records.task, kept_as)


def repairs_that_apply(spec: Spec, original: Adapter | None, records: Records) -> Facts:
    """What an audit notes of a user's model or a network, which the screens cannot load."""
    try:
        with guarded("Its settings could not be read", records.inputs):
            learner = learner_of(spec, original, records)
    except InputError as error:
        return Facts(repairs=[], not_repairable=str(error))
    if isinstance(learner, NetworkLearner):
        lacks = "private" not in learner.methods
        return Facts(repairs=[*learner.methods], not_repairable=learner.missing if lacks else "")
    return Facts(repairs=[*methods_for(learner, records.task)], not_repairable=learner.missing)


def _each_once(rows: pd.DataFrame, copies: int) -> pd.DataFrame:
    return rows.iloc[: len(rows) // copies].reset_index(drop=True)


def _secret_seed(spec: Spec, records: Records) -> int | None:
    """It follows from the members themselves, so nobody who has only the report can know it."""
    if not spec.repair.is_repeatable:
        return None
    members = np.sort(records.inputs.hashes()[records.trained])
    return int(fingerprint("repair", spec.repair.draw, members), 16)


def _before(trainers: Trainers, original: Adapter | None, records: Records) -> Outputs:
    spec = trainers.spec
    if original and not spec.data.resplit:
        return AdaptedModel(original, records.task).predict(records.inputs)
    # After a fresh split, the owner's own model has seen the non-members too.
    recipe = recipe_of(original) if original else spec.recipe
    assert recipe is not None
    trainer = trainers.of(recipe, recipe.settings() if original else spec.model, records)
    label = "Training the model as it was"
    return trainer.train([target_job(records, spec.seed)], len(records.rows), label)[0].recorded()


def _facts(spec: Spec, adapter: Adapter, file: Path, outside: str) -> Facts:
    size = f"{megabytes(file.stat().st_size)} on disk"
    facts = Facts(description=adapter.description, stores_rows=adapter.stores_rows, size=size)
    if spec.repair.method != "private":
        return facts
    return facts | Facts(epsilon=spec.repair.epsilon, delta=DELTA, epsilon_note=outside)
