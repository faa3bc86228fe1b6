"""A finished run as one `.mia` file, without its raw data, to be read on another machine."""

from mia_engine.runs.archive.exporting import export_run
from mia_engine.runs.archive.importing import import_run

__all__ = ["export_run", "import_run"]
