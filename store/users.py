"""Users, their access tokens and their pairing links. Secrets are stored only as hashes."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

from pydantic import BaseModel

from contracts.errors import BadRequest, Conflict, InviteInvalid, NotFound
from store import chats
from store.database import Database, Queries, transaction

MAX_NAME_CHARACTERS = 64


class User(BaseModel):
    id: UUID
    name: str
    operator: bool
    tokens: int
    created_at: datetime


def digest(secret: str) -> bytes:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).digest()


async def add_user(db: Database, name: str, *, operator: bool = False) -> str:
    """Returns the new user's first access token."""
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name == name.strip()):
        raise BadRequest(
            f"A name has 1 to {MAX_NAME_CHARACTERS} printable characters and no space at either end.",
            action="Choose another.",
        )
    async with transaction(db) as connection:
        user_id = await connection.fetchval(
            "INSERT INTO users (name, operator) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id", name, operator
        )
        if user_id is None:
            raise Conflict(f"There is already a user named {name}.", action="Choose another name, or invite them.")
        return await _issue_token(connection, user_id, paired=False)


async def add_token(db: Database, name: str) -> str:
    return await _issue_token(db, await _find(db, name), paired=False)


async def list_users(db: Database) -> list[User]:
    rows = await db.fetch(
        "SELECT *, (SELECT count(*) FROM access_tokens WHERE user_id = users.id) AS tokens FROM users ORDER BY name"
    )
    return [User(**row) for row in rows]


async def has_paired(db: Database, name: str) -> bool:
    return bool(
        await db.fetchval(
            "SELECT true FROM access_tokens JOIN users ON users.id = user_id WHERE name = $1 AND paired", name
        )
    )


async def revoke(db: Database, name: str) -> None:
    """Withdraws every token and pairing link of the user. Their chats stay."""
    async with transaction(db) as connection:
        user_id = await _find(connection, name)
        await connection.execute("DELETE FROM invites WHERE user_id = $1", user_id)
        await connection.execute("DELETE FROM access_tokens WHERE user_id = $1", user_id)


async def revoke_token(db: Database, token: str) -> None:
    await db.execute("DELETE FROM access_tokens WHERE sha256 = $1", digest(token))


async def delete_user(db: Database, name: str) -> None:
    async with transaction(db) as connection:
        user_id = await _find(connection, name)
        await chats.erase(connection, user_id)
        await connection.execute("DELETE FROM users WHERE id = $1", user_id)


async def create_invite(db: Database, name: str) -> str:
    secret = secrets.token_urlsafe(32)
    await db.execute(
        "INSERT INTO invites VALUES ($1, $2, now() + interval '1 day')", digest(secret), await _find(db, name)
    )
    return secret


async def invited_user(db: Database, secret: str) -> str:
    name: str | None = await db.fetchval(
        "SELECT name FROM invites JOIN users ON users.id = user_id WHERE sha256 = $1 AND expires_at > now()",
        digest(secret),
    )
    if name is None:
        raise InviteInvalid
    return name


async def redeem_invite(db: Database, secret: str, *, by_extension: bool = True) -> tuple[str, str]:
    """Uses the link up, and returns the user's name and a new access token."""
    async with transaction(db) as connection:
        user = await connection.fetchrow(
            """
            DELETE FROM invites USING users WHERE users.id = user_id AND sha256 = $1 AND expires_at > now()
            RETURNING user_id, name
            """,
            digest(secret),
        )
        if user is None:
            raise InviteInvalid
        return user["name"], await _issue_token(connection, user["user_id"], paired=by_extension)


async def _find(db: Queries, name: str) -> UUID:
    user_id: UUID | None = await db.fetchval("SELECT id FROM users WHERE name = $1", name)
    if user_id is None:
        raise NotFound(f"There is no user named {name}.", action="See `sayso users list`.")
    return user_id


async def _issue_token(db: Queries, user_id: UUID, *, paired: bool) -> str:
    token = f"sayso_{secrets.token_urlsafe(32)}"
    await db.execute("INSERT INTO access_tokens VALUES ($1, $2, $3)", digest(token), user_id, paired)
    return token
