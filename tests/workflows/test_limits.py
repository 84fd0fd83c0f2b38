"""Temporal's own limits, and workflows that it no longer has."""

import asyncio
from uuid import uuid4

import pytest

from contracts.errors import BadSettings
from contracts.settings import load_settings
from tests.support.model import CallTool
from tests.support.turns import (
    CLICK,
    answer,
    ask_to_pay,
    closed_history,
    decide,
    lengthen,
    next_stage,
    offer_unanswered,
    outlast_an_outage,
)


async def test_a_long_history_is_left_behind_and_the_command_keeps_count(chat, model, temporal, replay):
    model.respond(lambda _: CallTool("click", {}))
    request_id = await chat.send("Keep clicking", context_id=await offer_unanswered(chat))
    for number in range(1, 11):
        call = await chat.next_event(lambda event, number=number: is_call(event, number))
        if number == 4:
            first_run = await lengthen(temporal, f"command-{request_id}")
        await answer(chat, call.data, result="clicked")
    turn = await chat.outcome(request_id)
    assert (turn.error.code, len(turn.actions), len(model.requests)) == ("tool_budget_exceeded", 10, 11)
    last = await closed_history(temporal, f"command-{request_id}")
    assert last.events[0].workflow_execution_started_event_attributes.continued_execution_run_id == first_run.run_id
    await replay(await first_run.fetch_history())
    await replay(last)


def is_call(event, number):
    return event.kind == "widget_tool" and event.data["sequence"] == number


async def test_an_approval_is_carried_to_the_next_run(chat, model, temporal):
    request_id, approval, payments = await ask_to_pay(chat, model)
    first_run = await lengthen(temporal, f"command-{request_id}")
    await decide(chat, request_id, approval, True)
    assert ((await chat.outcome(request_id)).state, len(payments)) == ("done", 1)
    assert (await first_run.describe()).status.name == "CONTINUED_AS_NEW"


async def test_an_outage_is_waited_out_where_it_adds_nothing_to_the_history(stack, chat, model, temporal):
    model.script(CallTool("click", {}), "Clicked.")
    request_id = await chat.send("Click", context_id=await offer_unanswered(chat))
    await outlast_an_outage(stack, chat, temporal, await next_stage(chat, request_id, "tool_call"))
    assert (await chat.outcome(request_id)).answer == "Clicked."


@pytest.fixture
async def slow_sending(db):
    await db.execute("""
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM pg_sleep(0.25); RETURN NULL; END $$;
        CREATE TRIGGER dawdle BEFORE UPDATE OF sent ON steps EXECUTE FUNCTION dawdle();
    """)
    yield
    await db.execute("DROP FUNCTION dawdle CASCADE")


async def test_a_browser_that_only_ever_registers_again_loses_its_slot(stack, chat, model, slow_sending):
    with stack.configured("core", browser_wait_seconds=0.5, max_requests_per_second=10_000):
        model.script(CallTool("click", {}))
        context_id = await offer_unanswered(chat)
        request_id = await chat.send("Click", context_id=context_id)
        ending = asyncio.create_task(next_stage(chat, request_id, "failed"))
        context = {"protocol": 2, "kind": "widget", "context_id": str(context_id), "tools": [CLICK]}
        while not ending.done():
            await chat.connection.call("browser_context", context)
    assert ending.result()["error"]["code"] == "browser_unavailable"
    # Two sendings use up its patience. A workflow task that times out repeats one.
    assert sum(is_call(event, 1) for event in chat.events) <= 4


async def test_terminating_a_command_that_waits_for_approval_withdraws_its_card(chat, model, temporal, db):
    request_id, _, _ = await ask_to_pay(chat, model)
    await temporal.get_workflow_handle(f"command-{request_id}").terminate()
    await db.execute("UPDATE turns SET seen_at = now() - interval '1 day' WHERE request_id = $1", request_id)
    turn = await chat.outcome(request_id)
    assert (turn.error.code, turn.approval) == ("workflow_lost", None)


async def test_a_decode_whose_workflow_is_gone_has_finished(chat, db):
    replay_id = uuid4()
    await db.execute(
        "INSERT INTO replays SELECT $1, id, $1, user_id, 16000, '', '', $3 FROM chats WHERE id = $2",
        *(replay_id, chat.session_id, [None]),
    )
    reply = await chat.connection.request("audio_replay", {"action": "status", "stream_id": str(replay_id)})
    assert (reply.data["finished"], reply.data["results"][0]["error"]["code"]) == (True, "workflow_lost")


@pytest.mark.parametrize("value", ["inf", "1e15"])
@pytest.mark.parametrize("name", ["COMMAND_SECONDS", "ASR_WAIT_SECONDS", "BROWSER_WAIT_SECONDS", "RETENTION_DAYS"])
def test_a_time_that_temporal_cannot_hold_is_refused(monkeypatch, name, value):
    monkeypatch.setenv(f"SAYSO_{name}", value)
    with pytest.raises(BadSettings) as refused:
        load_settings(with_stack=False)
    assert name in refused.value.message
