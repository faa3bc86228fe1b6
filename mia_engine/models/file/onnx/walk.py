"""Every part of an ONNX model."""

from mia_engine.models.adapters.onnx_graph import Graph
from mia_engine.models.file.onnx.layers import layer_parts
from mia_engine.models.file.onnx.linear import linear_parts
from mia_engine.models.file.onnx.lookups import category_parts, vocabulary_parts
from mia_engine.models.file.onnx.numbers import statistic_parts, stored_row_parts
from mia_engine.models.file.onnx.rest import remaining_parts
from mia_engine.models.file.onnx.trees import tree_parts
from mia_engine.models.file.onnx.wiring import Run, Wiring
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import UnreadError

# Each reads what those before it have left.
_READERS = (
    (category_parts, "Encoder"),
    (vocabulary_parts, "Vocabulary"),
    (stored_row_parts, "Stored rows"),
    (tree_parts, "Trees"),
    (linear_parts, "Linear model"),
    (layer_parts, "Network"),
    (statistic_parts, "Columns' statistics"),
    (remaining_parts, "Other weights"),
)


def onnx_parts(graph: Graph, run: Run) -> list[FilePart]:
    """The graph's parts, whose `feed` takes the run's inputs."""
    wiring, parts = Wiring(graph, run), list[FilePart]()
    for read, name in _READERS:
        try:
            quietly("It could not be taken apart", parts.extend, read(wiring))
        except UnreadError as error:
            parts.append(FilePart(name, "Not known.", unread=str(error)))
    return parts
