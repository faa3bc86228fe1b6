"""What import-linter's contracts cannot say about the shape of the code."""

import ast
import re
from graphlib import TopologicalSorter

import grimp

from mia_engine.attacks.catalogue import ATTACKS
from tests.conftest import ROOT

ENGINE = ROOT / "mia_engine"


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("mia_engine", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_only_presets_and_lessons_name_attacks():
    # These are also the names of a signal, a part of the result and two models' settings.
    names = set(ATTACKS) - {"loss", "attribute", "colluding", "distance"}
    # The study of overfitting stores its figures under its adversaries' names.
    allowed = re.compile(r"attacks/|pipeline/overfitting|spec/presets|present/lessons/")
    found = [
        (path.name, node.value)
        for path in (*ENGINE.rglob("*.py"), *(ROOT / "pages").glob("*.py"))
        if not allowed.search(path.as_posix())
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert found == []
