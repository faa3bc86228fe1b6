"""Made-up patients, and generators of the kind that users write."""

import numpy as np
import pandas as pd

WARDS = ["Cardiology", "Day surgery", "Maternity", "Oncology"]


def patients(rows, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 90, rows)
    table = pd.DataFrame(
        {
            "age": age,
            "sex": rng.choice(["Female", "Male"], rows),
            "ward": rng.choice(WARDS, rows, p=[0.4, 0.3, 0.2, 0.1]),
            "admitted": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "cost": rng.lognormal(7 + age / 90, 0.7).round(2),
            "readmitted": np.where(age + rng.normal(0, 20, rows) > 65, "yes", "no"),
        }
    )
    table.loc[rng.random(rows) < 0.05, "ward"] = None
    table.loc[rng.random(rows) < 0.03, "cost"] = np.nan
    return table


def by_donors(table, seed):
    """Each column is drawn by itself from the real cells, which gives rare values away."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            name: one.iloc[rng.integers(len(table), size=len(table))].array
            for name, one in table.items()
        }
    )


def from_nothing(table, seed):
    """Rows from the same population, which owe nothing to the members."""
    return patients(len(table), seed + 1000)


def written(folder, settings=None, **tables):
    """The keys of a spec that audits these tables, once they are saved as CSV."""
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {f"data.{name}": str(folder / f"{name}.csv") for name in tables} | (settings or {})
