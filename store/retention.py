"""Deleting what has been kept long enough."""

from store import workers
from store.database import Database
from store.turns import IN_QUEUE

_BATCH_TURNS = 500


async def purge_batch(db: Database, days: float) -> int:
    """Deletes old turns' audio and page content, and returns how many turns it took. What was said stays.

    A call that still waits for its approval keeps what it needs to run. Its turn is purged again once it has ended.
    """
    count: int = await db.fetchval(
        f"""
        WITH expired AS (
            UPDATE turns SET purged = true, snapshot = NULL, source_page = NULL WHERE request_id IN (
                SELECT request_id FROM turns
                WHERE NOT purged AND created_at < now() - $1 * interval '1 day' AND NOT {IN_QUEUE}
                LIMIT $2 FOR NO KEY UPDATE
            ) RETURNING request_id, state
        ), audio AS (
            UPDATE phrases SET pcm = NULL FROM expired WHERE phrases.request_id = expired.request_id
        ), packs AS (
            DELETE FROM pack_snapshots USING expired
            WHERE pack_snapshots.request_id = expired.request_id AND state <> 'waiting'
        ), calls AS (
            UPDATE steps SET arguments = '{{}}', outcome = CASE WHEN outcome IS NOT NULL THEN
                json_build_object(CASE WHEN succeeded THEN 'result' ELSE 'error' END, 'No longer kept.') END
            FROM expired WHERE steps.request_id = expired.request_id AND call_id IS NOT NULL
                AND (outcome IS NOT NULL OR state <> 'waiting')
            RETURNING call_id
        ), faulty_calls AS (
            UPDATE steps SET problem = 'No longer kept.' FROM expired
            WHERE steps.request_id = expired.request_id AND problem IS NOT NULL AND call_id IS NULL
        ), asked AS (
            DELETE FROM approvals USING calls WHERE approvals.call_id = calls.call_id
        )
        SELECT count(*) FROM expired
        """,
        days,
        _BATCH_TURNS,
    )
    return count


async def purge_recording(db: Database, days: float) -> bool:
    """One at a time, since each may be hundreds of megabytes. False when none is due."""
    return bool(
        await db.fetchval(
            """
            DELETE FROM recordings WHERE id = (
                SELECT id FROM recordings WHERE created_at < now() - $1 * interval '1 day' LIMIT 1
            ) RETURNING true
            """,
            days,
        )
    )


async def drop_leftovers(db: Database) -> None:
    await db.execute(
        """
        DELETE FROM snapshots WHERE expires_at < now();
        DELETE FROM drafts WHERE created_at < now() - interval '5 minutes';
        DELETE FROM phrase_starts WHERE noted_at < now() - interval '1 hour';
        DELETE FROM replays WHERE created_at < now() - interval '1 hour';
        DELETE FROM looks WHERE at < now() - interval '1 year';
        DELETE FROM invites WHERE expires_at < now();
        DELETE FROM connections WHERE expires_at < now();
        DELETE FROM clients WHERE expires_at < now() - interval '1 day';
        """
    )
    await workers.forget_dead(db)
