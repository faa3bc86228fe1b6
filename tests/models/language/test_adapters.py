"""A PEFT adapter gives here what it gives its owner, and its shadows are adapters like it."""

import json
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers

from mia_engine import audit
from mia_engine.cli.flags import draft_from, model_file_keys
from mia_engine.core.errors import InputError
from mia_engine.data.given import joined
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.recipes.language import TRANSFORMER, hub
from mia_engine.spec.presets import build_spec
from tests.conftest import task
from tests.models.language.conftest import NAMES, REVIEWS, TINY


def adapted(base=TINY, classes=2, tokens=0, **lora):
    """A model with an adapter whose weights are all far from where they start."""
    torch.manual_seed(0)
    kind = transformers.AutoModelForSequenceClassification
    model = kind.from_pretrained(hub.fetch(base, lambda *_: None), num_labels=classes)
    if tokens:
        model.resize_token_embeddings(tokens, mean_resizing=False)
    lora = {"r": 3, "lora_alpha": 5, "target_modules": ["key", "intermediate.dense"], **lora}
    model = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS", **lora))
    for weights in model.parameters():
        if weights.requires_grad:
            weights.data += 0.1 * torch.randn_like(weights)
    return model.eval()


def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(hub.fetch(TINY, lambda *_: None))


def owners(model, reader, texts=REVIEWS):
    with torch.no_grad():
        batch = reader(list(texts), padding=True, return_tensors="pt")
        return model(**batch).logits.log_softmax(dim=1).numpy()


def edit(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def adapter(tmp_path):
    adapted().save_pretrained(tmp_path / "adapter")
    edit(tmp_path / "adapter", base_model_name_or_path=TINY)
    return tmp_path / "adapter"


def test_a_folder_and_its_zip_answer_as_peft_does(bench, adapter):
    theirs = owners(adapted(), tokenizer())
    for path in (adapter, shutil.make_archive(adapter, "zip", adapter.parent, "adapter")):
        model, inputs = bench.fit(TRANSFORMER, checkpoint=str(path), tuning="none")
        assert np.abs(model.predict(inputs).log_probs - theirs).max() < 1e-5
    facts = bench.prepare(TRANSFORMER, checkpoint=str(adapter), tuning="none").facts
    assert facts.class_guess == "LABEL_0 as 'negative', LABEL_1 as 'positive'"
    assert [one.name for one in facts.checkpoints] == ["adapter", TINY]


def test_dora_three_classes_and_a_token_of_its_own(bench, tmp_path):
    reader, texts = tokenizer(), [f"{text} <mine>" for text in REVIEWS]
    reader.add_tokens(["<mine>"])
    owned = adapted(classes=3, tokens=len(reader), use_dora=True)
    owned.save_pretrained(tmp_path, save_embedding_layers=True)
    reader.save_pretrained(tmp_path)
    model, inputs = bench.fit(
        TRANSFORMER, texts, tuple("012"), checkpoint=str(tmp_path), tuning="none"
    )
    assert np.abs(model.predict(inputs).log_probs - owners(owned, reader, texts)).max() < 1e-5


def test_shadows_are_new_adapters_of_the_same_shape(bench, adapter):
    own = TRANSFORMER.settings(checkpoint=str(adapter), tuning="none")
    settings = TRANSFORMER.shadow_settings(own).model_dump()
    fresh, _ = bench.fit(TRANSFORMER, **settings | {"epochs": 1, "learning_rate": 1e-12})
    weights, theirs = (
        peft.get_peft_model_state_dict(one, save_embedding_layers=False)
        for one in (fresh.module.model, adapted())
    )
    assert {key: one.shape for key, one in weights.items()} == {
        key: one.shape for key, one in theirs.items()
    }
    assert all(weights[key].abs().max() < 1e-9 for key in weights if "lora_B" in key)
    assert not any(torch.allclose(weights[key], theirs[key], atol=0.01) for key in weights)
    taught, inputs = bench.fit(TRANSFORMER, **settings | {"epochs": 20, "learning_rate": 0.01})
    assert (taught.predict(inputs).log_probs.argmax(axis=1) == bench.labels).all()


def test_with_no_test_records_a_new_adapter_is_trained(adapter):
    flags = {"data.train": "a.csv", "data.label": "mood", "data.resplit": True}
    flags |= model_file_keys(adapter, None)
    spec = build_spec(draft_from(None, flags, [], trust_code=False))
    assert spec.subject.trained_here and spec.model.tuning == "lora"


def test_a_trainers_checkpoint_gives_the_shadows_their_settings(adapter):
    logs = [{"learning_rate": 3e-4}, {"learning_rate": 1e-4}, {"eval_loss": 1.0}]
    state = transformers.TrainerState(epoch=7.0, train_batch_size=4, log_history=logs)
    state.save_to_json(adapter / "trainer_state.json")
    keys = model_file_keys(adapter, None)
    found = [keys[f"model.{key}"] for key in ("tuning", "epochs", "batch_size", "learning_rate")]
    assert found == ["none", 7, 4, 3e-4]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "adapter_model.safetensors").rename(f / "adapter_model.bin"), "run code"),
        (lambda f: (f / "adapter_config.json").write_text("{"), "damaged"),
        (lambda f: edit(f, megatron_config={"a": 1}), "uses 'megatron_config'"),
        (lambda f: edit(f, init_lora_weights="corda"), "uses 'init_lora_weights'"),
        (lambda f: edit(f, peft_type="IA3"), "merge_and_unload"),
        (lambda f: edit(f, base_model_name_or_path="/gone/base"), "model.shadow_checkpoint"),
        (lambda f: edit(f, target_modules=["key"]), "does not fit its base"),
        (lambda f: edit(f, r=4), "could not be loaded"),
    ],
)
def test_a_bad_adapter_names_its_cause(bench, adapter, damage, cause):
    damage(adapter)
    with pytest.raises(InputError, match=cause):
        bench.prepare(TRANSFORMER, checkpoint=str(adapter), tuning="none")


