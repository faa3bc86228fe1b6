"""What kind of file a model is in, decided without loading it."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from mia_engine.data.limits import LIMITS
from mia_engine.errors import InputError

Format = Literal["skops", "xgboost", "onnx", "pickle", "torch", "torchscript", "exported"]

_SAFE: dict[str, Format] = {
    ".skops": "skops",
    ".json": "xgboost",
    ".ubj": "xgboost",
    ".onnx": "onnx",
}
_TORCH = (".pt", ".pth", ".pt2", ".ckpt", ".torchscript")
SAFE_SUFFIXES: tuple[str, ...] = tuple(_SAFE)
CODE_SUFFIXES: tuple[str, ...] = (".pkl", ".pickle", ".joblib", ".sav", *_TORCH)

# A pickle in the binary or the text protocol, or one in any of joblib's compressions.
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|\([dl]p\d|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ"
    rb"|\x5d\x00|\x04\x22\x4d\x18"
)
_TO_SKOPS = 'import joblib, skops.io; skops.io.dump(joblib.load("model.pkl"), "model.skops")'
TO_ONNX = (
    'torch.onnx.export(model.eval(), (example_batch,), "model.onnx", external_data=False, '
    'dynamic_shapes=({0: "rows"},))'
)


def check_model_file(path: Path, *, trust_code: bool) -> None:
    """Refuse a file that is missing, too large, of no known kind, or able to run code."""
    file_format(path, trust_code=trust_code)


def file_format(path: Path, *, trust_code: bool) -> Format:
    try:
        found = _inspect(path, trust_code)
    except OSError as error:
        raise InputError(f"{path.name}: The file cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(f"{path.name}: The file is damaged. Save it again.") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    return found


def _inspect(path: Path, trust_code: bool) -> Format:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError("This is a folder." if path.is_dir() else "There is no such file.")
    if suffix not in SAFE_SUFFIXES + CODE_SUFFIXES:
        raise InputError(f"This is not a known kind of model file. Use {', '.join(SAFE_SUFFIXES)}.")
    if suffix in CODE_SUFFIXES and not trust_code:
        raise _runs_code(TO_ONNX if suffix in _TORCH else _TO_SKOPS)
    if not (size := path.stat().st_size):
        raise InputError("The file is empty.")
    _check_size(size, "bytes")
    with path.open("rb") as file:
        start = file.read(256)
    packed = _packed_names(path) if start.startswith(b"PK") else set()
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
        raise _runs_code(_TO_SKOPS if code == "pickle" else TO_ONNX, disguise=suffix)
    if code:
        return code
    if suffix == ".skops" and "schema.json" not in packed:
        raise InputError("This is not a skops file. Write one with skops.io.dump(model, path).")
    if _SAFE[suffix] == "xgboost" and not start.lstrip().startswith(b"{"):
        raise InputError("This is not an XGBoost model. Write one with model.save_model(path).")
    return _SAFE[suffix]


def _packed_names(path: Path) -> set[str]:
    with zipfile.ZipFile(path) as archive:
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


def _runs_code(conversion: str, disguise: str = "") -> InputError:
    what = f"Despite its {disguise} name this holds a pickle, which" if disguise else "Such a file"
    return InputError(
        f"{what} can run any code when it is loaded. If you trust it, use the command line with "
        f"--trust-code. Or convert it where it was made: {conversion}"
    )
