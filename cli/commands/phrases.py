import re
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID

import typer

from cli.terminal import JsonFlag

app = typer.Typer(help="Find phrases whose recognition failed, and run them again.", no_args_is_help=True)

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def _parse_since(text: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})\s*([smhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError:
        raise typer.BadParameter("give an age such as 30m, 2h or 7d, or a time such as 2027-01-31T09:00") from None


def _parse_id(text: str) -> UUID:
    try:
        return UUID(text.strip().removeprefix("phrase-"))
    except ValueError:
        raise typer.BadParameter("give a phrase's id, or its workflow's") from None


Since = Annotated[
    datetime | None,
    typer.Option(parser=_parse_since, metavar="WHEN", help="An age (30m, 2h, 7d) or an ISO 8601 time."),
]


@app.command("list")
def list_phrases(since: Since = None, as_json: JsonFlag = False) -> None:
    """List the failed phrases that have not recovered. The oldest come first."""
    from cli.database import with_database
    from store import phrases

    failed = with_database(lambda db, _: phrases.list_failed(db, since))
    for phrase in failed:
        row = (
            f"{phrase.phrase_id}  {phrase.spoken_at.astimezone():%Y-%m-%d %H:%M:%S}  {phrase.seconds:4.1f} s  "
            f"{phrase.code:15}  {phrase.user}{'' if phrase.has_audio else '  (audio expired)'}"
        )
        print(phrase.model_dump_json() if as_json else row)
    if not failed:
        typer.echo("No failed phrases.", err=True)


@app.command()
def replay(
    phrase_id: Annotated[
        UUID | None, typer.Argument(parser=_parse_id, metavar="ID", help="One phrase, from `phrases list`.")
    ] = None,
    since: Since = None,
    as_json: JsonFlag = False,
) -> None:
    """Recognise failed phrases again from their stored audio. The text reaches its chat, and waits there for Send.

    Exits with 1 if any of them fails again.
    """
    if (phrase_id is None) == (since is None):
        raise typer.BadParameter("give either a phrase's id or --since")

    import asyncio

    from cli.replay import replay_phrases
    from contracts.settings import load_settings

    if not asyncio.run(replay_phrases(load_settings(), phrase_id, since, as_json=as_json)):
        raise typer.Exit(1)
