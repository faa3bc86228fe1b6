"""Readers for the catalogue's datasets, each in the form that its publisher gives it.

Each has its dataset's name, with _ for -. It takes a folder, and gives features and labels.
"""

import csv
import gzip
import re
import tarfile
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from mia_engine.data.texts import outermost

Labelled = tuple[pd.DataFrame, pd.Series]

_ADULT_COLUMNS = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
_GERMAN_COLUMNS = (
    "checking-account months credit-history purpose amount savings employed-since instalment-rate "
    "status-and-sex other-debtors resident-since property age other-instalments housing credits "
    "job dependants telephone foreign-worker risk"
)
# Quotation marks, and words such as "null", are part of the text.
_RAW_TSV = {"sep": "\t", "quoting": csv.QUOTE_NONE, "keep_default_na": False}
_LONG_PARAGRAPH = 64
_CLOTHES = "top trousers pullover dress coat sandal shirt trainer bag ankle-boot"


def digits(_: Path) -> Labelled:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return _images(pixels.astype(np.uint8), labels)


def breast_cancer(_: Path) -> Labelled:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer(as_frame=True)
    return data.data, pd.Series(data.target_names[data.target])


def anes96(_: Path) -> Labelled:
    """The American National Election Studies' file, as statsmodels has it. Public domain."""
    table = pd.read_csv(Path(__file__).with_name("anes96.tsv"), sep="\t", quotechar="'")
    return table.drop(columns="vote"), table["vote"].map({0: "Clinton", 1: "Dole"})


def adult(folder: Path) -> Labelled:
    parts = [
        pd.read_csv(
            folder / name,
            names=_ADULT_COLUMNS.split(),
            skipinitialspace=True,
            na_values="?",
            comment="|",
        )
        for name in ("adult.data", "adult.test")
    ]
    table = pd.concat(parts, ignore_index=True)
    # The test file's labels end in a full stop.
    return table.drop(columns="income"), table["income"].str.rstrip(".")


def german_credit(folder: Path) -> Labelled:
    table = pd.read_csv(folder / "german.data", sep=" ", names=_GERMAN_COLUMNS.split())
    return table.drop(columns="risk"), table["risk"].map({1: "good", 2: "bad"})


def location(folder: Path) -> Labelled:
    with tarfile.open(folder / "dataset_location.tgz") as archive:
        table = pd.read_csv(archive.extractfile("bangkok"), header=None, dtype=np.int16)
    return table.drop(columns=0).add_prefix("place-"), table[0]


def diabetes(_: Path) -> Labelled:
    from sklearn.datasets import load_diabetes

    return cast(Labelled, load_diabetes(return_X_y=True, as_frame=True, scaled=False))


def iwpc(folder: Path) -> Labelled:
    # cyp2c9 looks like a number, but is a genotype.
    table = pd.read_csv(folder / "iwpc-scaled.csv", dtype={"cyp2c9": str})
    return table.drop(columns="dose"), table["dose"]


def eyedata(folder: Path) -> Labelled:
    table = pd.read_csv(folder / "eyedata.csv")
    return table.drop(columns="y"), table["y"]


def sst_2_official(folder: Path) -> Labelled:
    parts = [pd.read_csv(folder / name, **_RAW_TSV) for name in ("train.tsv", "dev.tsv")]
    return _sentences(parts[0], parts[1], ("negative", "positive"))


def sst_2(folder: Path) -> Labelled:
    """Most training rows are pieces of other rows, which a random split would share out."""
    features, labels = sst_2_official(folder)
    whole = outermost(features["text"])
    return features.loc[whole, ["text"]].reset_index(drop=True), labels[whole].reset_index(
        drop=True
    )


def cola_official(folder: Path) -> Labelled:
    """Without the out-of-domain file, whose sentences come from other books."""
    parts = [
        pd.read_csv(folder / name, names=["source", "label", "mark", "sentence"], **_RAW_TSV)
        for name in ("in_domain_train.tsv", "in_domain_dev.tsv")
    ]
    return _sentences(parts[0], parts[1], ("unacceptable", "acceptable"))


