"""Whole audits of networks and language models, with the warnings that only they give."""

import numpy as np
import pandas as pd
import pytest

from mia_engine.core.errors import InputError
from tests.models.language.conftest import REVIEWS, TINY

NO_GRADIENTS = ["loss", "zero-one", "learned", "lira-online", "rmia", "stacked", "shokri"]


@pytest.fixture
def reviews(tmp_path):
    rng = np.random.default_rng(0)
    words = " ".join(REVIEWS).split()
    texts = [" ".join(rng.choice(words, 8)) for _ in range(240)]
    table = pd.DataFrame({"review": texts, "mood": rng.choice(["negative", "positive"], 240)})
    table.loc[:1, "review"] = ["", " ".join(words * 9)]
    for name, part in {"all": table, "train": table[:120], "test": table[120:]}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    return {name: str(tmp_path / f"{name}.csv") for name in ("all", "train", "test")}


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def test_a_tuned_head_faces_the_shadow_attacks(audited, reviews):
    keys = {"data.file": reviews["all"], "data.label": "mood", "shadows.count": 6}
    keys |= {"model.checkpoint": TINY, "model.tuning": "head"}
    result = audited(None, "transformer", NO_GRADIENTS, keys).result().to_json()
    assert [one["status"] for one in result["attacks"].values()] == ["ok"] * len(NO_GRADIENTS)
    assert (result["target"]["empty_texts"], result["target"]["cut_texts"]) == (1, 1)
    assert "odd-texts" in codes(result)


def test_membership_in_a_finished_model_is_the_users_claim(audited, reviews):
    keys = {"data.label": "mood", "model.checkpoint": "distilbert/distilgpt2", "model.length": 16}
    keys |= {"model.prompt": "{sentence} It was"}
    for key, file in (("data.file", "all"), ("data.train", "train")):
        with pytest.raises(InputError, match=r"is the only file.*never saw"):
            audited(None, "prompted-lm", ["loss"], keys | {key: reviews[file]})
    keys |= {"data.train": reviews["train"], "data.test": reviews["test"]}
    result = audited(None, "prompted-lm", ["loss"], keys).result().to_json()
    # This prompt does no better than guessing, so it could show no leak.
    assert {"claimed-membership", "model-at-chance"} <= set(codes(result))
    assert result["verdict"]["level"] == "inconclusive"


def test_a_finished_text_classifier_is_checked_against_its_own_outputs(audited, reviews, tmp_path):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = tmp_path / "model"
    model = AutoModelForSequenceClassification.from_pretrained(TINY).eval()
    tokenizer = AutoTokenizer.from_pretrained(TINY)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    texts = pd.read_csv(reviews["train"])["review"][2:14].tolist()
    with torch.no_grad():
        own = model(**tokenizer(texts, padding=True, return_tensors="pt")).logits.softmax(1)[:, 1]
    pd.DataFrame({"row": range(2, 14), "prob": own}).to_csv(tmp_path / "own.csv", index=False)
    keys = {"data.train": reviews["train"], "data.test": reviews["test"], "data.label": "mood"}
    keys |= {"model.checkpoint": str(folder), "model.tuning": "none"}
    assert audited(None, "transformer", keys=keys).result().facts.checked is False
    keys["target.check"] = str(tmp_path / "own.csv")
    assert audited(None, "transformer", keys=keys).result().facts.check.records == 12
    with pytest.raises(InputError, match="cut at the same length"):
        audited(None, "transformer", keys=keys | {"model.length": 8})


def test_a_cnn_that_memorises_is_caught_by_every_preparation(audited):
    keys = {"data.records": 300, "shadows.count": 8, "model.epochs": 30, "model.dropout": 0}
    attacks = ["loss", "emia", "amia", "e-amia"]
    result = audited("digits", "cnn", attacks, keys).result().to_json()
    assert result["verdict"]["level"] == "leak"
    assert all(result["attacks"][name]["auc"] > 0.55 for name in attacks)
