import asyncio
from uuid import uuid4

import httpx
import pytest

from cli.client import Chat
from contracts.chat import ApprovalRequest
from contracts.errors import ChatDeleted, SetupError
from store.schema import migrate
from tests.support.model import CallTool, Hang
from tests.support.turns import CLICK, ask_to_pay, closed_history, decide, next_stage, offer_clicks, say, until


async def tables_with(db, text):
    tables = [row["tablename"] for row in await db.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    query = "SELECT true FROM {0} WHERE position($1 IN {0}::text) > 0 LIMIT 1"
    return {table for table in tables if await db.fetchval(query.format(table), text)}


async def fill_chat(chat, model, marker):
    """Leaves the marker in a phrase's command, one that waits for approval and one that is streaming."""
    page = {"source_page": f"https://site.example/{marker}", "snapshot": marker}
    context_id, _ = await offer_clicks(chat, marker)
    asking = await chat.register([CLICK], lambda _: ApprovalRequest(summary=marker, fingerprint="f"))
    hang = Hang()
    model.script(CallTool("click", {"ref": marker}), marker, CallTool("click", {}), hang)
    await chat.connection.call("page_snapshot", page | {"context_id": str(context_id)})
    phrase = await say(chat, "Click the save button.", context_id)
    await chat.outcome(phrase.request_id)
    waiting = await chat.send(marker, context_id=asking)
    await next_stage(chat, waiting, "approval")
    streaming = await chat.send(marker)
    await hang.opened
    await chat.connection.call("page_snapshot", page | {"context_id": str(context_id)})
    return phrase, (waiting, streaming), hang


@pytest.mark.parametrize("what", ["chat", "user"])
async def test_deleting_cancels_the_work_and_leaves_no_content(asr, model, db, temporal, what):
    name, marker = str(uuid4()), uuid4().hex
    token = asr.new_user(name=name)
    async with Chat(asr.url, token) as chat:
        phrase, commands, hang = await fill_chat(chat, model, marker)
        assert await tables_with(db, marker) == {"turns", "steps", "approvals", "snapshots"}
        if what == "chat":
            await chat.connection.call("delete_chat", {"session_id": str(chat.session_id)})
            with pytest.raises(ChatDeleted):
                await chat.send(marker, commands[1])
        else:
            assert (await asyncio.to_thread(asr.sayso, "users", "delete", name, "--yes")).returncode == 0
        await hang.closed
        for request_id in commands:
            await closed_history(temporal, f"command-{request_id}")
            assert (await temporal.get_workflow_handle(f"command-{request_id}").result())["state"] == "cancelled"
    assert await tables_with(db, marker) == await tables_with(db, str(phrase.phrase_id)) == set()
    again = httpx.post(
        f"{asr.url}/auth/nats",
        json={"session_id": str(chat.session_id), "role": "ui"},
        headers={"Authorization": f"Bearer {token}"},
    )
    assert again.status_code == (410 if what == "chat" else 401)


async def test_chats_are_listed_newest_first_until_deleted(stack, chat):
    await chat.ask("First chat")
    async with Chat(stack.url, chat.connection.token) as second:
        await second.ask("Second chat")
        listed = (await chat.connection.call("chats", {}))["chats"]
        assert [entry["title"] for entry in listed] == ["Second chat", "First chat"]
        await chat.connection.call("delete_chat", {"session_id": str(second.session_id)})
    assert (await chat.connection.call("chats", {}))["chats"] == listed[1:]


async def test_the_schedule_deletes_old_audio_and_page_content_and_keeps_what_was_said(asr, chat, model, db, temporal):
    old, recent = uuid4().hex, uuid4().hex
    phrases = {}
    for marker in (old, recent):
        context_id, _ = await offer_clicks(chat, marker)
        page = {"context_id": str(context_id), "source_page": f"https://site.example/{marker}", "snapshot": marker}
        await chat.connection.call("page_snapshot", page)
        model.script(CallTool(marker, {}), CallTool("click", {"ref": marker}), "Clicked.")
        phrases[marker] = await say(chat, "Click the save button.", context_id)
        await chat.outcome(phrases[marker].request_id)
    waiting, approval, _ = await ask_to_pay(chat, model)
    before = await chat.history()
    aging = "UPDATE turns SET created_at = now() - $2 * interval '1 day' WHERE request_id = $1"
    await db.executemany(aging, [(phrases[old].request_id, 7.1), (waiting, 7.1), (phrases[recent].request_id, 6.9)])

    await temporal.get_schedule_handle("retention").trigger()

    async def has_audio(marker):
        return await db.fetchval("SELECT pcm IS NOT NULL FROM phrases WHERE id = $1", phrases[marker].phrase_id)

    async def is_purged():
        return not await has_audio(old)

    await until(is_purged)
    assert (await tables_with(db, old), await tables_with(db, recent)) == (set(), {"turns", "steps"})
    assert (await has_audio(recent), await chat.history()) == (True, before)
    await decide(chat, waiting, approval, True)
    assert (await chat.outcome(waiting)).state == "done"
    assert [event.data["arguments"] for event in chat.events if event.kind == "widget_tool"][-1] == {"ref": "pay"}


async def test_an_older_sayso_leaves_a_newer_database_alone(db):
    await db.execute("INSERT INTO migrations VALUES (9999)")
    try:
        with pytest.raises(SetupError):
            await migrate(db)
    finally:
        await db.execute("DELETE FROM migrations WHERE number = 9999")