def cola(folder: Path) -> Labelled:
    features, labels = cola_official(folder)
    return features[["text"]], labels


def rotten_tomatoes(folder: Path) -> Labelled:
    rows = [
        (line.strip(), label)
        for name, label in (("rt-polarity.neg", "negative"), ("rt-polarity.pos", "positive"))
        for line in (folder / name).read_text(encoding="cp1252").strip().split("\n")
    ]
    table = pd.DataFrame(rows, columns=["text", "label"])
    return table[["text"]], table["label"]


def wikitext_2(folder: Path) -> Labelled:
    """The long paragraphs, and the title of each one's article."""
    rows, article = [], ""
    for name in ("test.txt", "valid.txt"):
        lines = ["", *map(str.strip, (folder / name).read_text(encoding="utf-8").split("\n"))]
        for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
            # A title stands alone. Some formulas also begin and end with "=".
            if re.fullmatch("= [^=].* =", line) and not (before or after):
                article = line.strip("= ")
            elif len(line.split()) >= _LONG_PARAGRAPH:
                rows.append((line, article))
    table = pd.DataFrame(rows, columns=["text", "article"])
    return table[["text"]], table["article"]


def _sentences(train: pd.DataFrame, validation: pd.DataFrame, names: tuple[str, str]) -> Labelled:
    table = pd.concat([train, validation], ignore_index=True)
    features = pd.DataFrame(
        {"text": table["sentence"].str.strip(), "trained": table.index < len(train)}
    )
    return features, table["label"].map(dict(enumerate(names)))


def mnist(folder: Path) -> Labelled:
    """The training file only: the test file's images are by other writers."""

    def values(name: str, header: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    labels = values("train-labels-idx1-ubyte.gz", 8)
    return _images(values("train-images-idx3-ubyte.gz", 16).reshape(len(labels), 784), labels)


def fashion_mnist(folder: Path) -> Labelled:
    pixels, labels = mnist(folder)
    return pixels, labels.map(dict(enumerate(_CLOTHES.split())))


def cifar_10(folder: Path) -> Labelled:
    if (repacked := folder / "cifar10-subset.npz").exists():
        return _repacked(repacked, "train")
    batches = [f"data_batch_{number}.bin" for number in range(1, 6)]
    return _cifar(folder / "cifar-10-binary.tar.gz", batches, "batches.meta.txt", label_bytes=1)


def cifar_100(folder: Path) -> Labelled:
    if (repacked := folder / "cifar100-test.npz").exists():
        return _repacked(repacked, "test")
    archive = folder / "cifar-100-binary.tar.gz"
    return _cifar(archive, ["train.bin"], "fine_label_names.txt", label_bytes=2)


def _repacked(path: Path, part: str) -> Labelled:
    with np.load(path) as arrays:
        return _images(arrays[f"x_{part}"], arrays["class_names"][arrays[f"y_{part}"]])


def _cifar(path: Path, batches: list[str], names: str, label_bytes: int) -> Labelled:
    """Each record is its labels, the finest last, then a red, a green and a blue plane."""
    files = {}
    with tarfile.open(path) as archive:
        for entry in archive:
            name = Path(entry.name).name
            if name in (*batches, names) and (file := archive.extractfile(entry)):
                files[name] = file.read()
    records = np.frombuffer(b"".join(files[name] for name in batches), np.uint8)
    records = records.reshape(-1, label_bytes + 3072)
    pixels = records[:, label_bytes:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return _images(pixels, np.array(files[names].decode().split())[records[:, label_bytes - 1]])


def _images(pixels: np.ndarray, labels: np.ndarray) -> Labelled:
    flat = pixels.reshape(len(pixels), -1)
    return pd.DataFrame(flat).add_prefix("pixel-"), pd.Series(labels)
