"""What kind of file a model is in, decided without loading it."""

import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import opened_zip
from mia_engine.data.readers.limits import LIMITS
from mia_engine.models.adapters.folders import model_folder
from mia_engine.models.adapters.hugging_face import is_image_model
from mia_engine.models.adapters.mlflow import Logged, logged_model

Format = Literal[
    "image",
    "skops",
    "xgboost",
    "lightgbm",
    "catboost",
    "onnx",
    "pickle",
    "torch",
    "torchscript",
    "exported",
]

_SAFE: dict[str, Format] = {
    ".skops": "skops",
    ".json": "xgboost",
    ".ubj": "xgboost",
    ".bst": "xgboost",
    ".xgb": "xgboost",
    ".txt": "lightgbm",
    ".lgb": "lightgbm",
    ".cbm": "catboost",
    ".cb": "catboost",
    ".onnx": "onnx",
}
# Boosting libraries write under any name, so their files are told by how they start.
_STARTS: dict[Format, bytes] = {
    "xgboost": rb'\{(\s*"|L\0{7}.)(learner|version)',
    "lightgbm": rb"tree\r?\n",
    "catboost": rb"CBM1",
}
_NOT_ONE = {
    "xgboost": "This is not an XGBoost model. Write one with model.save_model(path).",
    "lightgbm": "This is not a LightGBM model. Write one with booster.save_model(path).",
    "catboost": "This is not a CatBoost model. Write one with model.save_model(path).",
}
# What else they write, and what to do instead.
_UNREAD = {
    rb"binf|.{4}.{2}\0\0.{2}\0\0.{124,180}\0{7}(gbtree|gblinear|dart)": (
        "This is XGBoost's old binary format, which version 3.1 stopped reading. Convert it with "
        'XGBoost 3.0 or earlier: xgboost.Booster(model_file=path).save_model("model.json").'
    ),
    rb'booster\[0\]|\[\s*\{\s*"nodeid"': (
        "This is a dump of XGBoost's trees, which cannot be loaded. Write the model with "
        "save_model(path), and not dump_model."
    ),
    rb'\{\s*"name":\s*"tree"': (
        "This is a dump of LightGBM's trees, which cannot be loaded. Write the model with "
        "save_model(path), and not dump_model."
    ),
    rb'\{\s*"(ctr_data|features_info)"': (
        'This is a CatBoost model exported as JSON. Write it with save_model("model.cbm").'
    ),
}
_FLAVOURS: dict[str, Format] = {kind: kind for kind in ("xgboost", "lightgbm", "catboost", "onnx")}
_TORCH = (".pt", ".pth", ".pt2", ".ckpt", ".torchscript")
SAFE_SUFFIXES: tuple[str, ...] = tuple(_SAFE)
_USUAL = ".skops, LightGBM's .txt, CatBoost's .cbm, XGBoost's .json, .onnx, or MLflow's .zip"
_TITLES = {
    "image": "Hugging Face image",
    "skops": "skops",
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "onnx": "ONNX",
    "pickle": "Pickle",
}
CODE_SUFFIXES: tuple[str, ...] = (".pkl", ".pickle", ".joblib", ".sav", *_TORCH)

# A pickle in the binary or the text protocol, or one in any of joblib's compressions.
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|\([dl]p\d|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ"
    rb"|\x5d\x00|\x04\x22\x4d\x18"
)
_IN_MLFLOW = 'save or log the model again with serialization_format="skops".'
_TO_SKOPS = 'import joblib, skops.io; skops.io.dump(joblib.load("model.pkl"), "model.skops")'
TO_ONNX = (
    'torch.onnx.export(model.eval(), (example_batch,), "model.onnx", external_data=False, '
    'dynamic_shapes=({0: "rows"},))'
)


@dataclass(frozen=True)
class ModelFile:
    """A model's format, and where it lies if it was `logged` in an MLflow folder or zip."""

    format: Format
    logged: Logged | None = None

    @property
    def title(self) -> str:
        title = _TITLES.get(self.format, "PyTorch")
        return f"{title}, in MLflow's format" if self.logged else title

    @property
    def may_hold_settings(self) -> bool:
        """Whether files of this format say how their model was trained."""
        return self.format in ("skops", "pickle", "lightgbm", "catboost")


