import pytest

from mia_engine.drafts import from_keys, merged
from mia_engine.intake import read_records
from mia_engine.parallel import Workers
from mia_engine.presets import build_spec
from mia_engine.progress import Progress
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import new_id
from mia_engine.target import Stage


@pytest.fixture
def staged(home):
    """The evidence for one attack, and its settings."""

    def stage(dataset, model, attack, keys):
        draft = {"data": {"dataset": dataset}, "model": {"name": model}, "attacks": [attack]}
        spec = build_spec(merged(draft, from_keys(keys.items())))
        folder = RunFolder(home / "runs" / new_id())
        folder.create(spec)
        evidence = Stage(spec, folder, Workers(1), Progress()).evidence(read_records(spec))
        return evidence, spec.attacks[attack]

    return stage
