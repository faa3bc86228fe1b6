"""The commands of a review: recording it, and comparing a new version with the last."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from mia_engine.cli.options import AsJson, FailOnLeak, FailOnTolerance, RunId, share
from mia_engine.core.errors import InputError


def review(
    run: RunId,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change the review, as in tolerance.tpr=0.05 or owner=Risk; repeat for more.",
        ),
    ] = None,
    as_json: AsJson = False,
    fail_on_leak: FailOnLeak = False,
    fail_on_tolerance: FailOnTolerance = False,
) -> None:
    """Show or change a run's review. The dashboard and the report read the same one."""
    from mia_engine.cli.display import print_review
    from mia_engine.cli.gates import Gates
    from mia_engine.present.answer import assessment_json
    from mia_engine.present.follow_up import follow_up
    from mia_engine.present.protected import column_named, group_columns
    from mia_engine.present.reviewed import limit_of
    from mia_engine.present.shareable import for_a_summary
    from mia_engine.runs.manager import Runs
    from mia_engine.spec.review import key_of

    runs = Runs()
    stored = runs.review(run)
    result, typed = stored.folder.result(), {}
    for pair in changes or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, and '{pair}' has no =.")
        typed[key_of(key)] = value.strip()
    if result.spec.data.synthesises and "release" in typed:
        raise InputError("release is for a model. A synthetic table is taken to be shared whole.")
    if names := typed.get("groups.columns"):
        columns = group_columns(stored.folder, result)
        named = (column_named(one, columns) for one in names.split(",") if one.strip())
        typed["groups.columns"] = ",".join(named)
    if typed:
        stored.change(typed)
    found, log = stored.assess(), stored.log()
    limit = limit_of(stored.folder, found.result)
    if as_json:
        printed = {"format": log.format, "run": run, **found.review.model_dump(mode="json")}
        if found.tolerance:
            printed["tolerance"] = found.tolerance.to_json() | printed["tolerance"]
        printed["assessment"] = assessment_json(found)
        printed["detection_limit"] = limit and asdict(limit)
        printed["log"] = log.model_dump(mode="json")["changes"]
        print(json.dumps(printed, indent=2))
    else:
        print_review(
            for_a_summary(stored.folder, found), follow_up(runs, found, shared=True), log, limit
        )
    Gates(fail_on_leak, fail_on_tolerance).exit([found])


def compare(
    old: Annotated[str, typer.Argument(help="The run of the earlier version.")],
    new: Annotated[str, typer.Argument(help="The run of the new version.")],
    as_json: AsJson = False,
    fail_on_worse: Annotated[
        bool,
        typer.Option(
            "--fail-on-worse", help="Exit with 3 if it is worse, and 4 if that is not ruled out."
        ),
    ] = False,
    margin: Annotated[
        str,
        typer.Option(
            metavar="SHARE",
            help="To pass, a larger rise in members found must be ruled out. One that is shown "
            "fails, however small.",
        ),
    ] = "0.1",
) -> None:
    """Say whether a new version leaks more than the old, at the review's rate of false alarms."""
    from mia_engine.present.changes import HOW_COMPARED, change_json
    from mia_engine.runs.manager import Runs
    from mia_engine.runs.versions import compare_versions

    runs = Runs()
    change = compare_versions(runs, old, new, share("--margin", margin))
    printed = change_json(change, runs.folder(old).result(), runs.folder(new).result())
    if as_json:
        print(json.dumps(printed, indent=2))
    else:
        how = f"\n{HOW_COMPARED}" if change.comparable else ""
        print(f"[{change.direction}] {printed['summary']}{how}")
    if fail_on_worse or change.difference is None:
        raise typer.Exit(int(change.outcome))
