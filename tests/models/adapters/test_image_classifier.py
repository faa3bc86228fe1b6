"""A Hugging Face image classifier gives here what it gives its owner."""

import json
import shutil

import numpy as np
import onnx
import pytest
import torch
import transformers
from PIL import Image
from scipy.special import softmax

from mia_engine import audit
from mia_engine.cli.flags import draft_from, model_file_keys
from mia_engine.core.errors import InputError
from mia_engine.data.given import joined
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.models.adapters.classes import head_classes
from mia_engine.models.adapters.forms import with_working_form
from mia_engine.models.adapters.live import wrap_model
from mia_engine.pipeline.intake import read
from mia_engine.spec.presets import build_spec

pytestmark = pytest.mark.filterwarnings("ignore:Palette images")

# Against the alphabet, and with a class that the data lacks.
LABELS = {0: "Zebra", 1: "owl", 2: "tabby, tabby cat"}
FOLDERS = ("zebra", "tabby_cat")


def vit():
    config = transformers.ViTConfig(
        image_size=24,
        patch_size=8,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        initializer_range=0.5,
        id2label=LABELS,
    )
    processor = transformers.ViTImageProcessorPil(size={"height": 24, "width": 24})
    return transformers.ViTForImageClassification(config), processor


def resnet():
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic", id2label=LABELS
    )
    processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 96}, crop_pct=0.8)
    return transformers.ResNetForImageClassification(config), processor


def saved(make, folder):
    torch.manual_seed(0)
    for part in make():
        part.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, rng, tags = tmp_path_factory.mktemp("photos"), np.random.default_rng(0), Image.Exif()
    tags[0x0112] = 8
    for at in range(20):
        folder = root / ("train", "test")[at // 10] / FOLDERS[at % 2]
        folder.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(rng.integers(0, 256, (5, 5, 4), dtype=np.uint8))
        image = coarse.resize(tuple(rng.integers(40, 300, 2)))
        mode, suffix = [("RGB", "jpg"), ("L", "JPG"), ("RGBA", "png"), ("P", "png")][at % 4]
        image.convert(mode).save(folder / f"{at}.{suffix}", exif=tags if at % 3 else b"")
    return root


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(vit, tmp_path_factory.mktemp("models") / "vit")


def intake(model, photos):
    data = {"data.train": photos / "train", "data.test": photos / "test"}
    return read(
        build_spec(draft_from(None, data | model_file_keys(model, None), [], trust_code=False))
    )


def owners(pipeline, paths):
    """The pipeline's probabilities, in the order of our classes: owl, tabby_cat, zebra."""
    answers = [{one["label"]: one["score"] for one in pipeline(str(path))} for path in paths]
    return [[answer[LABELS[at]] for at in (1, 2, 0)] for answer in answers]


@pytest.mark.parametrize(("make", "zipped"), [(vit, False), (resnet, True)])
def test_a_saved_model_answers_as_its_owners_pipeline_does(photos, tmp_path, make, zipped):
    model = given = saved(make, tmp_path / "model")
    if zipped:
        shutil.make_archive(model, "zip", tmp_path, "model")
        given = model.with_suffix(".zip")
    found = intake(given, photos)
    records = found.records
    assert records.task.classes == ("owl", "tabby_cat", "zebra")
    ours = np.exp(found.adapter.predict(records.inputs, records.task).log_probs)
    pipeline = transformers.pipeline("image-classification", str(model))
    theirs = owners(pipeline, [photos / name for name in records.inputs.names])
    assert np.abs(ours - theirs).max() < 1e-5 < np.std(theirs, axis=0).min() / 10


def test_a_live_pipeline_and_a_bare_model_on_large_tensors(tmp_path, photos):
    folder = saved(resnet, tmp_path)
    pipeline = transformers.pipeline("image-classification", str(folder))
    paths = sorted(photos.rglob("*.*"))
    images, numbers = [transformers.image_utils.load_image(str(one)) for one in paths], [0, 2] * 10
    theirs = np.array(owners(pipeline, paths))[:, [2, 0, 1]]
    tensors = pipeline.image_processor(images, return_tensors="pt")["pixel_values"]
    for model, x in ((pipeline, images), (pipeline.model, tensors)):
        inputs, labels, _ = joined((x[:10], numbers[:10]), (x[10:], numbers[10:]))
        records = labelled(inputs, labels, ReadOptions())
        adapter = with_working_form(wrap_model(model), records)
        task = adapter.full_task(inputs, records.task)
        assert np.abs(np.exp(adapter.predict(inputs, task).log_probs) - theirs).max() < 1e-5
    with pytest.raises(InputError, match="normalised already"):
        wrap_model(pipeline).predict(inputs, task)
    with pytest.raises(InputError, match="image_processor=processor"):
        audit(pipeline.model, photos / "train", photos / "test", ["loss"], save=False)
    result = audit(pipeline, photos / "train", photos / "test", ["loss"], save=False).to_dict()
    assert "images-prepared" in [one["code"] for one in result["warnings"]]


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "no safetensors"),
        (lambda f: (f / "preprocessor_config.json").unlink(), "Save the image processor"),
        (lambda f: edit(f / "preprocessor_config.json", auto_map={"A": "own.Own"}), "remote code"),
        (lambda f: edit(f / "config.json", num_hidden_layers=2), "weights lack"),
        (lambda f: edit(f / "config.json", id2label=dict(enumerate("abc"))), "does not match"),
        (lambda f: edit(f / "config.json", problem_type="multi_label_classification"), "several"),
    ],
)
def test_a_bad_folder_names_its_cause(folder, photos, tmp_path, damage, cause):
    copy = shutil.copytree(folder, tmp_path / "vit")
    damage(copy)
    with pytest.raises(InputError, match=cause):
        intake(copy, photos)


@pytest.mark.parametrize(
    ("head", "names", "from_file", "expected"),
    [
        (["LABEL_0", "LABEL_1"], ["cat", "dog"], True, ("cat", "dog")),
        (["dog", "cat"], ["0", "1"], True, ("0", "1")),
        (["1", "0"], ["0", "1"], True, ("1", "0")),
        (["1", "0"], ["0", "1"], False, ("0", "1")),
        (
            ["crane", "crane", "Hen", "a, b"],
            ["b", "hen"],
            True,
            ("crane (0)", "crane (1)", "hen", "b"),
        ),
    ],
)
def test_classes_are_matched_to_the_head(head, names, from_file, expected):
    assert head_classes(head, names, from_file=from_file) == expected
    assert head_classes(head, sorted(expected), from_file=from_file) == expected


def test_an_onnx_model_is_given_a_folders_full_pixels(tmp_path):
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 1e-4, (3 * 70 * 80, 2)).astype(np.float32)
    pixels = rng.integers(0, 256, (8, 70, 80, 3), dtype=np.uint8)
    for at, image in enumerate(pixels):
        folder = tmp_path / ("train", "test")[at // 4] / str(at // 2 % 2)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{at}.png")
    graph = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> linear (float[N, 3, 70, 80] x) => (float[N, 2] y)'
        "{ flat = Flatten(x) y = MatMul(flat, weights) }"
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(graph, tmp_path / "model.onnx")
    found = intake(tmp_path / "model.onnx", tmp_path)
    records = found.records
    logits = pixels.transpose(0, 3, 1, 2).reshape(8, -1)[records.rows] @ weights.astype(float)
    ours = np.exp(found.adapter.predict(records.inputs, records.task).log_probs)
    assert np.abs(ours - softmax(logits, axis=1)).max() < 1e-5
