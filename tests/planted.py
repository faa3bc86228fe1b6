"""A table with values that few people hold, and a search for them in all that is written."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from pypdf import PdfReader

# No escaping, change of case or shortening of a name touches these letters.
MARK = "zqx"
SALARY = 73_519.37


def planted_table(people=60, rows=8, seed=0):
    """Each has a `name`. Two share a `diagnosis`, and two rows have a `ward` and a label."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), rows)
    x = rng.normal(size=(people, 2))[who] + rng.normal(0, 0.5, (len(who), 2))
    table = pd.DataFrame(x.round(2), columns=["a", "b"])
    table["y"] = np.where(x[:, 0] + rng.normal(0, 1.5, len(who)) > 0, "yes", "no")
    table["name"] = [f"Zqx <Ö'{one}> and co" for one in who]
    table["ward"] = np.array(["north", "south"])[who % 2]
    table["diagnosis"] = np.where(who < 2, "Zqx fever", np.where(who % 3, "flu", "gout"))
    table.loc[[3 * rows, 4 * rows], ["ward", "y"]] = "Zqx wing", "zqx class"
    return table


def contents(data):
    """These bytes, and all that they unpack to."""
    yield data
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from contents(archive.read(name))
    elif data.startswith(b"PAR1"):
        yield pd.read_parquet(io.BytesIO(data)).to_csv().encode()
    elif data.startswith(b"%PDF"):
        yield "".join(page.extract_text() for page in PdfReader(io.BytesIO(data)).pages).encode()


def has_planted(data):
    # Three letters occur by chance in compressed bytes and in Base64, but not before a space.
    spellings = [f"{MARK} ".encode(code) for code in ("utf-8", "utf-16-le", "utf-32-le")]
    numbers = [str(SALARY).encode(), np.float64(SALARY).tobytes()]
    text = re.compile(b"|".join(map(re.escape, spellings)), re.IGNORECASE)
    return any(text.search(one) or any(n in one for n in numbers) for one in contents(data))


def files_with_planted(*paths):
    files = [one for path in map(Path, paths) for one in (path, *path.rglob("*")) if one.is_file()]
    assert files
    return sorted(one.name for one in files if has_planted(one.read_bytes()))
