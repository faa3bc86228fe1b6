"""Results and progress in a terminal."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Table

from mia_engine.cli.reference import allowed, shown
from mia_engine.core.wording import duration
from mia_engine.pipeline.repair.candidates import cannot_be_repaired
from mia_engine.present import (
    answer,
    file_parts,
    ladder,
    model_file,
    people,
    recitation,
    repair,
    resplit,
    trials,
)
from mia_engine.present.comparing import comparison_rows
from mia_engine.present.drift import drift_lines
from mia_engine.present.follow_up import FollowUp
from mia_engine.present.groups import group_tables, not_tested_lines, on_withheld, small_groups_line
from mia_engine.present.own_risk import words as own_risk
from mia_engine.present.remarks import on_others
from mia_engine.present.reviewed import label_and_word, limit_sentence, log_rows
from mia_engine.present.side_tables import side_tables
from mia_engine.present.synthetic import mend
from mia_engine.present.synthetic.sections import sections
from mia_engine.present.tables import (
    attack_rows,
    ensemble_sentence,
    skipped_lines,
    target_facts,
)
from mia_engine.present.waiting import first_reading, place_in_queue
from mia_engine.review.assessment import Assessment
from mia_engine.review.detection import DetectionLimit
from mia_engine.review.result import Result
from mia_engine.review.result.recitation import CanaryRow
from mia_engine.runs.manager import Runs
from mia_engine.runs.reviews import ReviewLog
from mia_engine.runs.store import Run, State
from mia_engine.runs.trials import Delivered, Trial, are_repairs, confirmed

_STYLES = {"bad": "bold red", "clear": "bold green", "open": "bold yellow"}
_STYLES |= {"faint": "bold gold3", "moderate": "bold dark_orange3"}
_GROUPS_SHOWN = 5
_PLAIN_SECONDS = 5
_ON_THE_ATTACKS = (
    "TPR is the share of members found, at an FPR of false alarms. RTA is its average up to that "
    "rate. Each interval in this table is for its own figure alone. The others allow for the "
    "choice among attacks, and so are a little wider."
)


def _console() -> Console:
    """A console that keeps users' text as text, and is wide if it writes to a file."""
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


def print_table(title: str, rows: Sequence[dict[str, Any]]) -> None:
    console = _console()
    console.print(title, style="bold")
    if rows:
        console.print(_table(rows))


def print_lines(title: str, *lines: str, style: str = "") -> None:
    """A paragraph, under its title if it has one. No line is broken, so commands can be copied."""
    console = _console()
    if title:
        console.print(title, style="bold")
    if lines:
        console.print("\n".join(lines) + "\n", style=style, soft_wrap=True)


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
            step = now.step
            left = f"about {duration(now.seconds_left)} left" if now.seconds_left else ""
            if now.state == State.QUEUED:
                step, left = place_in_queue(runs.ahead_of(now)), ""
            bar.update(task, description=step, completed=now.progress, left=left)
            new = step.partition(" (")[0] != said or time.monotonic() - said_at > _PLAIN_SECONDS
            if step and new and now.state.active and not console.is_terminal:
                said, said_at = step.partition(" (")[0], time.monotonic()
                print(f"{now.progress:4.0%} {step}{left and ', '}{left}", file=sys.stderr)
    return now


def print_waiting(run: Run, ahead: Sequence[Run]) -> None:
    _console().print(f"{run.title} (run {run.id}, {run.state})\n\n{place_in_queue(ahead)}.")


