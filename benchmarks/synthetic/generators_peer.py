"""Others' generators, run by the Python of an environment that has them.

Standard input lists the jobs. Each has a `generator`, a `seed`, the table's public `domain`, and
the files `source` and `target`.
"""

import json
import sys
import tempfile
import warnings
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arfpy.arf import arf
from DataSynthesizer.DataDescriber import DataDescriber
from DataSynthesizer.DataGenerator import DataGenerator
from DataSynthesizer.lib import PrivBayes
from sklearn.metrics import mutual_info_score
from synthpop import Synthpop

Domain = dict[str, dict[str, Any]]

# Not all of them take empty cells, so an empty category has a name while they work.
EMPTY = "(empty)"
PARENTS = 2


def with_categories(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes(object), "category"))


def donor_trees(table: pd.DataFrame, _: Domain, seed: int) -> pd.DataFrame:
    """The columns in order, each drawn from the real values in a tree's leaf of at least 5."""
    kinds = {"i": "int", "f": "float", "O": "category"}
    model = Synthpop(seed=seed)
    model.fit(with_categories(table), {name: kinds[table[name].dtype.kind] for name in table})
    return model.generate(len(table))


def forest(table: pd.DataFrame, _: Domain, seed: int) -> pd.DataFrame:
    """arfpy draws every number from a curve, so whole numbers are rounded again."""
    model = arf(with_categories(table), verbose=False, random_state=seed)
    model.forde()
    whole = table.select_dtypes(int).columns
    return model.forge(len(table)).round(dict.fromkeys(whole, 0)).astype(dict.fromkeys(whole, int))


def mutual_information(child: pd.Series, parents: pd.DataFrame) -> float:
    """DataSynthesizer's own figure, without its slow pass over the rows."""
    first, *others = (parents[name] for name in parents)
    return float(mutual_info_score(child, first.str.cat(others, sep=" ") if others else first))


def network(table: pd.DataFrame, domain: Domain, seed: int, epsilon: float) -> pd.DataFrame:
    """An `epsilon` of 0 adds no noise. With noise, categories and ranges are the public ones."""
    PrivBayes.Pool, PrivBayes.mutual_information = partial(ThreadPool, 1), mutual_information
    kinds = {"i": "Integer", "f": "Float", "O": "String"}
    values = {
        name: [EMPTY if value is None else value for value in one["values"]]
        for name, one in domain.items()
        if "values" in one
    }
    ranges = {name: one["range"] for name, one in domain.items() if "range" in one}
    with tempfile.TemporaryDirectory() as folder:
        rows, categories, description = (str(Path(folder, name)) for name in "abc")
        table.to_csv(rows, index=False)
        Path(categories).write_text(json.dumps(values))
        describer, generator = DataDescriber(), DataGenerator()
        describer.describe_dataset_in_correlated_attribute_mode(
            rows,
            k=PARENTS,
            epsilon=epsilon,
            attribute_to_datatype={name: kinds[table[name].dtype.kind] for name in table},
            attribute_to_is_categorical={name: name in values for name in table},
            attribute_to_is_candidate_key=dict.fromkeys(table, False),
            categorical_attribute_domain_file=categories if epsilon else None,
            numerical_attribute_ranges=ranges if epsilon else None,
            seed=seed,
        )
        describer.save_dataset_description_to_file(description)
        # Another seed, or the rows would be drawn with the numbers that made the noise.
        generator.generate_dataset_in_correlated_attribute_mode(len(table), description, seed + 999)
    return generator.synthetic_dataset.astype(table.dtypes)


GENERATORS: dict[str, Any] = {
    "synthpop": donor_trees,
    "arf": forest,
    "bayes": partial(network, epsilon=0),
    "bayes-dp": partial(network, epsilon=1),
}


def main() -> None:
    warnings.simplefilter("ignore")
    for job in json.load(sys.stdin):
        table = pd.read_csv(job["source"]).fillna(EMPTY)
        np.random.seed(job["seed"])
        made = GENERATORS[job["generator"]](table, job["domain"], job["seed"])
        made.astype(table.dtypes).replace(EMPTY, np.nan).to_csv(job["target"], index=False)


if __name__ == "__main__":
    main()
