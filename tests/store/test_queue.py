from contracts.settings import Settings
from store import queue

COPY = """
    INSERT INTO turns (request_id, chat_id, turn_id, client_id, text, state, cancel_requested)
    SELECT gen_random_uuid(), chat_id, turn_id + $2, client_id, text, 'queued', $3 FROM turns WHERE request_id = $1
"""


async def test_a_cancelled_command_makes_way_before_it_has_ended_but_not_without_bound(chat, db):
    request_id = await chat.send("Hello")
    await chat.outcome(request_id)
    settings = Settings(max_open_per_chat=2)

    async def admits(*cancelled):
        # Never committed, so no worker ends these commands.
        async with db.acquire() as connection:
            await (transaction := connection.transaction()).start()
            await connection.executemany(COPY, [(request_id, *turn) for turn in enumerate(cancelled, 1)])
            refusal = await queue.refusal(connection, chat.session_id, "Call Ada", settings)
            await transaction.rollback()
        return refusal is None

    assert not await admits(False, False)
    assert await admits(False, True)
    assert await admits(True, True, True)
    assert not await admits(True, True, True, True)
