from typing import Annotated

import typer

from cli.terminal import JsonFlag

app = typer.Typer(help="Add users, pair their browsers and take their access away.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The user's name.")]


@app.command()
def add(
    name: Name, operator: Annotated[bool, typer.Option("--operator", help="Show them links to workflows.")] = False
) -> None:
    """Add a user and print their access token. It cannot be shown again."""
    from cli.database import with_database
    from store import users

    print(with_database(lambda db, _: users.add_user(db, name, operator=operator)))


@app.command()
def token(name: Name) -> None:
    """Print one more access token for a user, such as for a script."""
    from cli.database import with_database
    from store import users

    print(with_database(lambda db, _: users.add_token(db, name)))


@app.command()
def invite(name: Name) -> None:
    """Print a link that pairs one browser, once, within a day."""
    from cli.database import with_database
    from contracts.settings import Settings
    from store import users
    from store.database import Database

    async def create_link(db: Database, settings: Settings) -> str:
        return f"{settings.edge_url}/welcome#{await users.create_invite(db, name)}"

    print(with_database(create_link))


@app.command("list")
def list_users(as_json: JsonFlag = False) -> None:
    """List the users. The id is what Temporal's SaysoUser attribute holds."""
    from cli.database import with_database
    from store import users

    for user in with_database(lambda db, _: users.list_users(db)):
        access = f"{user.tokens} token{'s' * (user.tokens > 1)}" if user.tokens else "revoked"
        kind = "operator" if user.operator else "user"
        print(user.model_dump_json() if as_json else f"{user.id}  {kind:8}  {access:9}  {user.name}")


@app.command()
def revoke(name: Name) -> None:
    """Withdraw all of a user's tokens and links. Their connections are closed, and their chats stay."""
    from cli.database import with_database
    from store import users

    with_database(lambda db, _: users.revoke(db, name))
    print(f"Revoked all access of {name}.")


@app.command()
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete a user with their chats and audio, for good. Their commands are cancelled."""
    from cli.database import with_database
    from store import users

    if not yes:
        typer.confirm(f"Delete {name} and all their chats and audio?", abort=True)
    with_database(lambda db, _: users.delete_user(db, name))
    print(f"Deleted {name}.")