def print_result(run: Run, found: Assessment, tried: FollowUp | None = None) -> None:
    console, result = _console(), found.result
    console.print(f"{run.title} (run {run.id}, {run.state})\n")
    if run.error:
        console.print(f"{run.error}\n", style="red")
    _print_answer(found, tried)
    if resplit.would_help(found):
        console.print(resplit.advice(found.result))
    if result.target and result.spec.data.generates:
        scope = [recitation.NOT_PRETRAINING, result.facts.chat_note, *result.facts.assumed]
        console.print(" ".join(filter(None, scope)))
    elif result.target and result.target.assumed:
        console.print(" ".join(result.facts.assumed))
    if run.state.active and (reading := first_reading(result)):
        console.print(f"\nProvisional: {'. '.join(reading)}")
    if small := small_groups_line(result):
        console.print(f"{small} The dashboard lists them under “Who is at risk?”.")
    for title, line in drift_lines(result).items():
        console.print(f"\n{title}. {line}")
    for finding, message in answer.things_to_know(found):
        console.print(f"\nWarning ({finding.code}): {message}", style="yellow")
    if result.target:
        console.print(
            "\n" + " · ".join(f"{key}: {one}" for key, one in target_facts(result).items())
        )
    if rows := attack_rows(result):
        console.print(_table(rows))
        console.print(f"{_ON_THE_ATTACKS}\n", style="dim")
        if not result.synthetic:
            print_table(ladder.TITLE, ladder.ladder_rows(found.stored))
        if attacker := on_others(result):
            print_lines(attacker)
    _print_file(found)
    if result.people and (rows := people.people_rows(result)):
        counted = people.people_count(result.people, result.spec.subject.words)
        print_table(f"{people.TITLE}: {counted}", rows)
    _print_sections(result)
    if result.own_risk and result.own_risk.records:
        print_lines("", f"{own_risk.headline(result.own_risk)} See: mia risk {result.run}")
    for line in skipped_lines(result):
        console.print(line)
    for attack in result.working.values():
        if sentence := ensemble_sentence(attack):
            console.print(sentence)
        for group in attack.groups:
            if group.held_out.leaks:
                console.print(f"  Leaks: {group.group} (AUC {group.held_out.auc:.2f})")
    for title, rows in (recitation.tables(result) | side_tables(result)).items():
        console.print(title, style="bold")
        console.print(_table(rows))
    for line in on_withheld(one for rows in group_tables(result).values() for one in rows):
        console.print(line, style="dim")
    for line in not_tested_lines(result.groups) if result.groups else []:
        console.print(line, style="dim")


def _print_sections(result: Result) -> None:
    console = _console()
    for one in sections(result):
        console.print(one.title, style="bold")
        console.print(one.text)
        if one.rows:
            console.print(_table(one.rows))
            console.print(one.caption, style="dim")
        console.print()


def _print_file(found: Assessment) -> None:
    console, file = _console(), model_file.reading(found.stored)
    if (lines := model_file.in_brief(found)) or file:
        console.print(model_file.TITLE, style="bold")
        for line in lines:
            console.print(line)
        rows = file_parts.part_rows(file, file_parts.FEW_PARTS) if file else []
        console.print(_table(rows) if rows else "")


def print_trials(audit: Result, tried: Sequence[Trial], delivered: Delivered | None) -> None:
    """The answer comes last, where it stays on the screen."""
    console, (headline, summary) = _console(), trials.recommendation(tried)
    check = confirmed(tried) if are_repairs(tried) else None
    if rows := trials.trial_rows(tried):
        console.print(_table(rows))
    # Once one is confirmed, the table says enough of those that are beyond.
    unexplained = [one for one in tried if not (check and one.standing == "beyond")]
    for name, why in trials.reasons(unexplained):
        console.print(f"{name}: {why}", style="dim")
    if check:
        _print_repair(check.assessment)
    console.print(f"\n{headline}", style="bold")
    more = trials.on_left_out(audit, tried), mend.on_close_rows(tried)
    console.print(" ".join(filter(None, (summary, *more))))
    if not are_repairs(tried):
        if not cannot_be_repaired(audit):
            console.print("For a repaired model to release, add --out FOLDER.")
    elif check:
        if not delivered:
            console.print("\nTo write it, add --out FOLDER.")
            return
        console.print(
            f"\nWrote {delivered.file}, whose audit is run {delivered.run}.", soft_wrap=True
        )
        console.print(repair.what_may_leave(check.assessment))
    else:
        console.print(f"{audit.facts.not_repairable} Nothing was written.".strip())


