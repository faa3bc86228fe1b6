"""A classifier gets the sentences, and the tokens, that its owner gives it."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers
from sklearn.metrics import roc_auc_score

from mia_engine import audit
from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.models.recipe import Job
from mia_engine.models.recipes.language import TRANSFORMER
from mia_engine.models.recipes.language.classifiers import OwnHeadClassifier
from mia_engine.models.recipes.language.reader import Reader
from tests.checkpoints.conftest import SIZES, WORDS, saved, tokenizer

MEMBERS = 80
PAIR = "--set data.text=premise --set data.text_pair=claim"


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """A model that learnt its members' labels from their second sentences alone."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("pairs")
    torch.manual_seed(0)
    claims = [" ".join(rng.choice(WORDS, rng.integers(4, 8))) for _ in range(2 * MEMBERS)]
    table = pd.DataFrame({"premise": "w1 w2 w3", "claim": claims})
    table = table.assign(source=rng.choice(["web", "news"], len(table)), label=table.index % 2)
    reader, labels = tokenizer(pairs=True), torch.tensor(table.label)
    batch = reader(list(table.premise), claims, padding=True, return_tensors="pt")
    model = transformers.BertForSequenceClassification(transformers.BertConfig(**SIZES)).eval()
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(60):
        optimiser.zero_grad()
        some = {key: one[:MEMBERS] for key, one in batch.items()}
        model(**some, labels=labels[:MEMBERS]).loss.backward()
        optimiser.step()
    with torch.no_grad():
        fit = model(**batch).logits.double().log_softmax(dim=1)[range(len(labels)), labels]
    auc = roc_auc_score(table.index < MEMBERS, fit)
    assert auc > 0.7
    saved(model, folder, reader)
    return SimpleNamespace(model=model, reader=reader, table=table, folder=folder, auc=auc)


@pytest.fixture
def audit_files(theirs, cli):
    def run(more="", table=theirs.table, status=0):
        table[:MEMBERS].to_csv("train.csv", index=False)
        table[MEMBERS:].to_csv("test.csv", index=False)
        line = f"audit --train train.csv --test test.csv --label label --attack loss --json {more}"
        return cli(line, "--model-file", theirs.folder, status=status)

    return run


def test_a_folder_gets_both_sentences_with_their_types(theirs, audit_files):
    found = audit_files(PAIR)
    assert found["attacks"]["loss"]["auc"] == pytest.approx(theirs.auc, abs=1e-3)
    [note] = [one["message"] for one in found["warnings"] if one["code"] == "column-left-out"]
    assert "not given 'source'" in note


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("", "data.text_pair=claim"),
        ("--set data.text=premise", "data.ignore=claim"),
        ("--set data.text=claim --set data.text_pair=premise", "Swap data.text"),
    ],
)
def test_a_doubt_about_the_sentences_stops_the_audit(audit_files, more, cause):
    assert cause in audit_files(more, status=2).stderr


def test_a_second_text_of_one_word_is_known_by_its_name(theirs, audit_files):
    table = theirs.table.assign(aspect=theirs.table.claim.str.split().str[0]).drop(columns="claim")
    assert "data.text_pair=aspect" in audit_files(table=table, status=2).stderr


def test_texts_that_the_tokenizer_does_not_know_stop_the_audit(theirs, audit_files):
    garbled = theirs.table.assign(claim=theirs.table.claim.str.replace("w", "Ã¤"))
    assert "data.encoding" in audit_files(PAIR, garbled, status=2).stderr


def test_a_live_pipeline_and_its_shadows_get_pairs_in_any_form(theirs):
    pipeline = transformers.pipeline("text-classification", theirs.model, tokenizer=theirs.reader)
    table = theirs.table[["premise", "claim"]].set_axis(["text", "text_pair"], axis="columns")
    labels, given = list(theirs.table.label), []

    def fit(rows, _):
        given.extend(rows)
        return pipeline

    def audited(rows, attacks=("loss",), **more):
        train, test = ((rows[at], labels[at]) for at in (slice(MEMBERS), slice(MEMBERS, None)))
        return audit(pipeline, train, test, attacks, save=False, **more).to_dict()

    for rows in (table, table.to_dict("records"), table.to_numpy().tolist()):
        assert audited(rows)["attacks"]["loss"]["auc"] == pytest.approx(theirs.auc, abs=1e-3)
    audited(table, ["lira-online"], fit=fit, settings={"shadows.count": 4})
    assert given and all(one in table.to_dict("records") for one in given)
    with pytest.raises(InputError, match="takes pairs"):
        audited(theirs.table[["premise", "claim"]])


@pytest.mark.parametrize("tuning", ["full", "adapter"])
def test_a_model_that_is_tuned_here_learns_from_the_second_sentence(theirs, tmp_path, tuning):
    table = pd.DataFrame({"text": "w1 w2 w3", "text_pair": ["w4 w5 w6", "w7 w8 w9"] * 4})
    records = labelled(Table(table), pd.Series([0, 1] * 4), ReadOptions(text=True))
    assert len(set(records.identities)) == 2
    model = transformers.BertForSequenceClassification(transformers.BertConfig(**SIZES))
    folder = saved(model, tmp_path / "base", theirs.reader)
    if tuning == "adapter":
        config = peft.LoraConfig(task_type="SEQ_CLS", target_modules="all-linear")
        model = peft.get_peft_model(type(model).from_pretrained(folder), config)
        folder, tuning = saved(model, tmp_path / "adapter", theirs.reader), "lora"
    settings = TRANSFORMER.settings(checkpoint=folder, tuning=tuning, epochs=60, learning_rate=0.02)
    job = Job(np.arange(8), records.all_labels, records.task, 0)
    [tuned] = TRANSFORMER.train(settings, records.inputs.encoded, [job])
    assert (tuned.predict(records.inputs.encoded).log_probs[range(8), job.labels] > -0.3).all()


def test_padding_does_not_reach_a_head_that_reads_the_last_place():
    config = transformers.XLNetConfig(vocab_size=64, d_model=16, n_layer=1, n_head=2, d_inner=16)
    model = transformers.XLNetForSequenceClassification(config).eval()
    records = Reader(config, tokenizer(), 16).read(["w1 w2", "w3 w4 w5 w6"])
    alone = [model(torch.tensor([one.ids])).logits[0] for one in records]
    assert torch.allclose(OwnHeadClassifier(model, [0, 1], 0)(records), torch.stack(alone))
