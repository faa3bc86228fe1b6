import pytest

from tests.results import printed


@pytest.fixture
def outputs_audited(audited, tmp_path):
    """The result of auditing a predictions table."""

    def run(table, attacks=("loss",), keys=None, seed=0):
        table.to_parquet(tmp_path / "outputs.parquet")
        keys = {"data.predictions": str(tmp_path / "outputs.parquet")} | (keys or {})
        return printed(audited(None, None, attacks, keys, seed=seed))

    return run
