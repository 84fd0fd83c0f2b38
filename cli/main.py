"""The `sayso` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import sys
from typing import Annotated

import typer

from cli.commands import ask, backup, doctor, logs, phrases, say, serve, status, team, transcribe, up, users

app = typer.Typer(
    help="A self-hosted voice and chat assistant in Chrome. Start it with `sayso up`.",
    epilog="Settings are SAYSO_* variables, or lines of ./.env. "
    "The exit status is 1 for a failure, 2 for wrong usage and 130 when Ctrl-C cuts a command short.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (
    *(up.up, status.status, ask.ask, say.say, transcribe.transcribe),
    *(doctor.doctor, logs.logs, backup.backup, backup.restore, serve.serve),
):
    app.command()(command)
app.add_typer(users.app, name="users")
app.add_typer(phrases.app, name="phrases")
app.add_typer(team.app, name="team")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sayso {version('sayso')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="sayso")
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        from cli.failure import describe

        sys.exit(describe(error))
