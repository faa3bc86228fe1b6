"""A file that has even a few members' whole rows is not within any tolerance, once published."""

import pytest

from tests.review.test_release import TREES, audited, released


@pytest.mark.parametrize(
    ("release", "standing", "times_said"),
    [("published", "undecided", 1), ("unstated", "within", 1), ("served", "within", 0)],
)
def test_an_input_example_of_members(release, standing, times_said):
    example = TREES | {"name": "Input example", "members_named": 5, "members_copied": 5}
    found = released(audited(parts=(TREES, example)), release)
    said = [one for one in found.findings if "5 of the members, in Input example" in one.sentence]
    assert (found.standing, len(said)) == (standing, times_said)
    assert ("Input example" in found.tolerance.summary) == (release == "published")
