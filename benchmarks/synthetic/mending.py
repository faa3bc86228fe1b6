"""What a search among mends ends with on adult, and when removing close rows gives members away."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import Json, fresh_home, print_table
from benchmarks.synthetic.tables import Case, make
from mia_engine import audit_synthetic, defend
from mia_engine.runs.manager import Runs

_TOLERANCES = (0.05, 0.1, 0.15)
_REMOVED = {"none": 0, "the copies": 0.5, "all that are nearest to a member": 1}
_FPR = "0.01"
# With only these, many synthetic rows equal a real one by chance.
_FEW = ("age", "sex", "education", "marital-status", "income")


def strongest(result: Json) -> tuple[float, float]:
    """The highest AUC, and the most members found, by any attack."""
    attacks = result["attacks"].values()
    return max(one["auc"] for one in attacks), max(one["tpr_at_fpr"][_FPR] for one in attacks)


def cell(figures: tuple[float, float]) -> str:
    return "{:.2f} / {:.1%}".format(*figures)


def plain_audit(case: Case, file: str) -> str:
    """An audit of the delivered file that is not told of the mend.

    It asks that the real rows be pooled as the table is, and that is done.
    """
    (_, train, test), table = case.read(), pd.read_csv(file)
    for real in (train, test):
        for name in (name for name, cells in table.items() if "Other" in set(cells)):
            real.loc[real[name].notna() & ~real[name].isin(table[name]), name] = "Other"
    dropped = [name for name in train if name not in table]
    found = audit_synthetic(file, train, test, seed=9, settings={"data.ignore": dropped})
    return cell(strongest(found.to_dict()))


def search_rows(case: Case) -> list[Json]:
    rows = []
    with fresh_home(), TemporaryDirectory() as out:
        files = case.synthetic, case.folder / "train.csv", case.folder / "test.csv"
        audit = audit_synthetic(*files, seed=case.seed, settings={"data.label": "income"})
        before = audit.to_dict()
        for tolerance in _TOLERANCES:
            # The trials are judged again by it, and only the confirmations are new.
            Runs().review(audit.id).change({"tolerance.tpr": tolerance})
            found = defend(audit, Path(out, str(tolerance)))
            chosen = found["chosen"]
            row = {"split": case.seed, "tolerance": f"{tolerance:.0%}"}
            row |= {"first column": before["carriers"]["columns"][0]["column"]}
            row |= {"before": cell(strongest(before)), "mend": "none is within"}
            row |= dict.fromkeys(("its audit", "a plain audit", "likeness", "model's AUC"), "")
            for trial in found["trials"]:
                if chosen and (result := trial["result"])["run"] == chosen["run"]:
                    old, new = result["repair"]["before"], result["repair"]["after"]
                    row |= {
                        "mend": trial["defence"],
                        "its audit": cell(strongest(result)),
                        "a plain audit": plain_audit(case, chosen["file"]),
                        "likeness": f"{old['likeness']:.0%} to {new['likeness']:.0%}",
                        "model's AUC": f"{old['auc']:.3f} to {new['auc']:.3f}",
                    }
            rows.append(row)
    return rows


def close_row(cases: list[Case], *, few: bool = False) -> Json:
    """The means over splits, and how often the test for copies fires."""
    row: Json = {"table": cases[0].generator + f", {len(_FEW)} columns" * few}
    dropped = [name for name in cases[0].read()[0] if few and name not in _FEW]
    for name, share in _REMOVED.items():
        settings = {"mend.close": share, "mend.drop": dropped}
        found = [
            audit_synthetic(*one.read(), seed=one.seed, settings=settings, save=False).to_dict()
            for one in cases
        ]
        copied = sum(one["copies"]["near"]["beyond_chance"] for one in found)
        means = np.mean([strongest(one) for one in found], axis=0)
        row[f"removed: {name}"] = f"{cell(tuple(means))}, copies in {copied} of {len(found)}"
    return row


def mending(python: str, store: Path, splits: int = 3) -> None:
    make(python, cases := [Case(store, "adult", "synthpop", at + 1) for at in range(splits)])
    print_table([row for case in cases for row in search_rows(case)])


def close_rows(python: str, store: Path, splits: int = 3) -> None:
    rows = []
    for generator in ("synthpop", "arf", "bayes-dp"):
        make(python, cases := [Case(store, "adult", generator, at + 1) for at in range(splits)])
        rows += [close_row(cases), close_row(cases, few=True)]
    print_table(rows)
