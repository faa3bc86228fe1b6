"""Reading texts, chats and files of log-probabilities, without any model."""

import shutil

import numpy as np
import pandas as pd
import pytest

from mia_engine import audit_predictions
from mia_engine.core.errors import InputError
from mia_engine.data.personal import details_in, masked
from mia_engine.data.sources import load_records
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from tests.generative.conftest import tickets, write_lines

TEXTS = [f'{one}, "café"; naïve' for one in tickets(40)]


def records(**data):
    keys = {f"data.{key}": str(one) for key, one in data.items()}
    model = {} if "predictions" in data else {"model.name": "causal-lm"}
    return load_records(build_spec(from_keys((keys | model).items())).data, 0)


def in_order(found):
    return [found.inputs.texts[at] for at in np.argsort(found.rows)]


def saved(form, folder):
    table = pd.DataFrame({"Body": TEXTS, "age": np.arange(40) % 5})
    path = folder / f"texts.{form}"
    if form == "jsonl":
        table.to_json(path, orient="records", lines=True)
    elif form in ("csv", "tsv"):
        table.to_csv(path, sep={"csv": ";", "tsv": "\t"}[form], index=False, encoding="cp1252")
    elif form == "parquet":
        table.to_parquet(path)
    elif form == "txt":
        path.write_bytes("\r\n\r\n".join(TEXTS).encode("utf-8-sig"))
    else:
        (folder / "texts").mkdir()
        for at, text in enumerate(TEXTS):
            (folder / "texts" / f"{at:02}.TXT").write_text(text, encoding="utf-8")
        path = folder / "texts"
        path = shutil.make_archive(path, "zip", path) if form == "zip" else path
    return path


@pytest.mark.parametrize("form", ["jsonl", "csv", "tsv", "parquet", "txt", "folder", "zip"])
def test_every_form_gives_the_same_texts(form, tmp_path):
    found = records(file=saved(form, tmp_path))
    assert in_order(found) == TEXTS
    assert found.all_labels is None and found.member.sum() == 20


def test_a_text_is_kept_as_it_was_trained_on(tmp_path):
    texts = [f" {one}\n\ne\u0301 " for one in TEXTS[:-1]] + ["007"]
    found = records(file=write_lines(tmp_path / "a.jsonl", [{"text": one} for one in texts]))
    assert in_order(found) == texts


def test_subfolders_and_columns_name_people(tmp_path):
    for at, text in enumerate(TEXTS):
        (tmp_path / "mail" / f"p{at % 10}").mkdir(parents=True, exist_ok=True)
        (tmp_path / "mail" / f"p{at % 10}" / f"{at}.txt").write_text(text, encoding="utf-8")
    lines = [{"text": one, "author": f"p{at % 10}"} for at, one in enumerate(TEXTS)]
    file = write_lines(tmp_path / "a.jsonl", lines)
    for found in (
        records(file=tmp_path / "mail", person="folder"),
        records(file=file, person="Author"),
    ):
        assert set(np.bincount(found.person, found.member)) == {0, 4}
        assert list(found.features) == ["text"]
    assert records(file=file).suspect.column == "author"


