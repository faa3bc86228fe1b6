"""The commands of `mia`. Each imports what it needs, so that `mia --help` is instant."""

from typing import Annotated

import typer

from mia_engine.cli import canaries, defending, documents, launch, manage, reviewing, risk
from mia_engine.cli.options import Scheduler

app = typer.Typer(
    help="Shows how much a model, or a synthetic table, gives away about the records behind it.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        dashboard()


@app.command()
def dashboard(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
    address: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Open no browser.")] = False,
    demo: Annotated[
        bool, typer.Option("--demo", help="A public demo: catalogue data only, and small runs.")
    ] = False,
    open_to_all: Annotated[
        bool, typer.Option("--open", help="Listen beyond loopback with no sign-in, knowingly.")
    ] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ADDRESS_OR_DOMAIN",
            help="Ask for sign-in, and let in this email address or domain; repeat for more.",
        ),
    ] = None,
    allowed_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name that visitors use; repeat for more."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Start the dashboard."""
    from mia_engine.cli.serve import serve

    serve(
        port,
        address,
        browser=not no_browser,
        demo=demo,
        open_to_all=open_to_all,
        allow=allow or [],
        allowed_hosts=allowed_host or [],
        scheduler=scheduler,
    )


for command in (
    launch.audit,
    manage.runs,
    manage.show,
    manage.scores,
    risk.risk,
    manage.cancel,
    launch.resume,
    defending.defend,
    reviewing.review,
    reviewing.compare,
    manage.delete,
    manage.forget,
    manage.cache,
):
    app.command()(command)
app.command("list")(manage.list_catalogue)
app.add_typer(canaries.app, name="canaries")
for name, document in documents.COMMANDS.items():
    app.command(name)(document)
