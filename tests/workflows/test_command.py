import json

import pytest
from temporalio.client import WorkflowExecutionStatus

from cli.stack.home import free_port
from tests.support.model import CallTool, Cut, Hang, Refuse, Say
from tests.support.turns import (
    answer,
    closed_history,
    failed_tasks,
    next_stage,
    offer_clicks,
    offer_unanswered,
    stages,
    temporal_cli,
    until,
)


def shown_text(chat, request_id):
    text = ""
    for event in stages(chat, request_id):
        if event["stage"] == "restart":
            text = ""
        elif event["stage"] == "delta":
            text += event["text"]
    return text


async def test_a_plain_question_streams_one_generation(chat, model, temporal):
    model.script("It is noon.")
    turn = await chat.ask("What time is it?")
    await next_stage(chat, turn.request_id, "done")
    assert [(event["sequence"], event["stage"], event["text"]) for event in stages(chat, turn.request_id)][1:] == [
        (2, "thinking", ""),
        (3, "delta", "It"),
        (4, "delta", " is"),
        (5, "delta", " noon."),
        (6, "done", "It is noon."),
    ]
    assert len(model.requests) == 1
    assert {"queue_ms", "first_text_ms", "model_ms", "total_ms"} <= set(turn.timings)
    result = await temporal.get_workflow_handle(f"command-{turn.request_id}").result()
    assert (result["state"], "3 out" in result["usage"]) == ("done", True)


async def test_the_model_remembers_the_chat(chat, model):
    model.script("Noted.")
    await chat.ask("My cat is Murka.")
    await chat.ask("Who is my cat?")
    said = [message["content"] for message in model.requests[1]["messages"][1:]]
    assert (said[0].endswith("My cat is Murka."), said[1], said[2].endswith("Who is my cat?")) == (True, "Noted.", True)


async def test_noise_does_not_push_commands_out_of_the_models_memory(chat, model, db):
    await chat.ask("My name is Zoltan")
    await db.execute("UPDATE chats SET last_turn_id = last_turn_id + 100 WHERE id = $1", chat.session_id)
    await chat.ask("What is my name?")
    assert "Zoltan" in str(model.requests[-1])


async def test_bad_arguments_never_reach_the_browser_and_are_repaired(chat, model):
    context_id, clicks = await offer_clicks(chat)
    model.script(CallTool("click", {"ref": 7}), CallTool("click", {"ref": "e7"}), "Clicked.")
    turn = await chat.ask("Click Save", context_id)
    assert ([click.arguments for click in clicks], turn.answer) == ([{"ref": "e7"}], "Clicked.")
    assert [request["tool_choice"] for request in model.requests] == ["auto", "required", "auto"]


async def test_call_markup_as_text_is_never_the_answer(chat, model):
    context_id, clicks = await offer_clicks(chat)
    model.respond(lambda _: '<tool_call>{"name": "click", "arguments": {"ref": "e1"}}</tool_call>')
    turn = await chat.ask("Click Save", context_id)
    assert (turn.state, turn.error.code, turn.answer, clicks) == ("failed", "model_reply_invalid", None, [])
    assert (len(model.requests), shown_text(chat, turn.request_id)) == (3, "")


async def test_a_retried_step_shows_no_text_twice_and_runs_no_half_call(chat, model):
    context_id, clicks = await offer_clicks(chat)
    model.script(Refuse(429), Cut("I will", CallTool("click", {"ref": "e1"})), Refuse(503), "I will not.")
    turn = await chat.ask("Click Save", context_id)
    assert (turn.answer, shown_text(chat, turn.request_id), clicks) == ("I will not.", "I will not.", [])
    sequences = [event["sequence"] for event in stages(chat, turn.request_id)]
    assert sequences == list(range(1, len(sequences) + 1))
    assert (await chat.ask("Hi", context_id)).answer == "OK"


@pytest.mark.parametrize(("status", "code"), [(401, "model_key_refused"), (404, "model_request_refused")])
async def test_what_cannot_succeed_fails_at_once(chat, model, temporal, status, code):
    model.script(Refuse(status, "No such thing."))
    turn = await chat.ask("Hello")
    assert (turn.error.code, turn.error.stage, turn.error.request_id) == (code, "model", turn.request_id)
    assert len(model.requests) == 1
    assert (await chat.ask("Hello")).state == "done"

    async def found():
        query = f"SaysoErrorCode = '{code}' AND SaysoChat = '{chat.session_id}' AND ExecutionStatus = 'Failed'"
        return [workflow.id async for workflow in temporal.list_workflows(query)]

    assert await until(found) == [f"command-{turn.request_id}"]


