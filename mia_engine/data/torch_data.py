"""Reading a torch Dataset or DataLoader: each record once, in order, as its model is given it."""

import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import seeded_globally
from mia_engine.data.pictures import check_memory
from mia_engine.data.readers.places import quoted

# The keys of a dictionary, in the order in which they are looked for.
_LABELS = ("labels", "label", "targets", "target", "y")
_INPUTS = ("pixel_values", "image", "img", "text", "sentence", "features", "inputs", "input", "x")
_MOST_RECORDS = 1_000_000
# This many records are read twice, to notice a random augmentation.
_COMPARED = 128

Record = tuple[Any, Any]


def is_torch_data(given: Any) -> bool:
    data = sys.modules.get("torch.utils.data")
    return data is not None and isinstance(given, data.Dataset | data.DataLoader)


def read_torch_data(given: Any, name: str) -> tuple[list[Any], list[Any]]:
    """The inputs and the labels. The loader's shuffling and its dropped last batch are undone."""
    data = sys.modules["torch.utils.data"]
    loader = given if isinstance(given, data.DataLoader) else None
    dataset = given if loader is None else loader.dataset
    streams = isinstance(dataset, data.IterableDataset)

    def read(seed: int, most: int | None) -> list[Record]:
        with seeded_globally(seed):
            places = () if streams else _places(dataset, loader, name)
            items = iter(dataset) if streams else (dataset[at] for at in places[:most])
            records = _records(items, loader, name)
            return _gathered(records, 0 if streams else len(places[:most]), name)

    records = read(0, None)
    # A stream may shuffle itself, so all of it is compared. One that is used up gives nothing.
    again = read(1, _COMPARED)
    if not records:
        raise InputError(f"{name} has no records.")
    if not set(map(_digest, again)) <= set(map(_digest, records[: len(again)])):
        raise InputError(
            f"{name} gives other values each time that it is read, as with a random augmentation. "
            "Members would then be asked about differently from non-members, which can hide a "
            "leak. Give both the transform that you evaluate with."
        )
    return [one for one, _ in records], [label for _, label in records]


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16.
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return np.asarray(tensor.float() if narrow else tensor)
    return np.asarray(values)


def _places(dataset: Any, loader: Any, name: str) -> Sequence[int]:
    """The records that a loader draws from. Its sampler may be what splits one dataset in two."""
    data = sys.modules["torch.utils.data"]
    if loader is None:
        if not hasattr(dataset, "__len__"):
            raise InputError(f"{name} does not say how many records it has. Give it a __len__.")
        return range(len(dataset))
    batches = loader.batch_sampler
    plain = batches is None or type(batches) is data.BatchSampler
    sampler = (loader if batches is None else batches).sampler if plain else None
    if isinstance(sampler, data.RandomSampler | data.SequentialSampler):
        return range(len(sampler.data_source))
    if isinstance(sampler, data.DistributedSampler):
        return range(len(dataset))
    if isinstance(sampler, data.WeightedRandomSampler):
        return np.flatnonzero(as_array(sampler.weights)).tolist()

    def drawn(seed: int) -> set[int]:
        with seeded_globally(seed):
            places = sampler if plain else (at for batch in batches for at in batch)
            return {int(at) for at in islice(places or (), _MOST_RECORDS)}

    if (places := drawn(0)) != drawn(1):
        raise InputError(
            f"The sampler of {name} draws other records each time, so which they are is not "
            "known. Give the Dataset, or a Subset of it."
        )
    return sorted(places)


def _records(items: Iterator[Any], loader: Any, name: str) -> Iterator[Record]:
    """A loader's own `collate_fn` is applied, since it may be what prepares the inputs."""
    data = sys.modules["torch.utils.data"]
    if loader is None or loader.collate_fn in (data.default_collate, data.default_convert):
        yield from (_parts(item, name) for item in items)
    elif loader.batch_sampler is None:
        yield from (_parts(loader.collate_fn(item), name) for item in items)
    else:
        while batch := list(islice(items, loader.batch_size or 32)):
            inputs, labels = _parts(loader.collate_fn(batch), name)
            if not len(inputs) == len(labels) == len(batch):
                raise InputError(f"The batches of {name} need one input and one label a record.")
            yield from zip(inputs, labels, strict=True)


def _parts(item: Any, name: str) -> Record:
    """The input and the label, of one record or of a batch."""
    if isinstance(item, Mapping):
        label = next((key for key in _LABELS if key in item), None)
        others = [key for key in item if key != label]
        known = [key for key in _INPUTS if key in item] or others
        if "input_ids" in known:
            raise InputError(
                f"{name} holds tokens. Give (texts, labels) instead, and as the model a "
                'transformers.pipeline("text-classification", model=model, tokenizer=tokenizer).'
            )
        if label is None or not known or (len(known) > 1 and known[0] not in _INPUTS):
            raise InputError(
                f"{name} gives the keys {quoted(map(str, item))}. Call the input one of "
                f"{', '.join(_INPUTS)}; and the label one of {', '.join(_LABELS)}."
            )
        item = item[known[0]], item[label]
    if not isinstance(item, tuple | list) or len(item) != 2 or isinstance(item[0], Mapping):
        raise InputError(f"{name} must give (input, label) pairs, or dictionaries with both.")
    return item[0], item[1]


def _gathered(records: Iterable[Record], expected: int, name: str) -> list[Record]:
    """Copies of the records. Too many are refused at the first, where their number is known."""
    gathered: list[Record] = []
    size = 0
    for one, label in records:
        if isinstance(one, Image.Image):
            one = one.copy()
            size += one.width * one.height * len(one.getbands())
        else:
            one = as_array(one).copy()
            size += one.nbytes
        if not gathered and not isinstance(one, Image.Image):
            check_memory(size * expected)
        check_memory(size)
        gathered.append((one, _label(as_array(label))))
        if max(len(gathered), expected) > _MOST_RECORDS:
            raise InputError(f"{name} is over the limit of {_MOST_RECORDS:,} records.")
    return gathered


def _label(label: np.ndarray) -> np.ndarray:
    one_hot = label.ndim == 1 and len(label) > 1 and np.count_nonzero(label) == 1 == label.max()
    return np.asarray(label.argmax()) if one_hot else label.copy()


def _digest(record: Record) -> bytes:
    return hashlib.sha256(record[0].tobytes() + record[1].tobytes()).digest()
