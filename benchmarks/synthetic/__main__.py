"""python -m benchmarks.synthetic PYTHON FOLDER [PART [TRIALS]]

PYTHON belongs to an environment that has this folder's requirements.txt:

    python3.11 -m venv rivals && rivals/bin/pip install -r benchmarks/synthetic/requirements.txt

FOLDER keeps the tables and Anonymeter's findings, so that they are made once.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.synthetic.mending import close_rows, mending
from benchmarks.synthetic.scale import scale
from benchmarks.synthetic.strength import strength
from benchmarks.synthetic.verdicts import false_alarms, planted

PARTS: dict[str, Callable[..., None]] = {
    "strength": strength,
    "false-alarms": false_alarms,
    "planted": planted,
    "scale": scale,
    "mending": mending,
    "close-rows": close_rows,
}


def main() -> None:
    if len(sys.argv) < 3 or not set(sys.argv[3:4]) <= set(PARTS):
        sys.exit(f"{__doc__}\nThe parts are {', '.join(PARTS)}.")
    python, folder = sys.argv[1:3]
    for name in sys.argv[3:4] or PARTS:
        PARTS[name](python, Path(folder), *map(int, sys.argv[4:5]))


if __name__ == "__main__":
    main()
