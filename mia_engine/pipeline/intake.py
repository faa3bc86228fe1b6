"""Reading the records and the model that a spec names, and checking them against what it asks."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError, naming
from mia_engine.data.download import Report
from mia_engine.data.encoded import Shape
from mia_engine.data.groupings import asked_columns
from mia_engine.data.labelled import ReadOptions
from mia_engine.data.people import without_the_column
from mia_engine.data.pictures import Pictures
from mia_engine.data.readers import parsed
from mia_engine.data.records import Records
from mia_engine.data.settings import FILE_KEYS
from mia_engine.data.task import TaskChoice
from mia_engine.models.adapters.adapter import TRIAL_ROWS, Adapter
from mia_engine.models.adapters.filled_gaps import refuse_filled_gaps
from mia_engine.models.adapters.forms import with_missing_value, with_working_form
from mia_engine.models.adapters.missed_offset import refuse_missed_offset
from mia_engine.models.adapters.numbering import with_class_order
from mia_engine.models.adapters.offsets import Offset, offset_in, without_offset
from mia_engine.models.adapters.reading import as_its_owner_read, used_columns
from mia_engine.models.adapters.scales import open_to, with_scale
from mia_engine.models.capability import Capability
from mia_engine.pipeline.proof import check_file, with_proof
from mia_engine.pipeline.synthetic.own_generator import OwnGenerator
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import ONLY_FOR_SOME, Checkpoint


@dataclass(frozen=True)
class Intake:
    """The records of an audit, and the user's finished model or generator if they brought one."""

    records: Records
    adapter: Adapter | None = None
    generator: OwnGenerator | None = None


def read(spec: Spec, report: Report = lambda *_: None) -> Intake:
    """Call this in a worker only, since it loads the model's file."""
    adapter = spec.subject.load_model()
    files = [Path(name) for key in FILE_KEYS if (name := getattr(spec.data, key))]
    with parsed.keeping(parsed.taken_over(files)):
        return checked(spec, _records(spec, adapter, report), adapter)


def inspect(spec: Spec) -> tuple[Shape, int]:
    """Read the user's own files, so that what is wrong with them shows before a run is queued."""
    spec.subject.check_model()
    records = checked(spec, _records(spec, None), None).records
    if spec.target.check and not spec.data.resplit:
        check_file(Path(spec.target.check), records, spec.data)
    return records.shape, records.audited


def read_options(spec: Spec, adapter: Adapter | None) -> ReadOptions:
    """How to read the records. A model that can do only one kind of task settles the task."""
    task: TaskChoice = spec.data.label_task
    recipe = spec.recipe
    if task == "auto" and adapter and adapter.score and adapter.score.custom:
        task = "by-type"
    elif task == "auto" and adapter and adapter.regression is not None:
        task = "regression" if adapter.regression else "classification"
    elif task == "auto" and adapter and spec.target.offset and not adapter.score:
        task = "regression"
    elif task == "auto" and recipe and recipe.classifies != recipe.regresses:
        task = "regression" if recipe.regresses else "classification"
    # A pipeline of transformers reads text, and has a head.
    reads_text = bool(adapter and adapter.head and adapter.features.text)
    return ReadOptions(
        pool=spec.uses(Capability.POOL),
        text=bool(recipe and recipe.needs_text) or reads_text,
        as_trained=adapter is not None or isinstance(spec.subject, Checkpoint),
        task=task,
        sentences=(spec.data.text, spec.data.text_pair),
        columns=used_columns(adapter) if adapter else (),
        classes=(adapter.classes or adapter.numbers) if adapter else None,
    )


