"""Results and progress in a terminal."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table

from mia_engine.reference import allowed, shown
from mia_engine.review.comparing import comparison_rows
from mia_engine.review.side_tables import side_tables
from mia_engine.review.tables import attack_rows, ensemble_sentence, target_facts
from mia_engine.review.tolerance import STANDINGS
from mia_engine.review.verdict import HEADLINES
from mia_engine.review.wording import duration
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State

_STYLES = {"leak": "bold red", "no-evidence": "bold green", "inconclusive": "bold yellow"}
_PLAIN_SECONDS = 5


def _console() -> Console:
    """Without markup, since users' text must stay text; and wide, if a file is listening."""
    width = None if sys.stdout.isatty() else 120
    return Console(markup=False, highlight=False, emoji=False, width=width)


def _table(rows: Iterable[dict[str, Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        if not table.columns:
            for name in row:
                table.add_column(name, overflow="fold")
        table.add_row(*map(str, row.values()))
    return table


def wait_for(runs: Runs, run: str) -> Run:
    """Follow a run on standard error: with a bar in a terminal, and otherwise line by line."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
    )
    said, said_at = "", 0.0
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1, left="")
        for now in runs.follow(run):
            step = "Waiting in the queue" if now.state == State.QUEUED else now.step
            left = f"about {duration(now.seconds_left)} left" if now.seconds_left else ""
            bar.update(task, description=step, completed=now.progress, left=left)
            new = step.partition(" (")[0] != said or time.monotonic() - said_at > _PLAIN_SECONDS
            if step and new and now.state.active and not console.is_terminal:
                said, said_at = step.partition(" (")[0], time.monotonic()
                print(f"{now.progress:4.0%} {step}{left and ', '}{left}", file=sys.stderr)
    return now


def print_result(run: Run, result: dict[str, Any]) -> None:
    console, verdict = _console(), result["verdict"]
    console.print(f"{run.title} (run {run.id}, {run.state})\n")
    if run.error:
        console.print(f"{run.error}\n", style="red")
    console.print(
        f"{HEADLINES[verdict['level']]} [{verdict['level']}]", style=_STYLES[verdict["level"]]
    )
    console.print(verdict["summary"])
    if tolerance := result.get("tolerance"):
        console.print(
            f"{STANDINGS[tolerance['standing']]} of {tolerance['rule']}. {tolerance['summary']}"
        )
    for warning in result["warnings"]:
        console.print(f"\nWarning ({warning['code']}): {warning['message']}", style="yellow")
    if result["target"]:
        console.print(
            "\n" + " · ".join(f"{key}: {one}" for key, one in target_facts(result).items())
        )
    if rows := attack_rows(result):
        console.print(_table(rows))
    for name, attack in result["attacks"].items():
        if attack["status"] != "ok":
            console.print(f"{name}: {attack['status']}. {attack['reason']}")
        elif "paper_protocol" in attack:
            console.print(ensemble_sentence(attack))
            for group in attack["groups"]:
                if group["held_out"]["leaks"]:
                    console.print(f"  Leaks: {group['group']} (AUC {group['held_out']['auc']:.2f})")
    for title, rows in side_tables(result).items():
        console.print(title, style="bold")
        console.print(_table(rows))


def print_defences(rows: list[dict[str, str]], headline: str, summary: str) -> None:
    console = _console()
    console.print(_table(rows))
    console.print(headline, style="bold")
    console.print(summary)


def print_comparison(results: Sequence[dict[str, Any]]) -> None:
    _console().print(_table(comparison_rows(results)))


def print_runs(runs: Sequence[Run]) -> None:
    rows = [
        {
            "Run": run.id,
            "What": f"{run.title}: {run.note}" if run.note else run.title,
            "State": f"{run.state} ({run.progress:.0%})"
            if run.state != State.FINISHED
            else run.state,
            "Verdict": run.verdict or "",
            "Started": time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created)),
        }
        for run in runs
    ]
    example = "mia audit --dataset digits --model random-forest"
    _console().print(_table(rows) if rows else f"No runs yet. Try: {example}")


def print_catalogue(entries: Sequence[dict[str, Any]]) -> None:
    console = _console()
    for entry in entries:
        console.print(entry["name"], style="bold", end="  ")
        console.print(entry["summary"])
        if "ready" in entry:
            state = "Ready." if entry["ready"] else f"Downloads on first use. {entry['by_hand']}"
            console.print(f"    {entry['records']:,} records. {state}", style="dim")
        for one in entry["settings"]:
            console.print(f"    {one['key']} = {shown(one)}  ({allowed(one)})", style="dim")
