"""Tool packs, and the activities that hand a call to its pack.

The page pack's calls are sent to a browser. Any other pack runs on the server: docs/tool-packs.md says how to add one.
"""

import asyncio
import time
from dataclasses import dataclass

from temporalio import activity

from activities import browser, events
from activities.flight.pack import FlightPack
from activities.heartbeat import beating
from activities.services import Services
from contracts.chat import ToolSpec
from contracts.errors import DeadlineExceeded
from contracts.flow import CallOrder, CallReport, CallState, RunOrder
from contracts.phrasing import DIRECT_TOOL
from store import calls, contexts, packs
from store.database import Connection
from store.turns import TurnRow

# Every command gets these.
COMMON_PACKS: packs.Packs = {}
# A command gets the others only if its context names them.
SERVER_PACKS: packs.Packs = {"flight": FlightPack(), **COMMON_PACKS}


async def take_snapshots(connection: Connection, turn: TurnRow) -> None:
    names = {*COMMON_PACKS, *await packs.list_asked(connection, turn)}
    await packs.take_snapshots(connection, turn, {name: SERVER_PACKS[name] for name in names})


async def list_tools(services: Services, turn: TurnRow) -> list[ToolSpec]:
    names = await packs.list_names(services.db, turn.request_id) if turn.context_id or COMMON_PACKS else []
    return offered_tools(names, await contexts.read_tools(services.db, turn.chat_id, turn.context_id))


def offered_tools(pack_names: list[str], on_page: list[ToolSpec]) -> list[ToolSpec]:
    """What the model is offered. A page cannot take the name of a server's tool."""
    on_server = [tool.model_copy(update={"provider": name}) for name in pack_names for tool in SERVER_PACKS[name].tools]
    taken = {DIRECT_TOOL, *(tool.name for tool in on_server)}
    return on_server + [tool for tool in on_page if tool.name not in taken]


@dataclass(frozen=True)
class ToolActivities:
    services: Services

    @activity.defn
    async def dispatch_call(self, order: CallOrder) -> CallState:
        services = self.services
        clearance = await self._clear(order)
        if order.call.provider in SERVER_PACKS and clearance.state in ("sent", "settled"):
            return "on_server"
        if clearance.state == "sent":
            await browser.send_call(services, clearance)
        elif clearance.state == "approval":
            turn = clearance.turn
            await events.publish_stage(
                services.nats, turn, "approval", turn.sequence, approval=clearance.approval, text=turn.answer or ""
            )
            await services.nats.publish(events.QUEUE_MOVED)
        return clearance.state

    @activity.defn
    async def run_call(self, order: RunOrder) -> CallReport:
        """Runs a server pack's call, unless an earlier attempt has."""
        async with beating():
            clearance = await self._clear(order)
            if clearance.state == "sent":
                await self._run(order, clearance)
            return await packs.read_report(self.services.db, order.call.id)

    async def _run(self, order: RunOrder, clearance: calls.Clearance) -> None:
        db, pack = self.services.db, order.call.provider
        snapshot = await packs.read_snapshot(db, order.turn.request_id, pack)
        job = packs.Job(**dict(clearance), snapshot=snapshot, actions_left=order.actions_left)
        began = time.monotonic()
        try:
            async with asyncio.timeout(order.budget_ms / 1000):
                conclusion = await SERVER_PACKS[pack].run(job, self.services.settings)
        except TimeoutError:
            raise DeadlineExceeded from None
        await packs.conclude(db, job, pack, conclusion, (time.monotonic() - began) * 1000)

    async def _clear(self, order: CallOrder) -> calls.Clearance:
        services = self.services
        return await calls.clear_for_sending(
            services.db, order.turn.request_id, order.call.id, services.settings.late_seconds
        )
