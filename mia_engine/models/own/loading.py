"""Reading a model from its file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mia_engine.data.places import quoted
from mia_engine.errors import InputError
from mia_engine.models.own.files import TO_ONNX, Format, file_format
from mia_engine.models.own.guard import guarded
from mia_engine.models.own.live import adapt, with_recipe
from mia_engine.models.own.model import OwnModel
from mia_engine.models.own.trusted import TRUSTED


def load(path: Path, *, trust_code: bool) -> OwnModel:
    kind = file_format(path, trust_code=trust_code)
    try:
        with guarded("The model could not be loaded"):
            return _load(path, kind)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _load(path: Path, kind: Format) -> OwnModel:
    if kind == "onnx":
        from mia_engine.models.own.onnx_model import from_onnx

        return from_onnx(path.read_bytes())
    if kind == "xgboost":
        return adapt(_booster(path))
    if kind == "skops":
        model = _skops(path)
    elif kind == "pickle":
        import joblib

        model = joblib.load(path)
    else:
        return _torch(path, kind)
    return with_recipe(adapt(model), model)


def _skops(path: Path) -> Any:
    import skops.io

    if strangers := sorted(set(skops.io.get_untrusted_types(file=path)) - set(TRUSTED)):
        raise InputError(
            f"The file needs code that is not on the trusted list: {quoted(strangers)}. If you "
            "trust it, save it with joblib and use --trust-code. Or audit its predictions."
        )
    model = skops.io.load(path, trusted=list(TRUSTED))
    # Anything else that can be called would be a function of the file's choosing.
    if not (hasattr(model, "get_params") or hasattr(model, "save_raw")):
        raise InputError(f"The file holds a {type(model).__name__}, and not a fitted estimator.")
    return model


def _booster(path: Path) -> Any:
    import xgboost

    try:
        return xgboost.Booster(model_file=bytearray(path.read_bytes()))
    except (ValueError, UnicodeError):
        # XGBoost's own message quotes the file, which may be a table of records.
        raise InputError(
            "This is not an XGBoost model, or it is damaged. Write one with model.save_model(path)."
        ) from None


def _torch(path: Path, kind: Format) -> OwnModel:
    import torch

    with path.open("rb") as file:
        if kind == "exported":
            program = torch.export.load(file)
            name = program.graph_signature.user_inputs[0]
            example = next(node for node in program.graph.nodes if node.name == name).meta["val"]
            shape = tuple(side if isinstance(side, int) else None for side in example.shape[1:])
            return adapt(program.module(), shape)
        if kind == "torchscript":
            return adapt(torch.jit.load(file, map_location="cpu"))
        module = torch.load(file, map_location="cpu", weights_only=False)
    if isinstance(module, Mapping):
        raise InputError(
            "The file holds weights (a state dict) without the network. Load them into it, then "
            f"call audit() from Python, or export it: {TO_ONNX}"
        )
    return adapt(module)
