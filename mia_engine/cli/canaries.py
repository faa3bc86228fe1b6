"""Canaries for a model that its owner trains: written before, and scored afterwards."""

import json
from pathlib import Path
from typing import Annotated

import typer

from mia_engine.cli.options import AsJson
from mia_engine.core.errors import InputError

app = typer.Typer(help="Write canaries to plant in your own training, and score them afterwards.")


@app.command()
def write(
    out: Annotated[Path, typer.Option(metavar="FILE.jsonl", help="The records to plant.")],
    count: Annotated[
        int, typer.Option(min=1, max=100, help="Secrets for each of 1, 4 and 16 repeats.")
    ] = 5,
    form: Annotated[
        str, typer.Option(metavar="text|messages", help="The form of your training records.")
    ] = "text",
    seed: Annotated[int | None, typer.Option(min=0, help="Default: unpredictable.")] = None,
) -> None:
    """Write records to add to your training data, and beside them a key to score them with."""
    import numpy as np

    from mia_engine.cli.documents import writing
    from mia_engine.data.canaries import Canaries

    if form not in ("text", "messages"):
        raise InputError(f"--form is text or messages, and not '{form}'.")
    key = out.with_suffix(".key.json")
    if taken := [path for path in (out, key) if path.exists()]:
        raise InputError(f"{taken[0]} exists, and a model may have been trained on it. Move it.")
    canaries = Canaries.draw(count, np.random.default_rng(seed), chat=form == "messages")
    with writing(key) as file:
        file.write(canaries.to_key())
    with writing(out) as file:
        lines = ({"text": one} if isinstance(one, str) else one for one in canaries.planted())
        file.writelines(f"{json.dumps(one)}\n".encode() for one in lines)
    print(
        f"Shuffle its {sum(canaries.repeats):,} records into your training data, and keep their "
        f"repeats. Never train on the key. Then: mia canaries score {key} --model-file FOLDER"
    )


@app.command()
def score(
    key: Annotated[Path, typer.Argument(help="The key that `mia canaries write` wrote.")],
    model_file: Annotated[
        str, typer.Option(metavar="FOLDER", help="Your tuned model, or its PEFT adapter.")
    ],
    base: Annotated[str, typer.Option(help="An adapter's base model, if it has moved.")] = "",
    length: Annotated[
        int, typer.Option(min=8, max=8192, help="The length in tokens that training cut texts at.")
    ] = 128,
    as_json: AsJson = False,
) -> None:
    """Show how well your model learnt the canaries."""
    from mia_engine.cli.display import print_canaries
    from mia_engine.data.canaries import Canaries
    from mia_engine.models.recipes.language.settings import CausalSettings
    from mia_engine.review.canaries import recited
    from mia_engine.review.result.recitation import CanaryRow

    canaries = Canaries.from_key(key)
    if not model_file.strip():
        raise InputError("--model-file needs a folder, or a name on Hugging Face.")
    settings = CausalSettings(
        checkpoint=model_file, tuning="none", length=length, shadow_checkpoint=base
    )
    from mia_engine.models.recipes.language.causal.exposure import exposures_of_finished

    rows = exposures_of_finished(canaries, settings)
    found = [CanaryRow.model_validate(one) for one in rows]
    if as_json:
        print(json.dumps({"canaries": rows, "recited": bool(recited(found))}, indent=2))
    else:
        print_canaries(found)
