"""The Home page's examples."""

from base64 import b64encode
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from mia_engine.review.release import ON_THE_FILE
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.runs.sweeps import swept_specs
from mia_engine.spec.estimate import rough_seconds
from mia_engine.spec.presets import build_spec
from mia_engine.spec.spec import Spec
from mia_engine.ui.demo import is_allowed, request_id
from mia_engine.ui.frame import asset


@dataclass(frozen=True)
class Example:
    """One audit or, with a `sweep` of a key over some values, several. It opens at `query`."""

    number: int
    title: str
    text: str
    picture: str
    spec: Spec
    sweep: dict[str, Any] | None
    query: dict[str, str]

    @property
    def specs(self) -> list[Spec]:
        return list(swept_specs(self.spec, **self.sweep).values()) if self.sweep else [self.spec]


def _spec_of(example: dict[str, Any]) -> Spec:
    """An example that is about a model's answers leaves out its preset's attacks on the file."""
    spec = build_spec(example["spec"])
    if not example.get("answers_only"):
        return spec
    kept = {name: one for name, one in spec.attacks.items() if name not in ON_THE_FILE}
    return replace(spec, attacks=kept, optional_attacks=tuple(kept))


@cache
def examples() -> list[Example]:
    return [
        Example(
            number,
            one["title"],
            one["text"],
            f"data:image/svg+xml;base64,{b64encode(asset(one['picture']).encode()).decode()}",
            _spec_of(one),
            one.get("sweep"),
            {"view": one.get("view", "Overview"), **one.get("query", {})},
        )
        for number, one in enumerate(asset("examples.toml")["example"])
    ]


@cache
def demo_examples() -> dict[str, Example]:
    """Those that the demo allows, by their runs' IDs."""
    each = (one for one in examples() if not one.sweep and is_allowed(one.spec))
    return {request_id(one.spec): one for one in each}


def working_demo_examples(runs: Runs) -> list[tuple[Example, State | None]]:
    """The demo's examples, each with its run's state.

    One that failed, as a download does with no network, is left out: no visitor can mend that.
    """
    states = {run.id: run.state for run in runs.latest()}
    each = ((one, states.get(run)) for run, one in demo_examples().items())
    return [(one, state) for one, state in each if state != State.FAILED]


def compute_demo_examples() -> None:
    """Queue those that are not there yet, the quickest first, so that one is soon ready."""
    runs, each = Runs(), demo_examples()
    for run in sorted(each, key=lambda run: rough_seconds(each[run].spec)):
        runs.resume(runs.launch(each[run].spec, run_id=run))
