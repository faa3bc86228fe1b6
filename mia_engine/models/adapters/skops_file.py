"""Reading a skops file, with only the types of a fixed list."""

import io
import json
import shutil
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import scipy.stats
import skops.io

from mia_engine.core.errors import InputError
from mia_engine.core.unsupported import unsupported
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.adapters.trusted import DISTRIBUTIONS, TRUSTED

_SCHEMA = "schema.json"
_FROZEN = ("rv_frozen", "rv_continuous_frozen", "rv_discrete_frozen")


class Distribution:
    """Stands in for one of SciPy's distributions, from which a random search draws its settings.

    SciPy's own are never loaded: they run source text that is stored with them.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["dist"] not in DISTRIBUTIONS:
            raise InputError(f"The distribution {quoted([state['dist']])} is not a trusted one.")
        self.dist, self.args, self.kwds = state["dist"], state["args"], state["kwds"]

    def rvs(self, random_state: Any = None) -> Any:
        family = getattr(scipy.stats, self.dist)
        return family.rvs(*self.args, **self.kwds, random_state=random_state)


def read_skops(path: Path, advice: str = "") -> Any:
    """With `advice` it is another scikit-learn's, whose types no other format would make fit."""
    content = _without_distributions(path)
    trusted = [*TRUSTED, f"{__name__}.{Distribution.__name__}"]
    named = set(skops.io.get_untrusted_types(data=content))
    libraries = {name.partition(".")[0] for name in named}
    if libraries & {"sksurv", "lifelines"}:
        raise unsupported("survival", "it comes from a library of such models")
    if strangers := sorted(named - set(trusted)):
        if advice and any(name.startswith("sklearn.") for name in strangers):
            raise InputError(
                f"It holds types that are not read here: {quoted(strangers)}. {advice}"
            )
        raise InputError(
            f"The file needs code that is not on the trusted list: {quoted(strangers)}. If you "
            "trust it, save it with joblib and use --trust-code. Or audit its predictions."
        )
    if "imblearn" in libraries and not find_spec("imblearn"):
        raise InputError(
            "The model needs imbalanced-learn, which is not installed here. Install it with: "
            f"{sys.executable} -m pip install imbalanced-learn"
        )
    model = skops.io.loads(content, trusted=trusted)
    # Anything else that can be called would be a function of the file's choosing.
    if not (hasattr(model, "get_params") or hasattr(model, "save_raw") or library_of(model)):
        raise InputError(f"The file holds a {type(model).__name__}, and not a fitted estimator.")
    return model


def stray_entries(path: Path) -> list[str]:
    """The entries of a skops file that its model does not use."""
    with zipfile.ZipFile(path) as archive:
        schema, entries = archive.read(_SCHEMA), archive.infolist()
    used = {_SCHEMA}

    def note(node: dict[str, Any]) -> None:
        if isinstance(name := node.get("file"), str):
            used.add(name)

    json.loads(schema, object_hook=note)
    return [one.filename for one in entries if one.file_size and one.filename not in used]


def _without_distributions(path: Path) -> bytes:
    """The file, with a `Distribution` in the place of each of SciPy's."""
    with zipfile.ZipFile(path) as archive:
        schema = archive.read(_SCHEMA)
        if b"scipy.stats" not in schema:
            return path.read_bytes()
        changed = io.BytesIO()
        with zipfile.ZipFile(changed, "w") as copy:
            copy.writestr(_SCHEMA, json.dumps(json.loads(schema, object_hook=_stand_in)))
            for name in set(archive.namelist()) - {_SCHEMA}:
                with archive.open(name) as source, copy.open(name, "w", force_zip64=True) as file:
                    shutil.copyfileobj(source, file)
    return changed.getvalue()


def _stand_in(node: dict[str, Any]) -> dict[str, Any]:
    if node.get("__class__") not in _FROZEN or node.get("__loader__") != "ObjectNode":
        return node
    state = node["content"]["content"]
    state["dist"] = {
        "__class__": "str",
        "__module__": "builtins",
        "__loader__": "JsonNode",
        "content": json.dumps(state["dist"]["__class__"].removesuffix("_gen")),
        "is_json": True,
    }
    return node | {"__module__": __name__, "__class__": Distribution.__name__}
