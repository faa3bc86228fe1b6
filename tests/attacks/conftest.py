import pytest

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline.intake import read
from mia_engine.pipeline.target import TargetBuilder
from mia_engine.pipeline.trainers import Trainers
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import new_id
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.presets import build_spec


@pytest.fixture
def staged(home):
    """The evidence for one attack, and its settings."""

    def stage(dataset, model, attack, keys):
        draft = {"data": {"dataset": dataset}, "model": {"name": model}, "attacks": [attack]}
        spec = build_spec(merged(draft, from_keys(keys.items())))
        folder = RunFolder(home / "runs" / new_id())
        folder.create(spec)
        trainers = Trainers(spec, folder.open_cache, Workers(1), Progress())
        evidence = TargetBuilder(trainers).evidence(read(spec).records)
        return evidence, spec.attacks[attack]

    return stage