async def test_a_model_server_that_is_down_is_named(stack, chat):
    with stack.configured("llm", llm_url=f"http://127.0.0.1:{free_port()}/v1"):
        turn = await chat.ask("Hello")
    assert (turn.state, turn.error.code) == ("failed", "model_unavailable")


async def test_cancel_closes_the_stream_and_ends_the_events(chat, model):
    hang = Hang("Let me")
    model.script(hang)
    request_id = await chat.send("Hello")
    await next_stage(chat, request_id, "delta")
    await chat.cancel(request_id)
    await hang.closed
    await next_stage(chat, request_id, "cancelled")
    await chat.cancel(request_id)
    events = stages(chat, request_id)
    assert (events[-1]["stage"], events[-1]["sequence"]) == ("cancelled", len(events))


async def test_a_click_that_lands_just_before_a_cancel_is_remembered(chat, model):
    model.script(CallTool("click", {}))
    context_id = await offer_unanswered(chat)
    request_id = await chat.send("Count up twice", context_id=context_id)
    call = await next_stage(chat, request_id, "tool_call")
    await chat.cancel(request_id)
    await answer(chat, call, result={"count": 1})
    assert (await chat.outcome(request_id)).state == "cancelled"
    await chat.ask("continue", context_id)
    results = [message["content"] for message in model.requests[1]["messages"] if message["role"] == "tool"]
    assert ([json.loads(result) for result in results], len(model.requests)) == ([{"result": {"count": 1}}], 2)


async def test_a_call_cut_off_by_a_cancel_still_gets_a_result(chat, model):
    model.script(CallTool("click", {}))
    context_id = await offer_unanswered(chat)
    request_id = await chat.send("Click", context_id=context_id)
    await next_stage(chat, request_id, "tool_call")
    await chat.cancel(request_id)
    assert [action.outcome for action in (await chat.outcome(request_id)).actions] == ["unknown"]
    assert (await chat.ask("hi", context_id)).answer == "OK"
    assert "tool" in [message["role"] for message in model.requests[1]["messages"]]


async def test_a_model_that_never_stops_calling_is_stopped(chat, model, temporal):
    context_id, clicks = await offer_clicks(chat, "word " * 20_000)
    model.respond(lambda _: CallTool("click", {}))
    turn = await chat.ask("Keep clicking", context_id)
    assert (turn.error.code, len(clicks), len(turn.actions)) == ("tool_budget_exceeded", 10, 10)
    assert [click.sequence for click in clicks] == list(range(1, 11))
    history = await closed_history(temporal, f"command-{turn.request_id}")
    assert sum(event.ByteSize() for event in history.events) < 100_000


@pytest.mark.parametrize("cached_workflows", [1000, 0])
async def test_one_budget_covers_every_stage(stack, chat, model, temporal, replay, cached_workflows):
    with stack.configured("core", command_seconds=1, cached_workflows=cached_workflows):
        model.script(Say("One two", delay=5))
        slow_model = await chat.ask("Hello")
        model.script(CallTool("click", {}))
        slow_browser = await chat.ask("Click", await offer_unanswered(chat))
        model.respond(lambda _: CallTool("click", {}, text="Slowly") if len(model.requests) % 2 else Refuse(500))
        slow_retries = await chat.ask("Click", (await offer_clicks(chat))[0])
        for turn in (slow_model, slow_browser, slow_retries):
            history = await closed_history(temporal, f"command-{turn.request_id}")
            assert failed_tasks(history) == []
            await replay(history)
    assert (slow_model.error.code, slow_browser.error.code) == ("deadline_exceeded", "deadline_exceeded")
    assert slow_retries.error.code in ("deadline_exceeded", "model_unavailable")
    assert len(slow_retries.actions) < 5


async def test_a_browser_that_never_answers_is_named(stack, chat, model):
    with stack.configured("core", browser_wait_seconds=0.5):
        model.script(CallTool("click", {}))
        turn = await chat.ask("Click", await offer_unanswered(chat))
    assert (turn.error.code, turn.error.stage) == ("browser_unavailable", "browser")


@pytest.mark.parametrize(
    ("verb", "state", "status"),
    [
        ("cancel", "cancelled", WorkflowExecutionStatus.COMPLETED),
        ("terminate", "failed", WorkflowExecutionStatus.TERMINATED),
    ],
)
async def test_an_operator_can_stop_a_workflow_without_blocking_its_chat(
    stack, chat, model, temporal, verb, state, status
):
    hang = Hang()
    model.script(hang)
    request_id = await chat.send("Hello")
    await hang.opened
    await temporal_cli(stack, "workflow", verb, "-w", f"command-{request_id}")
    assert (await chat.outcome(request_id)).state == state
    await hang.closed
    assert (await chat.ask("Hello")).state == "done"
    assert (await temporal.get_workflow_handle(f"command-{request_id}").describe()).status == status
