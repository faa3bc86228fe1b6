"""What an audit returns in Python."""

from copy import deepcopy
from html import escape
from typing import Any

import pandas as pd

from mia_engine.review.tables import attack_rows, working
from mia_engine.review.verdict import HEADLINES
from mia_engine.runs.folder import RunFolder

_TONES = {"leak": "#dc3d43", "no-evidence": "#12a184", "inconclusive": "#e0950b"}


class Result:
    """A finished audit."""

    def __init__(self, folder: RunFolder) -> None:
        self._result = folder.result()
        self._scores = folder.score_table()
        self._curves = {name: folder.curves(name) for name in working(self._result)}

    def to_dict(self) -> dict[str, Any]:
        """What `mia audit --json` prints."""
        return deepcopy(self._result)

    def scores(self) -> pd.DataFrame:
        """What `mia scores` prints: `row`, `member`, and a column for each attack."""
        return self._scores.copy()

    def __repr__(self) -> str:
        verdict = self._result["verdict"]
        return f"<Result {verdict['level']}: {verdict['summary']}>"

    def _repr_html_(self) -> str:
        """For a notebook: no script, so that it also shows where scripts are stripped."""
        from mia_engine.report.drawing import curves_svg

        result, verdict = self._result, self._result["verdict"]
        warnings = "".join(f"<p>⚠ {escape(one['message'])}</p>" for one in result["warnings"])
        rows = attack_rows(result)
        table = pd.DataFrame(rows).to_html(index=False, border=0) if rows else ""
        return (
            f'<div style="border-left:6px solid {_TONES[verdict["level"]]};padding:0.2em 1em">'
            f"<h3>{HEADLINES[verdict['level']]}</h3><p>{escape(verdict['summary'])}</p>{warnings}"
            f"</div>{table}{curves_svg(self._curves) if rows else ''}"
        )