def checked(spec: Spec, records: Records, adapter: Adapter | None) -> Intake:
    """Check the records against the spec, and settle how the user's model is asked about them."""
    if spec.recipe and spec.recipe.needs_images and not records.image:
        raise InputError(f"{spec.recipe.name} needs images, such as a folder of them.")
    asked_columns(records, spec.data, spec.groups.columns)
    if spec.data.synthesises:
        return Intake(records)
    if spec.may_guess and not records.can_be_learnt and all(map(spec.on_shadows, spec.attacks)):
        raise InputError(f"{', '.join(spec.attacks)} cannot run. {Capability.SHADOWS.value}")
    for name, settings in spec.attacks.items():
        if not spec.obstacle(name):
            ATTACKS[name].check(settings, records)
    if adapter is None or spec.subject.trained_here:
        return Intake(records)
    if spec.target.all_rounds:
        adapter = _with_all_rounds(adapter)
    if spec.data.resplit and adapter.training is None:
        raise InputError(ONLY_FOR_SOME["data.resplit"])
    if changes := spec.defence.retrained_with:
        own = adapter.training
        if not (own and own.changed and set(changes) <= set(own.settings)):
            raise InputError(
                f"defence.retrain: this model has no setting {min(changes)} to change."
            )
        adapter = replace(adapter, training=own.changed(changes))
    inputs = records.inputs
    if isinstance(inputs, Pictures) and inputs.from_file and not adapter.takes_pictures:
        records = replace(records, inputs=inputs.as_arrays())
    features = replace(adapter.features, batch=spec.target.batch_size)
    offset = offset_in(records.inputs, spec.target.offset) if spec.target.offset else None
    if offset:
        features = without_offset(features, records.inputs, offset)
    adapter = open_to(replace(adapter, features=features), records.task)
    settled = partial(_settled, offset=offset, task_is_open=spec.data.label_task == "auto")
    judge = adapter
    if records.readings and (offset or (adapter.score and adapter.score.custom)):
        # The cells' readings are judged by the model's fit, which must be on the labels' scale.
        with suppress(InputError):
            scaled, known = settled(adapter, records)
            judge = replace(adapter, ask=scaled.ask, regression=scaled.regression)
            records = replace(records, task=known.task, all_labels=known.all_labels)
    with _naming_the_model(spec):
        judge, records = as_its_owner_read(judge, records)
        adapter = open_to(replace(adapter, notes=judge.notes), records.task)
        adapter, records = settled(adapter, records)
    if records.task_guessed and records.task.classifies:
        # An output for each class leaves no doubt that they are classes.
        trial = adapter.answer(records.inputs.take(slice(TRIAL_ROWS)), records.task)
        records = replace(records, task_guessed=trial.values[0].size == 1)
    adapter = with_missing_value(adapter, records, spec.target.missing_value)
    if spec.target.check and not spec.data.resplit:
        adapter = with_proof(
            adapter, records, Path(spec.target.check), spec.target.check_within, spec.data
        )
    elif not spec.data.resplit:
        with _naming_the_model(spec):
            refuse_filled_gaps(adapter, records)
            if not offset:
                refuse_missed_offset(adapter, records)
    return Intake(records, adapter)


def _naming_the_model(spec: Spec) -> AbstractContextManager[None]:
    return naming(Path(spec.target.file).name) if spec.target.file else nullcontext()


def _settled(
    adapter: Adapter, records: Records, *, offset: Offset | None, task_is_open: bool
) -> tuple[Adapter, Records]:
    """Both, with the form of the model's input, its classes and the scale of its answers."""
    records = _as_the_model_takes(adapter, records)
    adapter = with_working_form(adapter, records)
    if (task := adapter.full_task(records.inputs, records.task)) != records.task:
        # The model knows classes that these records happen to lack.
        places = np.array([task.classes.index(name) for name in records.task.classes])
        records = replace(records, task=task, all_labels=places[records.all_labels])
    records = with_class_order(adapter, records)
    return with_scale(adapter, records, offset, task_is_open=task_is_open)


def _with_all_rounds(adapter: Adapter) -> Adapter:
    if adapter.with_all_rounds is None:
        raise InputError(
            "target.all_rounds is for an XGBoost booster, or its file, that holds rounds past its "
            "best. Leave it out."
        )
    whole = adapter.with_all_rounds()
    return replace(
        whole,
        features=adapter.features,
        training=adapter.training,
        model=adapter.model,
        parts_on_inputs=adapter.parts_on_inputs,
    )


def _as_the_model_takes(adapter: Adapter, records: Records) -> Records:
    """The records with the person's column if the model accepts that, and otherwise without it."""
    if (fewer := without_the_column(records)) is None:
        return records
    try:
        trial = records.inputs.take(slice(TRIAL_ROWS))
        with_working_form(adapter, records).answer(trial, records.task)
    except InputError:
        return fewer
    return records


def _records(spec: Spec, adapter: Adapter | None, report: Report = lambda *_: None) -> Records:
    return spec.subject.load_records(spec.split_seed, read_options(spec, adapter), report)
