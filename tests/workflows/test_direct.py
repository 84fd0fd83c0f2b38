import asyncio

import pytest

from cli.client import Microphone
from contracts.chat import ApprovalRequest
from contracts.phrasing import DIRECT_TOOL, Direct, parse_direct
from tests.support.model import Hang
from tests.support.speech import speak
from tests.support.turns import (
    CLICK,
    answer,
    ask_to_pay,
    decide,
    hearing,
    next_stage,
    offer_unanswered,
    stages,
    state_of,
)

DIRECT = {"name": DIRECT_TOOL, "description": "", "inputSchema": {"type": "object"}}
PAY = ApprovalRequest(summary="Pay?", fingerprint="f", needs_hand=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Click Save.", Direct("click", "en", "Save")),
        ("click, on  Sign in", Direct("click", "en", "Sign in")),
        ("Нажми на Сохранить!", Direct("click", "ru", "Сохранить")),
        ("Show numbers", Direct("show_numbers", "en")),
        ("Прокрути вниз.", Direct("scroll_down", "ru")),
        ("Go back.", Direct("back", "en")),
        ("Стоп!", Direct("stop", "ru")),
        ("YES", Direct("yes", "en")),
        ("Yes?", None),
        ("Stop the video", None),
        ("Don't click Save", None),
        ("Click", None),
        ("No, click Save", None),
    ],
)
def test_only_the_exact_words_are_direct(text, expected):
    assert parse_direct(text) == expected


async def test_one_match_needs_no_model_and_is_remembered_as_its_answer(stack, chat, model, temporal):
    calls = []
    context_id = await chat.register([CLICK, DIRECT], lambda call: calls.append(call) or {"said": "Clicked “Save”."})
    turn = await chat.ask("Click Save.", context_id)
    assert (turn.answer, model.requests) == ("Clicked “Save”.", [])
    assert [call.arguments for call in calls] == [{"verb": "click", "language": "en", "target": "Save"}]
    assert (await temporal.get_workflow_handle(f"command-{turn.request_id}").result())["state"] == "done"
    await chat.ask("What did you do?", context_id)
    assert ("Clicked “Save”." in str(model.requests), DIRECT_TOOL in str(model.requests)) == (True, False)


async def test_without_one_match_the_model_takes_over(chat, model):
    context_id = await offer_unanswered(chat, DIRECT)
    request_id = await chat.send("Click the second one", context_id=context_id)
    await answer(chat, await next_stage(chat, request_id, "tool_call"), error={"code": "no_match", "message": ""})
    turn = await chat.outcome(request_id)
    assert (turn.answer, turn.actions, DIRECT_TOOL in str(model.requests)) == ("OK", [], False)
    assert (await chat.ask("Click Save")).answer == "OK"


async def test_a_direct_command_asks_like_any_other(chat, model):
    request_id = await chat.send("Нажми Оплатить", context_id=await chat.register([DIRECT], lambda _: PAY))
    approval = (await next_stage(chat, request_id, "approval"))["approval"]
    assert approval["needs_hand"]
    await decide(chat, request_id, approval, False)
    assert ((await chat.outcome(request_id)).answer, model.requests) == ("Ничего не сделано.", [])


async def test_stop_is_never_refused_and_does_not_wait(chat, model):
    hang = Hang()
    model.script(hang)
    open_commands = [await chat.send("First"), await chat.send("Second")]
    await hang.opened
    stop = await chat.ask("Stop!")
    await next_stage(chat, stop.request_id, "done")
    assert (stop.answer, [event["sequence"] for event in stages(chat, stop.request_id)]) == ("Stopped.", [1, 2])
    assert [(await chat.outcome(request_id)).state for request_id in open_commands] == ["cancelled"] * 2
    assert ((await chat.ask("stop")).answer, len(model.requests)) == ("Nothing is running.", 1)


@pytest.mark.parametrize(("word", "outcome"), [("yes", "ok"), ("Нет.", "error")])
async def test_a_typed_answer_decides_the_one_open_approval(chat, model, word, outcome):
    request_id, _, _ = await ask_to_pay(chat, model, needs_hand=True)
    await chat.ask(word)
    assert [action.outcome for action in (await chat.outcome(request_id)).actions] == [outcome]
    assert len(model.requests) == 2
    assert (await chat.ask(word)).answer == "OK"


async def test_a_yes_cannot_choose_between_two_approvals(chat, model):
    first, second = [(await ask_to_pay(chat, model))[0] for _ in range(2)]
    assert "card" in (await chat.ask("yes")).answer
    assert [await state_of(chat, first), await state_of(chat, second)] == ["waiting"] * 2


async def test_a_spoken_yes_counts_only_where_the_client_vouches_for_it(asr, chat, model):
    request_id, approval, _ = await ask_to_pay(chat, model, needs_hand=True)
    async with hearing(asr, "Yes."), Microphone(chat, 16_000) as microphone:
        overheard = await microphone.say(speak("Yes that is fine."))
        assert "card" in (await chat.outcome(overheard.request_id)).answer
        assert await state_of(chat, request_id) == "waiting"
        await microphone.say(speak("Yes that is fine."), answers=approval["approval_id"])
    assert (await asyncio.wait_for(chat.outcome(request_id), 30)).state == "done"


async def test_a_yes_that_is_read_late_approves_nothing(stack, chat, model):
    request_id, _, payments = await ask_to_pay(chat, model)
    with stack.configured("core", late_seconds=0.0001):
        assert "did not count" in (await chat.ask("Yes")).answer
    assert ((await chat.turn(request_id)).state, payments) == ("waiting", [])