def check_model_file(path: Path, *, trust_code: bool) -> ModelFile:
    """Refuse a file that is missing, too large, of no known kind, or able to run code."""
    with naming(path.name):
        if path.is_dir() or (path.is_file() and path.suffix.lower() == ".zip"):
            return _inspect_folder(path, trust_code)
        return ModelFile(_inspect(path, trust_code))


def _inspect_folder(path: Path, trust_code: bool) -> ModelFile:
    if is_image_model(path):
        return ModelFile("image")
    found = model_folder(path)
    if found is None:
        raise InputError("This holds no model: it has no MLmodel and no config.json.")
    if found.kind != "mlflow":
        raise InputError("A Hugging Face model of text goes in --model-file or model.checkpoint.")
    logged = logged_model(path, found.root)
    suffix = logged.file.suffix.lower()
    if logged.flavour in _FLAVOURS and suffix not in (".skops", *CODE_SUFFIXES):
        return ModelFile(_FLAVOURS[logged.flavour], logged)
    if suffix == ".skops":
        return ModelFile("skops", logged)
    if not trust_code:
        conversion = TO_ONNX if suffix in _TORCH else _IN_MLFLOW
        raise _runs_code(conversion, "Its model is a pickle, which")
    if suffix in _TORCH:
        return ModelFile("exported" if suffix == ".pt2" else "torch", logged)
    return ModelFile("pickle", logged)


def _inspect(path: Path, trust_code: bool) -> Format:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError("There is no such file.")
    if suffix in CODE_SUFFIXES and not trust_code:
        raise _runs_code(TO_ONNX if suffix in _TORCH else _TO_SKOPS)
    if not (size := path.stat().st_size):
        raise InputError("The file is empty.")
    _check_size(size, "bytes")
    with path.open("rb") as file:
        start = file.read(256)
    if boosted := _boosted(start):
        return boosted
    if suffix not in SAFE_SUFFIXES + CODE_SUFFIXES:
        raise InputError(f"This is not a known kind of model file. Use {_USUAL}.")
    packed = packed_names(path) if start.startswith(b"PK") else set()
    code: Format | None = None
    if "archive_format" in packed or suffix == ".pt2":
        code = "exported"
    elif "constants.pkl" in packed:
        code = "torchscript"
    elif "data.pkl" in packed or suffix in _TORCH:
        code = "torch"
    elif _PICKLE.match(start) or suffix in CODE_SUFFIXES:
        code = "pickle"
    if code and not trust_code:
        what = f"Despite its {suffix} name this holds a pickle, which"
        raise _runs_code(_TO_SKOPS if code == "pickle" else TO_ONNX, what)
    if code:
        return code
    if suffix == ".skops" and "schema.json" not in packed:
        raise InputError("This is not a skops file. Write one with skops.io.dump(model, path).")
    if refusal := _NOT_ONE.get(_SAFE[suffix]):
        raise InputError(refusal)
    return _SAFE[suffix]


def _boosted(start: bytes) -> Format | None:
    begins = partial(re.match, string=start.removeprefix(BOM_UTF8).lstrip(), flags=re.DOTALL)
    if refusal := next((why for sign, why in _UNREAD.items() if begins(sign)), None):
        raise InputError(refusal)
    return next((kind for kind, sign in _STARTS.items() if begins(sign)), None)


def packed_names(path: Path) -> set[str]:
    """The names in a model file that is itself a zip, which is refused if it unpacks too large."""
    with opened_zip(path, "The file is damaged. Save it again.") as archive:
        entries = archive.infolist()
    # zipfile never unpacks more than an entry declares.
    _check_size(sum(entry.file_size for entry in entries), "bytes once unpacked")
    return {entry.filename.rpartition("/")[2] for entry in entries}


def _check_size(size: int, unit: str) -> None:
    if size > LIMITS[unit]:
        raise InputError(
            f"The model is over the limit of {LIMITS[unit]:,} {unit}. Audit its predictions, or "
            "call audit() from Python."
        )


def _runs_code(conversion: str, what: str = "Such a file") -> InputError:
    return InputError(
        f"{what} can run any code when it is loaded. If you trust it, use the command line with "
        f"--trust-code. Or convert it where it was made: {conversion}"
    )