def _print_repair(found: Assessment) -> None:
    console = _console()
    said = (
        repair.what_was_done(found.result),
        repair.on_confirming(found),
        repair.on_its_test(found),
    )
    if changes := mend.change_rows(found.result):
        console.print(_table(changes))
    console.print("", *filter(None, said), sep="\n")
    console.print(_table(repair.usefulness_rows(found.result)))
    if rows := repair.group_rows(found):
        console.print(_table(rows[:_GROUPS_SHOWN]))
        console.print(f"{repair.on_groups(found)} The report has them all.", style="dim")


def _print_answer(found: Assessment, tried: FollowUp | None) -> None:
    console = _console()
    for card in [*answer.cards(found), *([tried.card] if tried else [])]:
        console.print(
            f"{card.headline} [{card.answer}]" if card.answer else card.headline,
            style=_STYLES.get(card.tone, "bold"),
        )
        console.print(f"{card.summary}\n")
    if step := (tried and tried.next_step) or answer.next_step_line(found):
        console.print(f"Next step: {step}")
    if tried and are_repairs(tried.trials):
        command, words = (
            f"mia defend {found.result.run} --out FOLDER",
            trials.words_of(tried.trials),
        )
        if chosen := confirmed(tried.trials):
            console.print(f"The {words.fixed} {words.thing}'s audit is run {chosen.run.id}.")
        if tried.card.tone == "clear":
            console.print(f"For its files: {command}", soft_wrap=True)
        elif tried.card.tone and trials.is_open(tried.trials) and not tried.is_stuck:
            console.print(f"To finish the search: {command}", soft_wrap=True)


def print_review(
    found: Assessment, tried: FollowUp | None, log: ReviewLog, limit: DetectionLimit | None
) -> None:
    console, review = _console(), found.review
    _print_answer(found, tried)
    if limit:
        console.print(limit_sentence(limit, found.result))
    spec, values = found.result.spec, review.by_key()
    if spec.data.synthesises:
        del values["release"]
    console.print(
        _table({"Key": key, "Value": label_and_word(key, one)[1]} for key, one in values.items())
    )
    if log.changes:
        console.print(_table(log_rows(log, spec.subject.words)))


def print_canaries(rows: list[CanaryRow]) -> None:
    console = _console()
    console.print(_table(recitation.canary_rows(rows)))
    console.print(f"{recitation.HOW_CANARIES_WORK} In brackets are the lowest and the highest.")
    console.print(recitation.on_canaries(rows), style="bold")


def print_comparison(assessed: Sequence[Assessment]) -> None:
    _console().print(_table(comparison_rows(assessed)))


def _state(run: Run, place: int | None) -> str:
    if run.state == State.FINISHED:
        return run.state
    return f"{run.state} (number {place})" if place else f"{run.state} ({run.progress:.0%})"


def print_runs(
    runs: Sequence[Run], places: Mapping[str, int], standings: Mapping[str, str | None]
) -> None:
    """`places` has each waiting run's place in the queue."""
    rows = [
        {
            "Run": run.id,
            "What": f"{run.title}: {run.note}" if run.note else run.title,
            "State": _state(run, places.get(run.id)),
            "Verdict": ", ".join(filter(None, (run.verdict, standings[run.id]))),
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
        if entry.get("table_summary"):
            console.print(f"    For a synthetic table: {entry['table_summary']}")
        if "ready" in entry:
            state = "Ready." if entry["ready"] else f"Downloads on first use. {entry['by_hand']}"
            console.print(f"    {entry['records']:,} records. {state}", style="dim")
        for one in entry["settings"]:
            console.print(f"    {one['key']} = {shown(one)}  ({allowed(one)})", style="dim")
