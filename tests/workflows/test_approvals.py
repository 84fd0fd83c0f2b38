import asyncio
import json
from uuid import UUID

from tests.support.model import CallTool, Hang
from tests.support.speech import speak
from tests.support.turns import answer, ask_to_pay, decide, next_stage, offer_clicks, offer_unanswered, state_of


async def test_an_approval_outlives_a_restart_blocks_nothing_and_acts_once(stack, chat, model):
    with stack.configured("core", max_running_commands=1, max_open_per_chat=1):
        request_id, approval, payments = await ask_to_pay(chat, model)
        assert (await chat.ask("Meanwhile")).state == "done"
    assert (await chat.turn(request_id)).approval.summary == "Pay 5 euros?"
    assert [(await decide(chat, request_id, approval, approve)).status for approve in (True, True, False)] == [200] * 3
    assert ((await chat.outcome(request_id)).state, len(payments)) == ("done", 1)


async def test_a_refusal_acts_not_at_all_and_the_model_is_told(chat, model):
    request_id, approval, payments = await ask_to_pay(chat, model)
    await decide(chat, request_id, approval, False)
    assert ((await chat.outcome(request_id)).state, payments) == ("done", [])
    assert json.loads(model.requests[1]["messages"][-1]["content"])["error"]["code"] == "declined"


async def test_an_approval_after_a_cancel_does_nothing(chat, model):
    request_id, approval, payments = await ask_to_pay(chat, model)
    await chat.cancel(request_id)
    await decide(chat, request_id, approval, True)
    turn = await chat.outcome(request_id)
    assert (turn.state, turn.approval, payments) == ("cancelled", None, [])


async def test_an_interrupted_command_asks_before_it_acts(stack, chat, model):
    with stack.configured("core", late_seconds=4):
        context_id, clicks = await offer_clicks(chat)
        hang = Hang()
        model.script(hang, CallTool("click", {}), CallTool("click", {}))
        request_id = await chat.send("Click twice", context_id=context_id)
        await hang.opened
        stack.kill("llm")
        await asyncio.sleep(4)  # the interruption itself
        await asyncio.to_thread(stack.ensure, "llm")
        approval = (await next_stage(chat, request_id, "approval"))["approval"]
        assert (approval["resumes"], (await chat.turn(request_id)).approval.resumes, clicks) == ("click", "click", [])
        await decide(chat, request_id, approval, True)
        assert ((await chat.outcome(request_id)).state, len(clicks)) == ("done", 2)


async def test_a_slow_model_is_not_an_interruption(stack, chat, model):
    with stack.configured("core", late_seconds=4):
        context_id, clicks = await offer_clicks(chat)
        hang = Hang()
        model.script(hang)
        request_id = await chat.send("Click", context_id=context_id)
        await hang.opened
        await asyncio.sleep(5)  # the model's slowness itself
        hang.release(CallTool("click", {}))
        await next_stage(chat, request_id, "done")
        assert len(clicks) == 1


async def test_send_on_a_held_phrase_is_consent_to_go_on(chat, model, stream, db):
    await stream.send(speak("What time is it?"))
    accepted = (await stream.end_phrase(age_ms=31_000)).data
    held = await chat.outcome(UUID(accepted["request_id"]))
    await db.execute("UPDATE turns SET interrupted = true WHERE request_id = $1", held.request_id)
    context_id, clicks = await offer_clicks(chat)
    model.script(CallTool("click", {}))
    await chat.send(held.text, held.request_id, context_id)
    await next_stage(chat, held.request_id, "done")
    assert (held.state, len(clicks)) == ("held", 1)


async def interrupt_a_call(chat, model, db):
    model.script(CallTool("click", {"ref": "first"}), CallTool("click", {"ref": "second"}))
    request_id = await chat.send("Click", context_id=await offer_unanswered(chat))
    call = await next_stage(chat, request_id, "tool_call")
    await db.execute("UPDATE turns SET interrupted = true WHERE request_id = $1", request_id)
    return request_id, call, (await next_stage(chat, request_id, "approval"))["approval"]


def refs_sent(chat):
    return {event.data["arguments"]["ref"] for event in chat.events if event.kind == "widget_tool"}


async def test_a_result_from_before_the_interruption_is_no_consent_to_go_on(chat, model, db):
    request_id, call, _ = await interrupt_a_call(chat, model, db)
    await answer(chat, call, result="clicked before the outage")
    await next_stage(chat, request_id, "approval")
    assert (await state_of(chat, request_id), refs_sent(chat)) == ("waiting", {"first"})


async def test_declining_to_go_on_cancels_and_keeps_what_had_happened(chat, model, db):
    request_id, call, approval = await interrupt_a_call(chat, model, db)
    await decide(chat, request_id, approval, False)
    await answer(chat, call, result="clicked before the outage")
    turn = await chat.outcome(request_id)
    assert (turn.state, [action.outcome for action in turn.actions], refs_sent(chat)) == (
        "cancelled",
        ["ok"],
        {"first"},
    )


async def test_a_waiting_command_whose_workflow_is_gone_can_be_cancelled(chat, model, temporal):
    request_id, _, _ = await ask_to_pay(chat, model)
    await temporal.get_workflow_handle(f"command-{request_id}").terminate()
    await chat.cancel(request_id)
    await next_stage(chat, request_id, "cancelled")
