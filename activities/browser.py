"""The page pack: tools that a browser registered for a tab, and runs itself."""

from uuid import uuid5

from activities import events
from activities.services import Services
from contracts.chat import ToolCallEvent
from contracts.wire import client_prefix
from store import contexts
from store.calls import Clearance


async def send_call(services: Services, clearance: Clearance) -> None:
    turn, call = clearance.turn, clearance.call
    client_id = await contexts.registered_client(services.db, turn.chat_id, turn.context_id)
    if client_id is None or turn.context_id is None:
        return
    event = ToolCallEvent(
        request_id=turn.request_id,
        client_id=client_id,
        context_id=turn.context_id,
        sequence=clearance.sequence,
        name=call.name,
        tool_call_id=call.id,
        arguments=call.arguments,
        fingerprint=clearance.fingerprint,
    )
    # While the broker is away the client would keep the call, and deliver it after a cancel or too late.
    if services.nats.is_connected:
        subject = f"{client_prefix('ui', client_id)}.events.tools"
        uid = uuid5(call.id, f"call:{clearance.fingerprint}")
        await events.publish(services.nats, [subject], "widget_tool", event, uid)
