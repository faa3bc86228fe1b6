"""The guards' share of a default audit of distilgpt2, tuned for one epoch on 500 film reviews."""

import time
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.generative_speed import texts_of
from benchmarks.misreads.trial import timed
from mia_engine import audit
from mia_engine.pipeline import generative

BASE, MEMBERS, BATCH = "distilbert/distilgpt2", 500, 16


def main() -> None:
    torch.manual_seed(0)
    texts = texts_of("sst-2", 2 * MEMBERS)
    tokenizer, model = (
        AutoTokenizer.from_pretrained(BASE),
        AutoModelForCausalLM.from_pretrained(BASE),
    )
    tokenizer.pad_token = tokenizer.eos_token
    optimiser = torch.optim.AdamW(model.train().parameters(), 5e-5)
    for start in range(0, MEMBERS, BATCH):
        some = texts[start : min(start + BATCH, MEMBERS)]
        batch = tokenizer(some, padding=True, return_tensors="pt")
        optimiser.zero_grad()
        labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
    spent: list[float] = []
    began = time.process_time()
    with patch.object(generative, "settled", timed(generative.settled, spent)):
        sides = texts[:MEMBERS], texts[MEMBERS:]
        found = audit(model, *sides, tokenizer=tokenizer, base=BASE, save=False).to_dict()
    whole = time.process_time() - began
    print(f"{found['verdict']['level']}: {sum(spent) / whole:.1%} of {whole:.0f} processor seconds")


if __name__ == "__main__":
    main()
