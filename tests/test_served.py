"""The manual's function for a served model, against a server on this machine."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from mia_engine import audit
from mia_engine.core.task import Task
from mia_engine.data.given import joined
from mia_engine.models.adapters.function import from_function


@pytest.fixture(scope="module")
def owner():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(300, 3)).round(3), columns=[*"abc"])
    labels = np.where(rows.a + rng.normal(size=300) > 0, "yes", "no")
    model = RandomForestClassifier(9, random_state=0).fit(rows[:150], labels[:150])
    return model, (rows[:150], labels[:150]), (rows[150:], labels[150:])


def loss_auc(result):
    return result.to_dict()["attacks"]["loss"]["auc"]


def test_the_manuals_example_asks_in_batches_and_nothing_twice(owner, monkeypatch):
    (model, train, test), batches = owner, []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            rows = pd.DataFrame(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            batches.append(rows)
            answers = zip(model.predict(rows), model.predict_proba(rows).max(axis=1), strict=True)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps([{"label": a, "confidence": b} for a, b in answers]).encode()
            )

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    page = (Path(__file__).parents[1] / "docs/reference/models.md").read_text(encoding="utf-8")
    names = {"audit": audit}
    exec(re.search(r"```python\n(import json\n.*?)```", page, re.DOTALL)[1], names)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            result = names["audit_served"](f"http://127.0.0.1:{server.server_port}", train, test)
        finally:
            server.shutdown()
    sent = pd.concat(batches)
    assert (len(sent), sent.duplicated().sum(), max(map(len, batches))) == (300, 0, 50)
    direct = audit(lambda rows: model.predict_proba(rows), train, test, ["loss"], save=False)
    assert loss_auc(result) == pytest.approx(loss_auc(direct), abs=0.02)


def test_every_form_of_a_label_with_its_confidence_gives_the_same(owner):
    model, train, test = owner

    def apart(rows):
        return model.predict(rows), model.predict_proba(rows).max(axis=1)

    forms = (
        apart,
        lambda rows: list(zip(*apart(rows), strict=True)),
        lambda rows: pd.DataFrame(dict(zip(["label", "score"], apart(rows), strict=True))),
    )
    [auc] = {loss_auc(audit(form, train, test, ["loss"], save=False)) for form in forms}
    assert auc > 0.6


@pytest.mark.parametrize(
    "reply",
    [
        lambda labels, p: [[one, max(row)] for one, row in zip(labels, p, strict=True)],
        lambda _, p: [[int(row[1] > 0.5), max(row)] for row in p],
        lambda _, p: [[int(a), b] if a in (0, 1) else [a, b] for a, b in p],
        lambda _, p: {"predictions": p},
        lambda labels, p: {"label": labels, "probability": [row[1] for row in p]},
        lambda labels, p: {"label": labels, "score": [row[0] for row in p]},
        lambda labels, p: {"label": labels, "probabilities": p},
        lambda _, p: [{"label": "?", "scores": {"yes": b, "no": a}} for a, b in p],
        lambda _, p: [[{"label": "yes", "score": b}, {"label": "no", "score": a}] for a, b in p],
    ],
)
def test_the_replies_that_servers_give_are_read_as_the_models_probabilities(owner, reply):
    model, (rows, _), _ = owner
    adapter = from_function(
        lambda some: reply(model.predict(some).tolist(), model.predict_proba(some).tolist())
    )
    inputs, *_ = joined(*owner[1:])
    ours = adapter.predict(inputs.take(slice(len(rows))), Task.of_classes(["no", "yes"]))
    assert np.exp(ours.array) == pytest.approx(model.predict_proba(rows), abs=1e-5)


def test_an_output_for_each_class_settles_that_numbered_labels_are_classes(owner):
    sides = [(rows, np.digitize(rows.a, [-0.5, 0.5])) for rows, _ in owner[1:]]
    model = RandomForestClassifier(5, random_state=0).fit(*sides[0])
    result = audit(lambda rows: model.predict_proba(rows), *sides, ["loss"], save=False)
    assert "task-guessed" not in [one["code"] for one in result.to_dict()["warnings"]]
