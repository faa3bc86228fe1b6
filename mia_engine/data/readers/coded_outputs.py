"""Reading a file of outputs whose label may have both codes and value labels."""

from pathlib import Path

import pandas as pd

from mia_engine.data.labels import fold
from mia_engine.data.readers.predictions import check_classes
from mia_engine.data.readers.roles import find_roles
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.tables import read_file
from mia_engine.data.settings import DataSettings


def read_outputs_table(path: Path, data: DataSettings) -> pd.DataFrame:
    """Stata, SPSS and SAS predict codes, unless the outputs are named after the value labels."""
    file = read_file(path, check_classes, data.encoding)
    table = file.table
    if not file.codes:
        return table
    roles = find_roles(table, data.chosen_roles)
    label, prediction = roles.column("label"), roles.column("prediction")
    if label not in file.codes:
        return table
    words = {fold(one) for one in file.written[label].dropna().unique()}
    outputs = roles.class_outputs()
    names = [*data.chosen_roles.values(), *(outputs[1].values() if outputs else ())]
    named = any(f"_{fold(name)}".endswith(f"_{word}") for name in names for word in words)
    if named or (prediction and prediction not in file.codes and is_text(table[prediction])):
        return table
    return table.assign(
        **{one: file.codes[one] for one in (label, prediction) if one in file.codes}
    )
