"""The migrations: applying them, and whether this installation and the database have the same."""

from pathlib import Path

from contracts.errors import SetupError, VersionMismatch
from store.database import Database, Lock, Queries, transaction

MIGRATIONS = {int(path.name[:4]): path for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))}


def latest_migration() -> int:
    return max(MIGRATIONS)


async def applied_migration(db: Queries) -> int:
    number: int = await db.fetchval("SELECT coalesce(max(number), 0) FROM migrations")
    return number


async def check_version(db: Database) -> None:
    ours, theirs = latest_migration(), await applied_migration(db)
    if theirs != ours:
        age = "newer" if ours > theirs else "older"
        raise VersionMismatch(
            f"This worker's Sayso is {age} than the server's: it needs migration {ours}, and the database has {theirs}."
        )


async def migrate(db: Database) -> None:
    async with transaction(db, Lock.MIGRATIONS) as connection:
        await connection.execute("CREATE TABLE IF NOT EXISTS migrations (number integer PRIMARY KEY)")
        applied = await applied_migration(connection)
        if applied > latest_migration():
            raise SetupError("The database was written by a newer Sayso.", action="Upgrade this installation.")
        for number, path in MIGRATIONS.items():
            if number > applied:
                await connection.execute(path.read_text(encoding="utf-8"))
                await connection.execute("INSERT INTO migrations VALUES ($1)", number)
