"""An ONNX model, run by ONNX Runtime on the processor."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.data.labels import canonical
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.adapter import Adapter, Unknown
from mia_engine.models.adapters.answers import SLACK, Answer, are_probabilities
from mia_engine.models.adapters.features import (
    CHUNK_ROWS,
    CHUNK_VALUES,
    Features,
    as_numbers,
    image_shape,
    in_chunks,
    shaped,
)
from mia_engine.models.adapters.onnx_encoders import looked_up, speller
from mia_engine.models.adapters.onnx_graph import Graph
from mia_engine.models.adapters.onnx_text import reading_texts
from mia_engine.models.adapters.origins import by_column, users_columns
from mia_engine.models.file.onnx.walk import onnx_parts

_FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_TEXT = "tensor(string)"


def from_onnx(content: bytes) -> Adapter:
    content, notes = reading_texts(content)
    graph = Graph(content)
    runner = _Runner(_session(content), graph)
    regression = False if runner.classes else (graph.regresses() or None)
    return Adapter(
        "ONNX model",
        runner,
        runner.declared,
        regression,
        runner.classes,
        graph.stores_rows(),
        skips_missing=graph.skips_missing() and runner.takes_fractions,
        notes=notes,
        shape=graph.tree_shape(),
        unknown=runner.unknown,
        parts=list,
        parts_on_inputs=lambda chosen: onnx_parts(graph, partial(runner.run_part, chosen)),
    )


def _session(content: bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # Its log can quote a record.
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class _Runner:
    def __init__(self, session: Any, graph: Graph) -> None:
        self._session = session
        self._inputs = session.get_inputs()
        self._lookups = graph.lookups()
        self._encoders = graph.up_to([one.value for one in self._lookups])
        self._spellers = {port.name: speller(self._lookups, port.name) for port in self._inputs}
        self._votes = graph.votes()
        self.classes = graph.classes()
        if not self._inputs or not all(port.shape for port in self._inputs):
            raise InputError("The model does not declare the shape of its input.")
        self._batch = _side(self._inputs[0].shape[0]) or 0
        self.takes_fractions = all(port.type in _FLOATS for port in self._inputs)
        outputs = session.get_outputs()
        scores = [port.name for port in outputs if port.type in _FLOATS or "map(" in port.type]
        self._labels = [port.name for port in outputs if port.name not in scores][:1]
        if len(scores) > 1:
            scores = [name for name in scores if "logit" in name.lower()] or [
                name for name in scores if "prob" in name.lower()
            ]
            if len(scores) != 1:
                raise InputError(
                    f"The model has several outputs ({quoted(port.name for port in outputs)}). "
                    "Export it with one, or name the one to audit 'logits' or 'probabilities'."
                )
        self._scores = scores
        ports = tuple(port.name for port in self._inputs)
        unused = tuple(sorted(map(ports.index, graph.unused_inputs() & set(ports))))
        self.declared = Features(ports, unused=unused) if len(ports) > 1 else Features()

    def __call__(self, chosen: Features, inputs: Inputs) -> Answer:
        table = chosen.masked(self.taken(chosen, inputs).select(inputs))

        def run(output: str) -> np.ndarray:
            return in_chunks(
                table.shape, lambda rows: self._run(output, table.iloc[rows], inputs), self._batch
            )

        if not self._scores:
            return Answer(run(self._labels[0]), "labels", columns=self.classes)
        scores = run(self._scores[0])
        if not (self.classes and self._labels):
            return Answer(scores, columns=self.classes)
        if are_probabilities(scores):
            # In float32, a class with no votes is left with a crumb.
            scores = np.where(scores < SLACK / 10, 0, scores) if self._votes else scores
            return Answer(scores, "probabilities", self._votes, self.classes)
        return self._margins(scores, run(self._labels[0]), self.classes)

    def taken(self, chosen: Features, inputs: Inputs) -> Features:
        """What the graph takes of these records, by any names that MLflow gave its columns."""
        own = self._features(inputs)
        if chosen.names and own.names is None and own.count == len(chosen.names):
            return replace(own, names=chosen.names)
        return own

    def run_part(
        self, chosen: Features, part: bytes, inputs: Inputs | None
    ) -> Iterator[list[np.ndarray]]:
        """The outputs of a part of the graph, a chunk of records at a time, if it takes any."""
        session = _session(part)
        if inputs is None:
            yield session.run(None, {})
            return
        table = chosen.masked(self.taken(chosen, inputs).select(inputs))
        size = self._batch or max(1, min(CHUNK_ROWS, CHUNK_VALUES // table.shape[1]))
        for start in range(0, len(table), size):
            feed = self._feed(rows := table.iloc[start : start + size], inputs)
            answers = session.run(None, {one.name: feed[one.name] for one in session.get_inputs()})
            yield [one.reshape(self._batch or len(rows), -1)[: len(rows)] for one in answers]

    def unknown(self, chosen: Features, inputs: Inputs) -> dict[str, Unknown]:
        if not self._lookups:
            return {}
        own = self.taken(chosen, inputs)
        table, names = chosen.masked(own.select(inputs)), users_columns(own, inputs)
        values: dict[str, list[np.ndarray]] = {one.value: [] for one in self._lookups}
        for answers in self.run_part(chosen, self._encoders, inputs):
            for found, answer in zip(values.values(), answers, strict=True):
                found.extend(answer)
        fed = {}
        for at, (port, cells) in enumerate(self._feed(table, inputs).items()):
            columns = cells.reshape(len(cells), -1)[: len(table)].T
            fed[port] = dict(zip(names[at:], columns, strict=False))
        return by_column(
            found
            for one in self._lookups
            for found in looked_up(
                one,
                values[one.value],
                {
                    name: cells
                    for port in fed
                    if port in one.inputs
                    for name, cells in fed[port].items()
                },
            )
        )

    def _margins(self, scores: np.ndarray, labels: np.ndarray, classes: tuple[str, ...]) -> Answer:
        """Converters differ in the sign and layout of margins, so the labels must bear them out."""
        given = np.array([canonical(label) for label in labels.ravel()])
        readings = [scores]
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        if scores.shape[1] == 2 and np.allclose(scores[:, 0], -scores[:, 1]):
            readings = [scores / 2, -scores / 2]
        for logits in readings:
            fits = logits.shape[1] == len(classes)
            if fits and (np.array(classes)[logits.argmax(axis=1)] == given).mean() > 0.9:
                return Answer(logits, "logits", columns=classes)
        return Answer(labels, "labels", columns=classes)

    def _features(self, inputs: Inputs) -> Features:
        first, *others = self._inputs
        sides = [_side(side) for side in first.shape[1:]]
        if others:
            if any(
                _side(side) not in (1, None) for port in self._inputs for side in port.shape[1:]
            ):
                raise InputError(
                    "The model has several inputs of several columns each, so the data's columns "
                    "cannot be matched to them. Export it with one input, or one for each column."
                )
            worded = {at: port for at, port in enumerate(self._inputs) if port.type == _TEXT}
            names = tuple(port.name for port in self._inputs)
            return Features(names, categories={at: self._known(one) for at, one in worded.items()})
        count = 1 if not sides else sides[0] if len(sides) == 1 else None
        if first.type != _TEXT:
            return Features(count=count, dtype=_dtype(first))
        if count == 1 and inputs.text:
            return Features(text=True)
        return Features(
            count=count, categories=dict.fromkeys(range(count or 0), self._known(first))
        )

    def _known(self, port: Any) -> list[str]:
        lookups = [one for one in self._lookups if port.name in one.inputs and not one.words]
        return list({word: 0 for one in lookups for word in one.known if isinstance(word, str)})

    def _feed(self, rows: pd.DataFrame, inputs: Inputs) -> dict[str, np.ndarray]:
        if len(rows) < self._batch:
            rows = rows.iloc[np.arange(self._batch) % len(rows)]
        feed = {}
        for at, port in enumerate(self._inputs):
            columns = rows.iloc[:, [at]] if len(self._inputs) > 1 else rows
            if port.type == _TEXT:
                values = (
                    columns.astype(object).map(self._spellers[port.name]).to_numpy(dtype=object)
                )
            else:
                values = as_numbers(columns, _dtype(port))
            feed[port.name] = shaped(values, tuple(map(_side, port.shape[1:])), image_shape(inputs))
        return feed

    def _run(self, output: str, rows: pd.DataFrame, inputs: Inputs) -> Any:
        count = len(rows)
        (answer,) = self._session.run([output], self._feed(rows, inputs))
        if isinstance(answer, list):  # ZipMap gives a dict for each record.
            order = {canonical(key): key for key in answer[0]}
            answer = [[row[order[name]] for name in self.classes or order] for row in answer]
        return answer[:count] if count < self._batch else answer


def _side(side: object) -> int | None:
    return side if isinstance(side, int) and side > 0 else None


def _dtype(port: Any) -> str:
    return _FLOATS.get(port.type, port.type.removeprefix("tensor(").removesuffix(")"))
