"""The script that trains a repaired model again: the code that we ran, with its settings."""

import ast
import inspect
import math
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.records import Records
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.refit import labels_taught
from mia_engine.models.repair.procedure import PORTABLE, Procedure
from mia_engine.models.repair.settings import RepairSettings

SCRIPT = "train.py"
_WIDTH = 100
_TOP = '''"""Trains the repaired model again: {words}.

    python train.py TRAIN.csv {file} [SEED]

With the same rows, library and seed, it gives the answers that were audited. Any other is a new
model, which needs its own audit. Keep the seed secret. For a model of arrays, the label's column is
last. If pandas.read_csv does not give your columns as the model takes them, import this file, and
call train(X, y) and save.
"""'''


def script_of(procedure: Procedure, repair: RepairSettings, records: Records, file: str) -> str:
    module, method = procedure.function.split(".")
    constants = {
        "PLAN": procedure.plan,
        "STRIP": repair.strip,
        **table_constants(procedure.features, records),
        "CLASSES": labels_taught(procedure.labels, procedure.numbered, records.task),
    }
    top = _TOP.format(words=repair.words[0].lower() + repair.words[1:], file=file)
    modules = ("rows", module, procedure.library, "running")
    return as_script(top, constants, modules, {"REPAIR": method})


def as_script(
    top: str, constants: dict[str, Any], modules: Iterable[str], names: dict[str, str]
) -> str:
    """`main` and all that it needs of these files in `portable`. `names` stand for functions."""
    imports = set[str]()
    lines = [f"{name} = {_as_code(value, imports)}" for name, value in constants.items()]
    code = list(_needed(modules, {"main", *names.values()}, imports))
    imported = sorted(imports, key=lambda line: (line.startswith("from"), line))
    chosen = "".join(f"{name} = {function}\n" for name, function in names.items())
    start = "\n\n".join([top, "\n".join(imported), "\n".join(lines)])
    end = f'{chosen}\nif __name__ == "__main__":\n    main(*sys.argv[1:])'
    return "\n\n\n".join([start, *code, end])


def table_constants(features: Features, records: Records) -> dict[str, Any]:
    """What a script needs to read the owner's table."""
    return {
        "COLUMNS": dict(_columns(features, records)),
        "MISSING": features.missing,
        "LABEL": records.label_alias or records.label_name,
        "PERSON": records.person_column or None,
    }


def _columns(features: Features, records: Records) -> Iterator[tuple[Any, tuple[Any, str]]]:
    """Under each of the file's columns, the model's name for it, and its type."""
    frame, selected = records.inputs.frame, features.select(records.inputs)
    given = features.arguments(records.inputs)(slice(1))
    # A row of the file's own names shows which of them each of the model's columns is.
    names = pd.DataFrame([list(frame.columns)], columns=frame.columns, dtype=object)
    sources = features.picked(names).iloc[0]
    for at, (source, (name, kind)) in enumerate(zip(sources, selected.dtypes.items(), strict=True)):
        if not isinstance(given, pd.DataFrame):
            name, kind = at, given.dtype
        yield name if pd.isna(source) else source, (name, str(kind))


def _needed(modules: Iterable[str], roots: set[str], imports: set[str]) -> Iterator[str]:
    """The definitions that the `roots` use, directly or not. Their imports join the others."""
    defined: dict[str, str] = {}
    uses: dict[str, set[str]] = {}
    imported: dict[str, str] = {}
    for name in modules:
        source = inspect.getsource(import_module(f"{PORTABLE}.{name}"))
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import):
                imported |= {one.asname or one.name: ast.unparse(node) for one in node.names}
            elif isinstance(node, ast.ImportFrom) and not str(node.module).startswith(PORTABLE):
                imported |= {
                    one.name: f"from {node.module} import {one.name}" for one in node.names
                }
            elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
                own = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
                start = node.lineno - 1 - lines[node.lineno - 2].startswith("#")
                defined[own] = "\n".join(lines[start : node.end_lineno])
                uses[own] = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
    wanted = set(roots) | {"sys"}
    while more := set().union(*(uses[name] for name in wanted & uses.keys())) - wanted:
        wanted |= more
    imports |= {imported[name] for name in wanted & imported.keys()} | {"import sys"}
    return (code for name, code in defined.items() if name in wanted)


def _as_code(value: Any, imports: set[str], indent: str = "") -> str:
    """Python for a setting, which may be an estimator. A user's text is only ever a literal."""
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str | int | float | slice | None):
        return repr(value)
    inner = indent + "    "
    if isinstance(value, dict):
        items = [f"{_as_code(k, imports)}: {_as_code(v, imports, inner)}" for k, v in value.items()]
        return _wrapped("{", items, "}", indent)
    if isinstance(value, list | tuple | set):
        items = [_as_code(one, imports, inner) for one in value]
        ends = ("(", ",)" if len(items) == 1 else ")") if isinstance(value, tuple) else ("[", "]")
        return _wrapped(ends[0], items, ends[1], indent)
    if isinstance(value, np.dtype):
        return repr(value.name)
    if hasattr(value, "__name__"):
        return _imported(value, imports)
    # A booster takes any text as the name of a setting.
    each = {name: _as_code(one, imports, inner) for name, one in _arguments(value).items()}
    items = [f"{k}={v}" if k.isidentifier() else f"**{{{k!r}: {v}}}" for k, v in each.items()]
    return _wrapped(f"{_imported(type(value), imports)}(", items, ")", indent)


def _arguments(value: Any) -> dict[str, Any]:
    """Those that an object was made with, where they differ from the usual."""
    usual = {name: one.default for name, one in inspect.signature(type(value)).parameters.items()}
    own = value.get_params(deep=False) if hasattr(value, "get_params") else vars(value)
    own = own if hasattr(value, "get_params") else {k: v for k, v in own.items() if k in usual}
    return {name: one for name, one in own.items() if repr(one) != repr(usual.get(name))}


def _imported(thing: Any, imports: set[str]) -> str:
    """Its name, from the shortest module that has it."""
    name, parts = thing.__name__, getattr(thing, "__module__", "numpy").split(".")
    homes = (".".join(parts[: at + 1]) for at in range(len(parts)))
    home = next(one for one in homes if getattr(sys.modules[one], name, None) is thing)
    if home != "builtins":
        imports.add(f"from {home} import {name}")
    return str(name)


def _wrapped(start: str, items: list[str], end: str, indent: str) -> str:
    line = f"{start}{', '.join(items)}{end}"
    if "\n" not in line and len(indent) + len(line) < _WIDTH - 20:
        return line
    each = "".join(f"{indent}    {one},\n" for one in items)
    return f"{start}\n{each}{indent}{end[-1]}"