def test_chats_are_read_as_each_tool_writes_them(tmp_path):
    def openai(text):
        answer = [{"type": "text", "text": text}]
        return {
            "messages": [
                {"role": "user", "content": "Hi"},
                {"role": "assistant", "content": answer},
            ]
        }

    def sharegpt(text):
        return {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": text}]}

    files = [
        write_lines(tmp_path / f"{f.__name__}.jsonl", map(f, TEXTS)) for f in (openai, sharegpt)
    ]
    pd.DataFrame(map(openai, TEXTS)).assign(
        messages=[
            [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": one}]
            for one in TEXTS
        ]
    ).to_parquet(tmp_path / "chats.parquet")
    first, shared, stored = (
        records(file=one).inputs.chats for one in (*files, tmp_path / "chats.parquet")
    )
    assert stored == first and first[0]["messages"][1]["role"] == "assistant"
    assert shared[0]["messages"][1] == first[0]["messages"][1] | {"role": "gpt"}
    pairs = [{"Prompt": "Hi", "completion": one} for one in TEXTS]
    found = records(file=write_lines(tmp_path / "pairs.jsonl", pairs))
    assert list(found.inputs.chats[0]) == ["prompt", "completion"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"messages": [', "Row 4 is not a JSON object"),
        ('{"messages": "hello"}', "row 4: found 'hello'. Write a list of messages"),
        ('{"messages": [{"content": "no role"}]}', "row 4"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    good = '{"messages": [{"role": "assistant", "content": "Yes"}]}\n'
    (tmp_path / "a.jsonl").write_text(f"{good}\n{good}{line}\n{good}")
    with pytest.raises(InputError, match=message):
        records(file=tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data.file": "a.csv", "data.label": "y"}, "takes no --label"),
        ({"data.dataset": "digits"}, "does not suit digits"),
        ({"data.dataset": "wikitext-2", "model.name": "transformer"}, "whose models are causal-lm"),
        ({"data.dataset": "cola", "model.tuning": "none", "canaries.count": 2}, "mia canaries"),
        ({"data.dataset": "cola", "attacks": "rmia"}, "this one generates text"),
        ({"data.dataset": "cola", "model.name": "knn", "attacks": "ez"}, "for a generative"),
        ({"data.dataset": "cola", "preset": "paper"}, "not for a generative model"),
    ],
)
def test_a_spec_that_cannot_work_says_why(keys, message):
    with pytest.raises(InputError, match=message):
        build_spec(from_keys(({"model.name": "causal-lm"} | keys).items()))


def test_wikitext_splits_by_paragraph_or_by_article(real_data):
    whole = records(dataset="wikitext-2", person="article", records=2829)
    assert whole.audited == 2829 and whole.person.max() + 1 == 106
    assert not set(whole.person[whole.member]) & set(whole.person[~whole.member])
    assert records(dataset="wikitext-2").person is None


def scores_table(lift=0.0, count=400):
    rng = np.random.default_rng(0)
    rows = []
    for at, text in enumerate(tickets(count)):
        words = [f" {one}" for one in text.split()]
        base = -rng.uniform(4, 8, len(words) - 1)
        own = base + rng.normal(lift * (at % 2), 0.5, len(base))
        rows.append((at % 2, words, [None, *own], [None, *base]))
    return pd.DataFrame(rows, columns=["member", "tokens", "log_probs", "base_log_probs"])


def test_a_file_of_log_probabilities_says_what_it_lacks(tmp_path):
    table = scores_table(lift=0.6)
    result = audit_predictions(table, save=False).to_dict()
    assert result["verdict"]["level"] == "leak" and "extraction" not in result
    assert "is_top" in result["attacks"]["ez"]["reason"]
    assert result["attacks"]["calibrated"]["auc"] > 0.9
    bare = audit_predictions(scores_table()[["member", "log_probs"]], save=False).to_dict()
    assert bare["verdict"]["level"] == "inconclusive"
    assert "no-reference" in {one["code"] for one in bare["warnings"]}
    for side, name in ((1, "in"), (0, "out")):
        part = table[table["member"] == side].drop(columns="member")
        part.to_json(tmp_path / f"{name}.jsonl", orient="records", lines=True)
    both = records(predictions=tmp_path / "in.jsonl", non_members=tmp_path / "out.jsonl")
    assert both.member.sum() == 200 and both.outputs.base is not None


def test_a_file_whose_model_fits_worse_than_its_base_never_passes():
    table = scores_table()
    table["log_probs"] = [[one and one - 1 for one in row] for row in table["log_probs"]]
    result = audit_predictions(table, ["reference"], save=False).to_dict()
    assert result["verdict"]["level"] == "inconclusive"
    assert "model-misread" in {one["code"] for one in result["warnings"]}


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("base_log_probs", [-1.0], "row 3.*same tokenizer"),
        ("log_probs", [None, 2, 1, 1, 1, 1, 1], "row 3.*change their sign"),
        ("log_probs", "high", "row 3.*a number for each token"),
        ("tokens", ["a"], "row 3.*as long as log_probs"),
    ],
)
def test_a_bad_cell_of_log_probabilities_is_named(tmp_path, column, cell, message):
    lines = scores_table(count=20).to_dict("records")
    lines[2][column] = cell
    with pytest.raises(InputError, match=message):
        records(predictions=write_lines(tmp_path / "a.jsonl", lines))


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        ("a.b+c@mail.example.org", "e-mail"),
        ("+44 20 7946 0958", "telephone"),
        ("(202) 555-0143", "telephone"),
        ("555-0143", "telephone"),
        ("4111 1111 1111 1111", "account"),
        ("GB82 WEST 1234 5698 7654 32", "account"),
        ("AC-48219307", "account"),
        *((one, None) for one in ("2024-01-15", "15.01.2024", "3.14159265", "1990-1995", "12345")),
    ],
)
def test_personal_details_are_found_and_masked(written, kind):
    text = f"It is {written}, she said."
    assert list(details_in(text)) == ([(kind, 6, 6 + len(written))] if kind else [])
    assert len(masked(text)) == len(text)
    assert any(map(str.isalnum, masked(text)[6:-11])) == (kind is None)


def test_calls_and_reasoning_tell_chats_apart_in_any_format(tmp_path):
    def chat(text):
        call = {"type": "function", "function": {"name": "file", "arguments": {"note": text}}}
        answer = {"role": "assistant", "tool_calls": [call], "reasoning_content": "So"}
        return {
            "messages": [{"role": "user", "content": "Hi"}, answer],
            "tools": [{"name": "file"}],
        }

    pd.DataFrame(map(chat, TEXTS)).to_parquet(tmp_path / "a.parquet")
    for file in (write_lines(tmp_path / "a.jsonl", map(chat, TEXTS)), tmp_path / "a.parquet"):
        found = records(file=file)
        assert [found.inputs.chats[at] for at in np.argsort(found.rows)] == list(map(chat, TEXTS))
        assert not found.notes


def test_columns_are_laid_out_or_named_as_left_out(tmp_path):
    lines = [{"question": "Is it late?", "answer": one, "ward": "A"} for one in TEXTS]
    file = write_lines(tmp_path / "a.jsonl", lines)
    with pytest.raises(InputError, match="To join several"):
        records(file=file)
    found = records(file=file, text='Q: {question}\\n{"a": 1} {Answer}')
    assert in_order(found) == [f'Q: Is it late?\n{{"a": 1}} {one}' for one in TEXTS]
    assert "not given 'ward'." in found.notes[0][1]
    with pytest.raises(InputError, match="no column 'reply'"):
        records(file=file, text="{question} {reply}")


def test_texts_in_another_alphabet_need_their_encoding(tmp_path):
    texts = [f"Посылка номер {at} опоздала" for at in range(20)]
    (tmp_path / "a.txt").write_text("\n".join(texts), encoding="cp1251")
    with pytest.raises(InputError, match=r"a\.txt: .*garbled.*data\.encoding"):
        records(file=tmp_path / "a.txt")
    assert in_order(records(file=tmp_path / "a.txt", encoding="cp1251")) == texts
