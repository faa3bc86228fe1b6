"""Reading a model from its file."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import unpacked
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.files import TO_ONNX, Format, check_model_file
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.live import adapt, with_template
from mia_engine.models.adapters.mlflow import Logged
from mia_engine.models.file.logged import Beside
from mia_engine.models.file.riders import archive_parts, free_text, sample_parts, with_more_parts


def load_model(path: Path, *, trust_code: bool) -> Adapter:
    """Read a model file. Call it in a worker only: a damaged file can crash a native library."""
    found = check_model_file(path, trust_code=trust_code)
    with naming(path.name), guarded("The model could not be loaded"):
        if found.logged:
            return _from_mlflow(path, found.format, found.logged)
        return _load(path, found.format)


def _from_mlflow(path: Path, kind: Format, logged: Logged) -> Adapter:
    weights: set[str] = set()
    with unpacked(path) as folder:
        if kind == "onnx":
            from mia_engine.models.adapters.onnx_graph import whole
            from mia_engine.models.adapters.onnx_model import from_onnx

            content, weights = whole(folder / logged.file)
            adapter = from_onnx(content)
        else:
            adapter = _load(folder / logged.file, kind)
    adapter = with_more_parts(adapter, Beside(path, logged, weights).parts)
    features, columns = adapter.features, logged.columns
    # MLflow puts a table's columns in the order of the signature before it asks the model.
    if columns and not features.names and (kind == "onnx" or features.count == len(columns)):
        return replace(adapter, features=replace(features, names=columns))
    return adapter


def _load(path: Path, kind: Format) -> Adapter:
    if kind == "image":
        from mia_engine.models.adapters.image_classifier import load_image_classifier

        return load_image_classifier(path)
    if kind == "onnx":
        from mia_engine.models.adapters.onnx_model import from_onnx

        return from_onnx(path.read_bytes())
    if kind == "xgboost":
        from mia_engine.models.adapters import booster_file

        return adapt(booster_file.read(path.read_bytes()))
    if kind in ("skops", "pickle"):
        from mia_engine.models.adapters import estimator_file

        return estimator_file.read(path, kind)
    if kind == "lightgbm":
        from mia_engine.models.adapters import lightgbm_model

        model = lightgbm_model.read(content := path.read_bytes())
        adapter = with_template(adapt(model), model)
        rest = free_text("After the model", lightgbm_model.length_after(content))
        return with_more_parts(adapter, lambda _: rest) if rest else adapter
    if kind == "catboost":
        from mia_engine.models.adapters import catboost_model

        trees = catboost_model.read(path.read_bytes())
        return with_template(adapt(trees), trees)
    extras = archive_parts(path)
    return with_more_parts(_torch(path, kind), lambda _: extras)


def _torch(path: Path, kind: Format) -> Adapter:
    import torch

    with path.open("rb") as file:
        if kind == "exported":
            program = torch.export.load(file)
            name = program.graph_signature.user_inputs[0]
            example = next(node for node in program.graph.nodes if node.name == name).meta["val"]
            shape = tuple(side if isinstance(side, int) else None for side in example.shape[1:])
            adapter = adapt(program.module(), shape)
            return with_more_parts(adapter, partial(sample_parts, program.example_inputs))
        if kind == "torchscript":
            return adapt(torch.jit.load(file, map_location="cpu"))
        module = torch.load(file, map_location="cpu", weights_only=False)
    if isinstance(module, Mapping):
        raise InputError(
            "The file holds weights (a state dict) without the network. Load them into it, then "
            f"call audit() from Python, or export it: {TO_ONNX}"
        )
    return adapt(module)
