import pytest

from mia_engine.present.history import in_version_order


@pytest.mark.parametrize(
    ("audited", "ordered"),
    [
        (["1", "2", ""], ["1", "2", ""]),
        (["1.10", "v1.9", "", "2"], ["v1.9", "1.10", "", "2"]),
        (["2.0", "2.0-rc1", "Version 1"], ["Version 1", "2.0-rc1", "2.0"]),
        (["old", "new", "f3a9c1", "March", "April"], ["old", "new", "f3a9c1", "March", "April"]),
        (["2026-03-01", "2025-12-31"], ["2025-12-31", "2026-03-01"]),
    ],
)
def test_versions_go_by_their_numbers_and_else_by_their_audits(audited, ordered):
    assert [audited[at] for at in in_version_order(audited)] == ordered
