import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.classes import head_columns
from mia_engine.models.recipes.language import TRANSFORMER
from mia_engine.models.recipes.language.batches import pieces

TRAINED = ["head", "full", "lora", "dp-lora"]


@pytest.mark.parametrize("tuning", ["head", "full", "lora"])
def test_tuning_fits_its_training_texts(bench, tuning):
    seen = []
    model, inputs = bench.fit(
        TRANSFORMER,
        watch=lambda *progress: seen.append(progress),
        checkpoint=bench.tiny,
        tuning=tuning,
        epochs=20,
    )
    curve = model.facts.loss_curve
    assert (model.predict(inputs).log_probs.argmax(axis=1) == bench.labels).all()
    assert curve[-1] < 0.8 * curve[0]
    assert seen[-1][0] == 1 and list(seen[-1][1]) == curve
    json.dumps(model.facts.to_json())


@pytest.mark.parametrize("tuning", TRAINED)
def test_a_model_depends_on_its_job_alone(bench, tuning):
    def outputs(seed, labels=bench.labels):
        given = {"checkpoint": bench.tiny, "tuning": tuning, "epochs": 2}
        model, inputs = bench.fit(TRANSFORMER, labels=labels, seed=seed, **given)
        return model.predict(inputs).log_probs

    first = outputs(0)
    torch.rand(1)
    state = torch.get_rng_state()
    assert np.array_equal(outputs(0), first)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.array_equal(outputs(1), first)
    np.testing.assert_allclose(outputs(0, np.eye(2)[bench.labels]), first, atol=1e-4)


@pytest.mark.parametrize("tuning", ["head", "lora"])
def test_a_records_place_leaves_no_trace(bench, tuning):
    texts = [*bench.reviews, *(f"{a} but {b}" for a in bench.reviews for b in bench.reviews)] * 2
    model, inputs = bench.fit(TRANSFORMER, texts, checkpoint=bench.tiny, tuning=tuning, epochs=2)
    outputs = model.predict(inputs).log_probs
    order = np.random.default_rng(0).permutation(len(texts))
    assert np.array_equal(*np.split(outputs, 2))
    assert np.array_equal(model.predict(inputs.take(order)).log_probs, outputs[order])


def test_empty_and_long_texts_are_counted_and_scored(bench):
    texts = ["", "  ", "good " * 6, "good " * 7, "good " * 900]
    prepared = bench.prepare(TRANSFORMER, texts, checkpoint=bench.tiny, length=8)
    assert prepared.facts.empty_texts == prepared.facts.cut_texts == 2
    assert np.array_equal(prepared.inputs.values[2], prepared.inputs.values[4])
    beyond_the_model = bench.prepare(TRANSFORMER, texts, checkpoint=bench.tiny, length=4096)
    assert beyond_the_model.facts.cut_texts == 1


def test_pieces_hold_every_row_once_with_little_padding():
    sequences = [(1,) * n for n in np.random.default_rng(0).integers(3, 80, size=2000)]
    parts = list(pieces(sequences, range(2000)))
    assert sorted(row for part in parts for row in part) == list(range(2000))
    padded = sum(len(part) * max(len(sequences[row]) for row in part) for part in parts)
    assert padded < 1.05 * sum(map(len, sequences))


def test_a_finished_checkpoint_answers_as_it_does_in_transformers(bench, folder, tmp_path):
    own = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, id2label={0: "POSITIVE", 1: "NEGATIVE"}
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    own.save_pretrained(tmp_path / "tuned")
    tokenizer.save_pretrained(tmp_path / "tuned")
    model, inputs = bench.fit(TRANSFORMER, checkpoint=str(tmp_path / "tuned"), tuning="none")
    with torch.no_grad():
        logits = own(**tokenizer(list(bench.reviews), padding=True, return_tensors="pt")).logits
    expected = logits.log_softmax(dim=1).flip(1)
    np.testing.assert_allclose(model.predict(inputs).log_probs, expected, atol=1e-5)
    with pytest.raises(InputError, match="do not match"):
        bench.prepare(
            TRANSFORMER, names=("ham", "spam"), checkpoint=str(tmp_path / "tuned"), tuning="none"
        )


def test_a_checkpoint_without_a_trained_head_is_refused(bench):
    with pytest.raises(InputError, match="no trained classification head"):
        bench.prepare(TRANSFORMER, checkpoint=bench.tiny, tuning="none")


@pytest.mark.parametrize(
    ("labels", "names", "columns"),
    [
        (["LABEL_0", "LABEL_1"], ["negative", "positive"], [0, 1]),
        (["LABEL_0", "LABEL_1"], ["acceptable", "unacceptable"], [1, 0]),
        (["NEGATIVE", "POSITIVE"], ["0", "1"], [0, 1]),
        (["Not_spam", "Junk"], ["junk", "not spam"], [1, 0]),
        (["1", "0"], ["0", "1"], [1, 0]),
        (["low", "middle", "high"], ["1", "10", "2"], [0, 2, 1]),
        (["negative", "neutral", "positive"], ["negative", "positive"], None),
    ],
)
def test_head_labels_are_matched_by_name_or_number(labels, names, columns):
    config = SimpleNamespace(architectures=None, id2label=dict(enumerate(labels)))
    if columns:
        assert head_columns("model", config, names) == columns
    else:
        with pytest.raises(InputError, match="do not match"):
            head_columns("model", config, names)
