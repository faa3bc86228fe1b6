"""Reading XGBoost's JSON or UBJSON, without losing what a later version added to it."""

import json
import re
import struct
import zipfile
from codecs import BOM_UTF8
from pathlib import Path

import xgboost

from mia_engine.core.errors import InputError
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.booster import check_objective

_DAMAGED = "This is not an XGBoost model, or it is damaged. Write one with model.save_model(path)."
# XGBoost's UBJSON gives each length in eight bytes. A text has an S before that, and a key has not.
_LENGTH = rb"L\0{7}[\x01-\x40]"
_KEYS = {
    "json": re.compile(rb'"(\w+)"\s*:'),
    "ubj": re.compile(rb"(?<![S#])L\0{7}([\x01-\x40])(?=([a-z]\w*))"),
}
_VERSION = re.compile(
    rb'"version"\s*:\s*\[\s*(\d+),\s*(\d+),\s*(\d+)|version\[#L\0{7}\x03i(.)i(.)i(.)', re.DOTALL
)
_OBJECTIVE = re.compile(rb'name(?:"\s*:\s*"|S%b)([a-z]+:[a-z_]+)' % _LENGTH)
_PICKLED = re.compile(rb"\x05Model(\{L.*?version\[#L\0{7}\x03i.i.i.\})", re.DOTALL)
_WEIGHTS = re.compile(rb"weight_drop\[(\$d)?#L(.{8})", re.DOTALL)


def read(content: bytes) -> xgboost.Booster:
    content = content.removeprefix(BOM_UTF8).lstrip()
    form = "ubj" if content.startswith(b"{L") else "json"
    if form == "json":
        content = b'{"' + content.partition(b'"')[2]  # It tells the two apart by the second byte.
    booster = _loaded(content)
    lost = _lost(content, form, booster)
    if lost == ["weight_drop"]:
        return _with_dropout(booster, _weights(content, form))
    if lost:
        raise _too_new(content, f"would leave out its {quoted(lost)}")
    return booster


def check_boosters_in(path: Path) -> None:
    """Refuse a skops file or an uncompressed pickle with a booster that was not read in full."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            parts = [archive.read(name) for name in archive.namelist() if name.endswith(".bin")]
    else:
        parts = [path.read_bytes()]
    for content in (found for part in parts for found in _PICKLED.findall(part)):
        if _is_newer(content) and (lost := _lost(content, "ubj", _loaded(content))):
            raise _too_new(content, f"would leave out its {quoted(lost)}")


def _loaded(content: bytes) -> xgboost.Booster:
    try:
        return xgboost.Booster(model_file=bytearray(content))
    except (ValueError, UnicodeError):
        # XGBoost's own message quotes the file, which may be a table of records.
        if _is_newer(content):
            raise _too_new(content, "cannot read it") from None
        if _version(content) and (objective := _OBJECTIVE.findall(content)):
            check_objective(objective[-1].decode())
        raise InputError(_DAMAGED) from None


def _lost(content: bytes, form: str, booster: xgboost.Booster) -> list[str]:
    """The fields of a later version's file that are gone when the booster is saved again."""
    if not _is_newer(content):
        return []
    return sorted(_keys(content, form) - _keys(bytes(booster.save_raw(form)), form))


def _is_newer(content: bytes) -> bool:
    return _version(content) > tuple(map(int, re.findall(r"\d+", xgboost.__version__)[:3]))


def _version(content: bytes) -> tuple[int, ...]:
    if not (found := _VERSION.findall(content)):
        return ()
    digits, packed = found[-1][:3], found[-1][3:]
    return tuple(map(int, digits)) if digits[0] else tuple(map(ord, packed))


def _keys(content: bytes, form: str) -> set[str]:
    found = set(_KEYS[form].findall(content))
    if form == "ubj":
        found = {letters[: ord(size)] for size, letters in found if len(letters) >= ord(size)}
    return {key.decode() for key in found}


def _weights(content: bytes, form: str) -> list[float]:
    if form == "json":
        return json.loads(content)["learner"]["gradient_booster"]["model"]["weight_drop"]
    if not (found := _WEIGHTS.search(content)):
        raise InputError(_DAMAGED)
    count, each = int.from_bytes(found[2]), struct.Struct(">f" if found[1] else ">xf")
    return [one for (one,) in each.iter_unpack(content[found.end() :][: count * each.size])]


def _with_dropout(booster: xgboost.Booster, weights: list[float]) -> xgboost.Booster:
    """XGBoost 3.4 keeps DART's weights among the trees, where earlier ones do not look."""
    held = json.loads(booster.save_raw("json"))
    trees = held["learner"]["gradient_booster"]
    if len(weights) != len(trees["model"]["trees"]):
        raise InputError(_DAMAGED)
    held["learner"]["gradient_booster"] = {"name": "dart", "gbtree": trees, "weight_drop": weights}
    return xgboost.Booster(model_file=bytearray(json.dumps(held), "ascii"))


def _too_new(content: bytes, fault: str) -> InputError:
    theirs = ".".join(map(str, _version(content)))
    return InputError(
        f"It was saved by XGBoost {theirs}, and the one here, {xgboost.__version__}, {fault}. "
        f"Install XGBoost {theirs} here, or audit the model's predictions."
    )
