"""The weather cache, and the count of requests that keeps every process within one rate limit."""

from datetime import timedelta

from contracts.flight import Reading, WeatherGap
from store.database import Database, Lock, transaction


async def list_due(db: Database, codes: list[str], age: timedelta) -> list[str]:
    """The airports with no reading fetched that recently. Those that failed come last, so that they block no other."""
    rows = await db.fetch(
        """
        SELECT code FROM unnest($1::text[]) AS code LEFT JOIN flight_weather USING (code)
        WHERE fetched_at IS NULL OR fetched_at < now() - $2::interval
        ORDER BY failure IS NOT NULL, fetched_at NULLS FIRST, code
        """,
        codes,
        age,
    )
    return [row["code"] for row in rows]


async def is_behind(db: Database, age: timedelta) -> bool:
    """Whether a reading that old has not even been asked for again."""
    behind = "SELECT true FROM flight_weather WHERE failure IS NULL AND fetched_at < now() - $1::interval LIMIT 1"
    return bool(await db.fetchval(behind, age))


async def save_reading(db: Database, code: str, reading: Reading) -> None:
    await db.execute(
        """
        INSERT INTO flight_weather VALUES ($1, $2, now())
        ON CONFLICT (code) DO UPDATE SET reading = excluded.reading, fetched_at = now(), failure = NULL
        """,
        code,
        reading,
    )


async def note_failure(db: Database, codes: list[str], failure: WeatherGap) -> None:
    await db.execute(
        """
        INSERT INTO flight_weather (code, failure) SELECT unnest($1::text[]), $2
        ON CONFLICT (code) DO UPDATE SET failure = $2
        """,
        codes,
        failure,
    )


async def count_outcomes(db: Database) -> dict[WeatherGap | None, int]:
    """How many airports' last requests failed for each reason. None counts those that did not."""
    return {row[0]: row[1] for row in await db.fetch("SELECT failure, count(*) FROM flight_weather GROUP BY failure")}


async def pause_calls(db: Database, pause: timedelta) -> None:
    """A pause is kept as a call that is dated at its end."""
    await db.execute("INSERT INTO flight_weather_calls (made_at) VALUES (now() + $1::interval)", pause)


async def claim_call(db: Database, per_minute: int) -> bool:
    """Counts one request, unless that many have been made in the last minute, or calls are paused."""
    async with transaction(db, Lock.WEATHER) as connection:
        await connection.execute("DELETE FROM flight_weather_calls WHERE made_at < now() - interval '1 minute'")
        return bool(
            await connection.fetchval(
                """
                INSERT INTO flight_weather_calls SELECT WHERE (SELECT count(*) FROM flight_weather_calls) < $1
                    AND NOT EXISTS (SELECT FROM flight_weather_calls WHERE made_at > clock_timestamp())
                RETURNING true
                """,
                per_minute,
            )
        )
