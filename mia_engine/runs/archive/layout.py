"""What an archive holds. Export and import both go by these names, and by no others."""

from typing import Any

from mia_engine.attacks.likelihood import PREPARATIONS
from mia_engine.review.tables import working

FORMAT = 1
MANIFEST, RESULT, SPEC, RECORDS = "archive.json", "result.json", "spec.toml", "records.npz"
# Not `perturbation`: a gradient at a record says much about the record itself.
SHADOW_ARRAYS = ("target_phi", "shadow_phi", "shadow_member")


def attack_files(result: dict[str, Any]) -> list[str]:
    return [
        f"attacks/{name}/{file}"
        for name in working(result)
        for file in (
            "scores.npz",
            "curves.npz",
            *(["arrays.npz"] if name in PREPARATIONS else []),
            *(["details.json"] if name == "ensemble" else []),
        )
    ]
