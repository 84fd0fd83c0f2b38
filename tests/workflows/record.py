"""Drives each path through the workflows on a real stack, and saves its history for the replay test."""

import asyncio
import json
from pathlib import Path

from cli.client import Chat, Microphone
from contracts.chat import ApprovalRequest
from contracts.phrasing import DIRECT_TOOL
from tests.support.flight import open_map, proposal, python
from tests.support.model import CallTool, Hang, Refuse, ScriptedModel
from tests.support.speech import audio
from tests.support.stack import Stack
from tests.support.turns import (
    CLICK,
    answer,
    ask_to_pay,
    closed_history,
    decide,
    lengthen,
    next_result,
    next_stage,
    offer_unanswered,
    outlast_an_outage,
    reset,
    say,
    until,
)
from tests.support.weather import WeatherServer
from workers.connections import connect_temporal

HISTORIES = Path(__file__).parent / "histories"
# These name the recording machine, and replay does not read them.
LOCAL_FIELDS = {"identity", "stackTrace", "lastWorkerIdentity"}


def without_local_names(fields):
    # A sticky queue is named after its worker's host.
    sticky = {"name": "sticky"} if "normalName" in fields else {}
    return {name: value for name, value in fields.items() if name not in LOCAL_FIELDS} | sticky


async def scenarios(stack, model, chat, temporal):
    """Yields a name and a workflow id."""
    failed = await say(chat, "What time is it?")
    await next_result(chat, failed.phrase_id)
    yield "phrase-failed", f"phrase-{failed.phrase_id}"
    await asyncio.to_thread(stack.ensure, "asr")
    await reset(stack, f"phrase-{failed.phrase_id}")
    yield "phrase-reset", f"phrase-{failed.phrase_id}"
    heard = await say(chat, "What time is it?")
    yield "phrase-recognised", f"phrase-{heard.phrase_id}"
    await chat.outcome(heard.request_id)
    async with Microphone(chat, 16_000) as microphone:
        speech = audio("Set the quantity to", 0.7, "five", 0.6)
        first, second = [phrase async for phrase in microphone.play(speech, live=True)]
    yield "phrase-unfinished", f"phrase-{first.phrase_id}"
    yield "phrase-joined", f"phrase-{second.phrase_id}"
    await chat.outcome(first.request_id)
    page = await chat.register([CLICK | {"name": DIRECT_TOOL}], lambda _: {"said": "Clicked."})
    yield "command-direct", f"command-{await chat.send('Click Save', context_id=page)}"
    yield "command-stop", f"command-{await chat.send('Stop')}"

    model.script(CallTool("click", {"ref": 1}), CallTool("click", {}), "Done.")
    request_id = await chat.send("Click", context_id=await offer_unanswered(chat))
    await next_stage(chat, request_id, "tool_call")
    await answer(chat, await next_stage(chat, request_id, "tool_call"), result="on the second delivery")
    yield "command-with-tools", f"command-{request_id}"

    asking = ApprovalRequest(summary="Pay?", fingerprint="f")
    model.script(CallTool("click", {}), "Paid.")
    request_id = await chat.send(
        "Pay", context_id=await chat.register([CLICK], lambda call: call.fingerprint or asking)
    )
    await decide(chat, request_id, (await next_stage(chat, request_id, "approval"))["approval"], True)
    yield "command-approved", f"command-{request_id}"

    model.script(Hang("Let me"), Refuse(503), Refuse(401))
    first, second = await chat.send("First"), await chat.send("Second")
    await next_stage(chat, first, "delta")
    waiting = temporal.get_workflow_handle(f"command-{second}")

    async def waits_for_a_slot():
        return (await waiting.describe()).raw_description.pending_activities

    await until(waits_for_a_slot)
    await chat.cancel(first)
    yield "command-cancelled", f"command-{first}"
    yield "command-queued-then-failed", f"command-{second}"

    phrase_id = next(turn.phrase_id for turn in (await chat.history()).turns if turn.phrase_id)
    replay = await chat.connection.call("audio_replay", {"action": "start", "audio_id": str(phrase_id)})
    yield "replay", f"replay-{replay['phrase_id']}"

    schedule = temporal.get_schedule_handle("retention")
    await schedule.trigger()

    async def runs():
        return (await schedule.describe()).info.recent_actions

    yield "housekeeping", (await until(runs))[-1].action.workflow_id
    for more in (limit_scenarios, flight_scenarios):
        async for scenario in more(stack, model, chat, temporal):
            yield scenario


async def limit_scenarios(stack, model, chat, temporal):
    request_id, approval, _ = await ask_to_pay(chat, model)
    await lengthen(temporal, f"command-{request_id}")
    await decide(chat, request_id, approval, True)
    await chat.outcome(request_id)
    yield "command-continued", f"command-{request_id}"

    model.script(CallTool("click", {}), "Clicked.")
    request_id = await chat.send("Click", context_id=await offer_unanswered(chat))
    await outlast_an_outage(stack, chat, temporal, await next_stage(chat, request_id, "tool_call"))
    yield "command-through-an-outage", f"command-{request_id}"


async def flight_scenarios(stack, model, chat, temporal):
    on_map = await open_map(chat)
    model.script(python("get_position()"), proposal("UUEE"), proposal("UUDD"))
    request_id = await chat.send("Plan", context_id=on_map)
    for lat in (50, 50):
        approval = (await next_stage(chat, request_id, "approval"))["approval"]
        await chat.connection.call("flight_move", {"lat": lat, "lon": 40})
        await decide(chat, request_id, approval, True)
    yield "command-on-server-stale-then-saved", f"command-{request_id}"

    model.script(python("while True:\n    pass"))
    request_id = await chat.send("Loop", context_id=on_map)

    async def is_running():
        return (await chat.turn(request_id)).actions

    await until(is_running)
    await chat.cancel(request_id)
    yield "command-on-server-cancelled", f"command-{request_id}"

    with WeatherServer() as weather:
        # At the real limit, a run has two rounds.
        await asyncio.to_thread(stack.start, "core", **weather.settings | {"openweather_calls_per_minute": 60})
        await until(lambda: len(weather.asked) == 64, seconds=120)
        [run, *_] = (await temporal.get_schedule_handle("weather").describe()).info.recent_actions
        yield "weather", run.action.workflow_id


async def record(stack, model):
    temporal = await connect_temporal(stack.settings)
    async with Chat(stack.url, stack.new_user()) as chat:
        async for name, workflow_id in scenarios(stack, model, chat, temporal):
            history, path = await closed_history(temporal, workflow_id), HISTORIES / f"{name}.json"
            if not path.exists():
                events = json.loads(history.to_json(), object_hook=without_local_names)
                path.write_text(json.dumps(events, separators=(",", ":")) + "\n")
                print(f"Saved {path.name}")


if __name__ == "__main__":
    with ScriptedModel() as model, Stack(llm_url=model.url, asr_model="tiny", asr_wait_seconds=3) as stack:
        stack.ensure("core", "llm")
        asyncio.run(record(stack, model))
