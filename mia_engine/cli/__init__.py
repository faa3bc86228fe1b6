"""The `mia` command. What it can do is listed in `commands.py`."""

import os
import sys

from mia_engine.core.errors import InputError, explain


def main() -> None:
    # For the files that libraries write. This process is ours, unlike a user's Python.
    os.umask(0o077)
    try:
        if sys.argv[1:2] == ["audit"] and "--help" not in sys.argv:
            _start_worker()
        from mia_engine.cli.commands import app

        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except (OSError, MemoryError) as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(1)


def _start_worker() -> None:
    """Let the worker load its libraries while this process loads its own, and reads the files."""
    from mia_engine.core.home import home
    from mia_engine.runs.process import supervise
    from mia_engine.runs.store import Store

    supervise(Store(home()), early=True)
