"""Carrying out the audit in a run's folder, whether it is new or was stopped halfway."""

from typing import Any

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline import audit
from mia_engine.runs.folder import RunFolder


def carry_out(
    folder: RunFolder, workers: Workers, progress: Progress, *, watched: bool
) -> dict[str, Any]:
    """Do what is left to do, and return the columns of the finished run."""
    folder.hold_to_its_models()
    folder.prepare_to_resume()
    audit.run_audit(folder, workers, progress, watched=watched)
    folder.hold_to_its_models()
    return folder.finished()
