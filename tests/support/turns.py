"""Small steps that tests of commands and phrases share."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager
from uuid import uuid4

from temporalio.api.enums.v1 import EventType

from cli.client import Microphone
from cli.stack.programs import TEMPORAL
from contracts.chat import ApprovalRequest
from tests.support.model import CallTool
from tests.support.speech import speak
from workers.connections import open_database

CLICK = {
    "name": "click",
    "description": "Click a control.",
    "inputSchema": {"type": "object", "properties": {"ref": {"type": "string"}}, "additionalProperties": False},
    "purpose": "action",
}
TERMINAL = ("done", "failed", "cancelled")


async def until(check, seconds=30):
    """Polls until `check()`, or what it awaits, is true, and returns that."""
    deadline = time.monotonic() + seconds
    while True:
        value = check()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.05)


def stages(chat, request_id):
    events = (event.data for event in chat.events if event.kind == "widget_stage")
    return [data for data in events if data["request_id"] == str(request_id)]


async def next_stage(chat, request_id, stage):
    def matches(event):
        return (event.data.get("stage"), event.data.get("request_id")) == (stage, str(request_id))

    return (await asyncio.wait_for(chat.next_event(matches), 60)).data


async def next_result(chat, phrase_id):
    def matches(event):
        return event.kind == "asr_result" and event.data["phrase_id"] == str(phrase_id)

    return (await asyncio.wait_for(chat.next_event(matches), 60)).data


async def state_of(chat, request_id):
    return (await chat.turn(request_id)).state


async def offer_clicks(chat, result="clicked"):
    """Returns a context with a click tool, and the list of the calls that it has run."""
    clicks = []
    return await chat.register([CLICK], lambda call: clicks.append(call) or result), clicks


async def offer_unanswered(chat, tool=CLICK):
    """A context whose calls arrive as events, for the test to answer with `answer`."""
    context_id = uuid4()
    context = {"protocol": 2, "kind": "widget", "context_id": str(context_id), "tools": [tool]}
    await chat.connection.call("browser_context", context)
    return context_id


async def answer(chat, call, **outcome):
    ids = {name: call[name] for name in ("request_id", "context_id", "name", "tool_call_id")}
    return await chat.connection.request("browser_tool_result", ids | outcome)


async def decide(chat, request_id, approval, approve):
    decision = {"request_id": str(request_id), "approval_id": str(approval["approval_id"]), "approve": approve}
    return await chat.connection.request("decision", decision)


async def ask_to_pay(chat, model, needs_hand=False):
    """Returns a command that waits for its approval, the approval, and the list of payments made."""
    payments = []

    def pay(call):
        if call.fingerprint != "pay-button":
            return ApprovalRequest(summary="Pay 5 euros?", fingerprint="pay-button", needs_hand=needs_hand)
        payments.append(call)
        return "paid"

    model.script(CallTool("click", {"ref": "pay"}))
    request_id = await chat.send("Pay", context_id=await chat.register([CLICK], pay))
    return request_id, (await next_stage(chat, request_id, "approval"))["approval"], payments


@asynccontextmanager
async def hearing(stack, text):
    """Whatever Whisper makes of a phrase, `text` is stored as its transcript.

    It is for words too short to be heard alike on every CPU, in tests of what comes after recognition.
    """
    async with open_database(stack.settings) as db:
        heard = await db.fetchval("SELECT quote_literal($1::jsonb)", {"text": text, "rejection": None})
        await db.execute(f"""
            CREATE FUNCTION hear() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN NEW.transcript = NEW.transcript::jsonb || {heard}; RETURN NEW; END $$;
            CREATE TRIGGER hear BEFORE INSERT OR UPDATE OF transcript ON phrases FOR EACH ROW EXECUTE FUNCTION hear();
        """)
        try:
            yield
        finally:
            await db.execute("DROP FUNCTION hear CASCADE")


async def say(chat, text, context_id=None):
    """Returns once the phrase is accepted. The stream is ended without waiting for its result."""
    microphone = await Microphone(chat, 16_000, context_id).__aenter__()
    accepted = await microphone.say(speak(text))
    chat.connection.spawn(microphone.__aexit__())
    return accepted


async def closed_history(temporal, workflow_id):
    handle = temporal.get_workflow_handle(workflow_id)

    async def is_closed():
        return (await handle.describe()).close_time

    await until(is_closed)
    return await handle.fetch_history()


def failed_tasks(history):
    return [event for event in history.events if event.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED]


async def temporal_cli(stack, *arguments):
    """Runs Temporal's own command line, as an operator would."""
    settings = stack.settings
    process = await asyncio.create_subprocess_exec(
        TEMPORAL.ensure(settings.cache),
        *arguments,
        "--address",
        settings.temporal_address,
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output


async def reset(stack, workflow_id, *options):
    await temporal_cli(
        stack, "workflow", "reset", "-w", workflow_id, "--type", "FirstWorkflowTask", "--reason", "test", *options
    )


async def lengthen(temporal, workflow_id):
    """Takes a history past the 4 MiB at which Temporal suggests a new run, and returns the run that it was done to."""
    run_id = (await temporal.get_workflow_handle(workflow_id).describe()).run_id
    run = temporal.get_workflow_handle(workflow_id, run_id=run_id)
    for _ in range(9):
        await run.signal("ballast", "x" * 500_000)

    async def is_long():
        # Signals that arrive during a workflow task are buffered, and do not count yet.
        return (await run.describe()).raw_description.workflow_execution_info.history_size_bytes > 4 * 2**20

    await until(is_long)
    return run


async def outlast_an_outage(stack, chat, temporal, call):
    """Keeps PostgreSQL away until Temporal's server is what retries sending this call, and then answers it."""
    workflow = temporal.get_workflow_handle(f"command-{call['request_id']}")

    async def is_retried_by_the_server():
        return any(pending.attempt > 1 for pending in (await workflow.describe()).raw_description.pending_activities)

    async def is_taken():
        return (await answer(chat, call, result="clicked")).status == 200

    stack.kill("postgres")
    await workflow.signal("wake")
    await until(is_retried_by_the_server)
    await asyncio.to_thread(stack.ensure, "postgres")
    await until(is_taken)
