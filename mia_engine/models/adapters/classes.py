"""Which class of the data each of a model's outputs stands for.

A class's name is as `data/labels.py` spells it. A `head` is a Hugging Face model's `id2label`.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.labels import AS_DIGITS, canonical, sorted_classes
from mia_engine.data.readers.limits import LIMITS
from mia_engine.data.readers.places import quoted

_TWINS = AS_DIGITS | {digit: word for word, digit in AS_DIGITS.items()}
_UNNAMED = re.compile(r"label_\d+", re.IGNORECASE)
# CoLA numbers its classes against the alphabet, and so do the checkpoints tuned on it.
_COLA_ORDER = ["unacceptable", "acceptable"]
_MOST_SHOWN = 5


def named(classes: Iterable[object]) -> tuple[str, ...]:
    names = tuple(map(canonical, classes))
    if len(set(names)) < len(names):
        raise InputError(
            "Some of the model's classes differ only in letter case, spacing or the spelling of "
            "a number, such as 0420 and 420, so labels cannot be matched to them. Audit its "
            "predictions, with the classes numbered from 0."
        )
    return names


def column_names(own: Sequence[str] | None, width: int, names: Sequence[str]) -> Sequence[str]:
    """The class of each of `width` columns, from the model's `own` names if it has any.

    `names` are the data's classes, in the order of outputs that have no names.
    """
    if width > LIMITS["classes"]:
        raise InputError(f"The model is over the limit of {LIMITS['classes']:,} classes.")
    indices = [str(index) for index in range(width)]
    if own is not None:
        if len(own) != width:
            raise InputError(f"The model has {len(own)} classes, but gives {width} outputs.")
        if list(own) == indices and len(names) == width and _are_a_run(names):
            return names  # Such as 1, 2 and 3, which XGBoost can only be taught as 0, 1 and 2.
        twins = [_TWINS.get(name, "") for name in own]
        return twins if all(twins) and set(names) <= set(twins) else own
    if len(names) == width:
        return names
    if set(names) <= set(indices):
        return indices
    raise InputError(
        f"The model gives {width} outputs and does not name them, but the data has "
        f"{len(names)} classes. Label each record with the number of its output, from 0 to "
        f"{width - 1}."
    )


def with_model_classes(own: Sequence[str] | None, width: int, task: Task) -> Task:
    names = task.order
    columns = column_names(own, width, names)
    if not set(columns) & set(names):
        raise InputError(
            f"The model's classes are {quoted(columns)}, and no label in the data is one of them. "
            "Check the label column, and spell the labels as they were in training."
        )
    if set(columns) <= set(names):
        return task
    return Task.of_classes(sorted_classes([*names, *columns]))


def positions(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    index = {name: at for at, name in enumerate(names)}
    if strangers := [name for name in columns if name not in index]:
        raise InputError(
            f"The model has classes that the data lacks: {quoted(strangers)}. Spell the labels "
            "as they were in training, and include records of every class."
        )
    return [index[name] for name in columns]


def head_of(config: Any) -> tuple[str, ...]:
    """The label of each output, for a head that chooses one class."""
    if getattr(config, "problem_type", None) == "multi_label_classification":
        raise InputError(
            "The model gives a record several labels at once. Audit its predictions instead, with "
            "each record's loss."
        )
    if len(config.id2label) < 2:
        raise InputError("The model has a single output. Audit its predictions instead.")
    return tuple(str(label) for _, label in sorted(config.id2label.items()))


def head_classes(head: Sequence[str], names: Sequence[str], *, from_file: bool) -> tuple[str, ...]:
    """The class of each output, spelt as in the data where the data has it.

    Whole numbers stand for outputs. A file's may be the labels themselves, which then come first.
    """
    own = distinct_labels(head)
    numbers = [str(at) for at in range(len(head))]
    if set(names) <= set(numbers) and not (from_file and set(names) <= set(own)):
        return tuple(numbers)
    if is_unnamed(head) and not set(names) <= set(own):
        return tuple(column_names(None, len(head), names))
    places = {label: at for at, label in enumerate(own)}
    for name in (name for name in names if name not in places):
        fitting = [at for at, label in enumerate(head) if _plain(name) in _spellings(label)]
        if len(fitting) != 1 or own[fitting[0]] in names:
            raise InputError(
                f"The classes do not match the model's labels ({quoted(head, 8)}): "
                f"{quoted([name])} does not match exactly one. Name each class as id2label does in "
                "its config.json, or by its number there."
            )
        own[fitting[0]] = name
    return tuple(own)


def label_columns(
    checkpoint: str, head: Sequence[str], names: Sequence[str], order: Sequence[str] = ()
) -> list[int]:
    """For each class, its output in the head of a checkpoint of text, which has no other.

    A head that has only numbers takes the classes in their `order`, if that is not as in `names`.
    """
    if len(head) != len(names):
        raise InputError(
            f"The labels of the head of '{checkpoint}' ({quoted(head, 8)}) do not match the data's "
            f"classes ({quoted(names, 8)}). Choose a model that was tuned for them."
        )
    own = distinct_labels(head)
    if set(own) != set(names) and _are_numbered(names):
        own = sorted(names, key=lambda name: int(name.removeprefix("label_")))
    elif set(own) != set(names) and _are_numbered(own):
        own = _COLA_ORDER if set(names) == set(_COLA_ORDER) else list(order or names)
    return positions(names, head_classes(own, names, from_file=True))


def head_columns(
    checkpoint: str, config: Any, names: Sequence[str], order: Sequence[str] = ()
) -> list[int]:
    """The same, from the configuration of a whole model."""
    architectures = config.architectures or ["ForSequenceClassification"]
    if not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise InputError(
            f"'{checkpoint}' has no trained classification head (it is a {architectures[0]}), so "
            "it cannot be audited as it is. Choose a tuning, or a fine-tuned checkpoint."
        )
    head = [one for _, one in sorted(config.id2label.items())]
    return label_columns(checkpoint, head, names, order)


def distinct_labels(head: Sequence[str]) -> list[str]:
    """A label that occurs twice, as ImageNet's "crane" does, is followed by its number."""
    own = [canonical(label) for label in head]
    return [f"{one} ({at})" if own.count(one) > 1 else one for at, one in enumerate(own)]


def is_unnamed(head: Sequence[str]) -> bool:
    return all(_UNNAMED.fullmatch(label.strip()) for label in head)


def order_facts(labels: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """What was assumed, where a head has only numbers for these classes, which are words."""
    if _are_numbered(names) or not labels or not is_unnamed(labels):
        return {}
    pairs = [f"{label} as {quoted([name])}" for label, name in zip(labels, names, strict=False)]
    more = " and so on" if len(pairs) > _MOST_SHOWN else ""
    return {"class_guess": ", ".join(pairs[:_MOST_SHOWN]) + more}


def _are_a_run(names: Sequence[str]) -> bool:
    """Whether they are a run of whole numbers, or −1 and 1."""
    if not all(name.removeprefix("-").isdecimal() for name in names):
        return False
    numbers = set(map(int, names))
    return max(numbers) - min(numbers) < len(numbers) or numbers == {-1, 1}


def _are_numbered(names: Sequence[str]) -> bool:
    return all(name.isdecimal() or _UNNAMED.fullmatch(name) for name in names)


def _spellings(label: str) -> set[str]:
    """ImageNet's labels list synonyms, as in "tabby, tabby cat"."""
    return {_plain(part) for part in (label, *label.split(","))}


def _plain(name: str) -> str:
    return canonical(re.sub(r"[_-]", " ", name))