def test_weights_that_were_random_and_never_saved_are_not_made_up(bench, tmp_path, folder):
    transformers.AutoModelForMaskedLM.from_pretrained(folder).save_pretrained(tmp_path / "base")
    tokenizer().save_pretrained(tmp_path / "base")
    adapted(str(tmp_path / "base")).save_pretrained(tmp_path / "adapter")
    with pytest.raises(InputError, match=r"Neither .* holds the weights bert\.pooler"):
        bench.prepare(TRANSFORMER, checkpoint=str(tmp_path / "adapter"), tuning="none")


def test_a_revision_is_recorded_and_can_be_pinned(bench, adapter):
    (used,) = bench.prepare(TRANSFORMER, checkpoint=TINY, tuning="full").facts.checkpoints
    assert len(used.revision) == 40
    pinned = bench.prepare(TRANSFORMER, checkpoint=f"{TINY}@{used.revision}", tuning="full")
    assert pinned.facts.checkpoints == [used]
    edit(adapter, revision="0" * 40)
    with pytest.raises(InputError, match="no model and revision"):
        bench.prepare(TRANSFORMER, checkpoint=str(adapter), tuning="none")


def test_a_live_pipeline_answers_as_it_does_and_has_shadows(bench):
    model, labels = adapted(), [NAMES[at] for at in bench.labels]
    model.config.id2label = {0: "POSITIVE", 1: "NEGATIVE"}
    pipeline = transformers.pipeline("text-classification", model=model, tokenizer=tokenizer())
    theirs = owners(model, tokenizer())
    train, test = (list(REVIEWS[:4]), labels[:4]), (list(REVIEWS[4:]), labels[4:])
    adapter = wrap_model(pipeline)
    ours = adapter.predict(joined(train, test)[0], task(NAMES)).log_probs
    assert np.abs(ours - theirs[:, ::-1]).max() < 1e-5

    shadow = adapter.training.fit(list(REVIEWS), np.array(labels), 0)
    trained = [one for one in shadow.parameters() if one.requires_grad]
    own = [one for name, one in model.named_parameters() if ".default" in name]
    assert [one.shape for one in trained] == [one.shape for one in own]
    assert not any(torch.allclose(*pair, atol=0.02) for pair in zip(trained, own, strict=True))

    settings = {"shadows.count": 4}
    result = audit(pipeline, train, test, ["lira-online"], settings=settings, save=False).to_dict()
    assert result["shadows"]["trained"] == 4 and "rank, 3" in result["target"]["shadow_note"]
    assert np.array_equal(owners(model, tokenizer()), theirs)
    with pytest.raises(InputError, match="needs its tokenizer"):
        audit(model, train, test, ["loss"], save=False)
