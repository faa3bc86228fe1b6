"""A model that its owner tuned, with their own libraries, and has us audit as it is."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pypdf import PdfReader

from mia_engine.data.canaries import Canaries
from mia_engine.present import recitation
from mia_engine.runs.manager import Runs
from tests.conftest import ROOT
from tests.generative.conftest import TEMPLATE, TINY, tickets, tuned, write_lines

SCRIPT = '<script>alert(1)</script> {{7*7}} #image("x") **so**'


@pytest.fixture(scope="module")
def theirs(owner, tmp_path_factory):
    """A model that knows 20 texts by heart."""
    folder, texts = tmp_path_factory.mktemp("theirs"), tickets(40)
    texts[0] = f"late parcel from the harbour today, it says so here {SCRIPT}"
    model, tokenizer = owner()
    tuned(model, tokenizer, texts[:20], 30, 1e-3).save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    files = [
        write_lines(folder / f"{name}.jsonl", [{"text": one} for one in part])
        for name, part in (("train", texts[:20]), ("test", texts[20:]))
    ]
    flags = ["--train", files[0], "--test", files[1], "--model-file", folder / "model"]
    flags += ["--set", f"model.shadow_checkpoint={TINY}", "--set", "data.drawn=random"]
    return SimpleNamespace(model=model, tokenizer=tokenizer, texts=texts, flags=flags)


def test_what_it_recites_is_what_generate_gives_and_is_masked(
    theirs, mia, cli, tmp_path, monkeypatch
):
    result = mia("audit", *theirs.flags, "--json")
    assert result["verdict"]["recited"] and "can be recited" in result["verdict"]["summary"]
    recited, written = [], {}
    for row, text in enumerate(theirs.texts):
        ids = theirs.tokenizer(text, return_tensors="pt").input_ids
        given = 1 + (ids.shape[1] - 1) // 2
        made = theirs.model.generate(ids[:, :given], max_length=ids.shape[1], do_sample=False)
        recited.append(torch.equal(made, ids))
        written[row] = theirs.tokenizer.decode(made[0, given:])
    found = result["extraction"]
    assert [found["members"], found["non_members"]] == np.reshape(recited, (2, 20)).mean(1).tolist()
    assert found["members"] > 0.8 and found["base"] == 0
    phones = found["details"]["telephone"]
    assert phones["members"]["completed"] > 15 and phones["non_members"]["completed"] == 0

    folder = Runs().folder(result["run"])
    tokens, saved = folder.tokens(), folder.records()
    shown = recitation.continuations(tokens, reveal=True)
    assert not shown[-1].is_whole
    assert all(one.generated == written[saved["row"][one.place]] for one in shown)
    hidden = [
        recitation.continuations(tokens, reveal=False),
        recitation.completed_details(folder, folder.result(), tokens, reveal=False),
        [
            "".join(piece for piece, _ in recitation.shaded(tokens, at, reveal=False))
            for at in range(40)
        ],
    ]
    assert not re.search(r"555-\d{4}", str(hidden) + cli("show", result["run"]).stdout)
    assert "•••-••••" in str(hidden)

    secret = theirs.texts[1][-8:]
    for flags, printed in (([], False), (["--show-records"], True)):
        cli("report", result["run"], "--out", tmp_path / "r.pdf", *flags)
        pages = PdfReader(tmp_path / "r.pdf").pages
        text = " ".join(" ".join(one.extract_text() for one in pages).split())
        assert "It recites training texts" in text and "pre-training data is not tested" in text
        assert (secret in text.replace("- ", "-")) == printed
    cli("report", result["run"], "--out", tmp_path / "r.html", "--show-records")
    page = (tmp_path / "r.html").read_text()
    assert secret in page and "<script>alert" not in page

    cli("export", result["run"], "--out", tmp_path / "r.mia")
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "elsewhere"))
    cli("import", tmp_path / "r.mia")
    assert Runs().folder(result["run"]).tokens() is None
    assert cli("show", result["run"], "--json")["extraction"] == found
    cli("report", result["run"], "--out", tmp_path / "r.pdf", "--show-records")


def test_the_snippets_file_gives_the_models_own_result(
    theirs, owner, audited, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    names = {"model": theirs.model, "base": owner()[0], "tokenizer": theirs.tokenizer}
    names |= {"train_texts": theirs.texts[:20], "test_texts": theirs.texts[20:]}
    exec((ROOT / "assets" / "snippets" / "log_probs.txt").read_text(), names)
    from_file = audited(attacks=None, keys={"data.predictions": "log_probs.jsonl"})
    keys = {"data.train": theirs.flags[1], "data.test": theirs.flags[3], "model.tuning": "none"}
    keys |= {"model.checkpoint": str(theirs.flags[5]), "model.shadow_checkpoint": TINY}
    direct = audited(None, "causal-lm", None, keys)
    assert not from_file.result().not_run
    assert from_file.result().extraction.counts == direct.result().extraction.counts
    same = ["member", "loss", "zlib", "reference", "ez", "wbc"]
    np.testing.assert_allclose(from_file.score_table()[same], direct.score_table()[same], atol=0.02)


def test_an_adapter_on_chats_with_the_owners_canaries(owner, cli, tmp_path):
    import peft

    cli(
        "canaries",
        "write",
        "--out",
        tmp_path / "c.jsonl",
        "--form",
        "messages",
        "--count",
        1,
        "--seed",
        0,
    )
    assert "exists" in cli("canaries", "write", "--out", tmp_path / "c.jsonl", status=2).stderr
    planted = [json.loads(line) for line in (tmp_path / "c.jsonl").read_text().splitlines()]
    assert planted == Canaries.from_key(tmp_path / "c.key.json").planted()
    asked = {"role": "user", "content": "What now?"}
    chats = [{"messages": [asked, {"role": "assistant", "content": one}]} for one in tickets(20)]
    model, tokenizer = owner()
    tokenizer.chat_template = TEMPLATE
    lora = peft.LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM")
    written = [
        tokenizer.apply_chat_template(one["messages"], tokenize=False)
        for one in chats[:10] + planted
    ]
    model = tuned(peft.get_peft_model(model, lora), tokenizer, written, 25, 1e-2)
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "adapter")

    files = [write_lines(tmp_path / f"{at}.jsonl", chats[at : at + 10]) for at in (0, 10)]
    flags = ["--model-file", tmp_path / "adapter"]
    result = cli("audit", "--train", files[0], "--test", files[1], *flags, "--json")
    assert "own template" in result["target"]["chat_note"]
    assert result["attacks"]["reference"]["auc"] > 0.9
    ids = tokenizer(written[0], return_tensors="pt").input_ids
    with torch.no_grad():
        own = model(ids, labels=ids).loss
    scores = Runs().folder(result["run"]).score_table()
    assert scores.loc[0, "loss"] == pytest.approx(-float(own), abs=1e-3)

    scored = cli("canaries", "score", tmp_path / "c.key.json", *flags, "--json")
    rows = scored["canaries"]
    assert scored["recited"] == any(one["ranked_first"] for one in rows[1:])
    assert rows[-1]["repeats"] == 16 and rows[-1]["exposure"] > rows[0]["exposure"] + 4
    assert "not a key" in cli("canaries", "score", tmp_path / "c.jsonl", *flags, status=2).stderr
