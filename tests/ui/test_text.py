import io

import pandas as pd
import pytest

from mia_engine.data import roles
from mia_engine.errors import InputError
from mia_engine.figures import style
from mia_engine.ui.text import csv, plain


def test_markdown_and_html_stay_text():
    assert plain("![a](b) $x$ :red[y]") == r"\!\[a\]\(b\) \$x\$ \:red\[y\]"
    assert style.text("<a href=x>%{y}") == "&lt;a href=x&gt;%&#123;y}"


def test_no_cell_of_a_csv_is_a_formula_and_numbers_stay_numbers():
    table = pd.DataFrame({"=name": ["=1+1", " @x", "-2+3", "plain"], "score": [-1.5, 0, 1, 2]})
    read = pd.read_csv(io.BytesIO(csv(table)))
    assert read["'=name"].tolist() == ["'=1+1", "' @x", "'-2+3", "plain"]
    assert read["score"].tolist() == [-1.5, 0, 1, 2]


def test_usual_names_are_proposed_for_their_roles():
    table = pd.DataFrame(columns=["Split", "y_true", "p_cat", "p_dog", "age", "label"])
    assert roles.contract_names(roles.propose_for_predictions(table)) == {
        "Split": "member",
        "y_true": "y_true",
        "p_cat": "prob_cat",
        "p_dog": "prob_dog",
        "age": "age",
        "label": "label",
    }


def test_a_corrected_role_overrides_a_columns_name():
    chosen = {"loss": (roles.GROUP, ""), "error": (roles.LOSS, ""), "note": (roles.IGNORED, "")}
    assert roles.contract_names(chosen) == {"loss": "their loss", "error": "loss"}
    with pytest.raises(InputError, match="same role: a, b"):
        roles.contract_names({"a": (roles.LABEL, ""), "b": (roles.LABEL, "")})
