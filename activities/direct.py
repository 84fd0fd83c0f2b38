"""Direct commands: steps taken from the command's own words, with no model."""

from dataclasses import asdict, dataclass

from temporalio import activity

from activities import events, launch
from activities.services import Services
from contracts.conversation import Call
from contracts.errors import CommandClosed
from contracts.flow import DirectReport, StepOrder
from contracts.phrasing import DIRECT_TOOL, NO_MATCH, REPLIES, Direct, parse_direct
from contracts.wire import tool_call_id
from store import contexts, direct, steps, turns
from store.turns import TurnRow


@dataclass(frozen=True)
class DirectActivities:
    services: Services

    @activity.defn
    async def take_direct_step(self, order: StepOrder) -> DirectReport:
        """Stores the step if the words are enough. Otherwise it is the model's to take."""
        db, request_id = self.services.db, order.turn.request_id
        turn = await turns.find(db, request_id)
        if turn is None or (command := parse_direct(turn.text)) is None:
            raise CommandClosed
        if command.is_about_the_chat:
            unsent = await direct.act_on_chat(db, request_id, command, self.services.settings.late_seconds)
            if await steps.find_report(db, request_id, 1):
                await events.publish_queued(self.services.nats, turn)
            await launch.send_signals(self.services, unsent)
        elif order.step == 1:
            await self._ask_page(turn, command)
        else:
            await self._report(turn, command)
        return DirectReport(step=await steps.find_report(db, request_id, order.step))

    async def _ask_page(self, turn: TurnRow, command: Direct) -> None:
        """Only the page knows whether a name matches exactly one control, and the browser's rules apply as ever."""
        tools = await contexts.read_tools(self.services.db, turn.chat_id, turn.context_id)
        if tool := next((tool for tool in tools if tool.name == DIRECT_TOOL), None):
            arguments = {name: value for name, value in asdict(command).items() if value}
            call = Call(id=tool_call_id(turn.request_id, 1), name=DIRECT_TOOL, arguments=arguments)
            await steps.save(self.services.db, turn.request_id, 1, direct.generation_of(call=call), tool, 0)

    async def _report(self, turn: TurnRow, command: Direct) -> None:
        call = await steps.read_call(self.services.db, turn.request_id, 1)
        if call is None or call.name != DIRECT_TOOL:
            return
        match call.outcome:
            case {"result": {"said": str(said)}}:
                await direct.close_call(self.services.db, turn.request_id, said)
            case {"error": {"code": "declined"}}:
                await direct.close_call(self.services.db, turn.request_id, REPLIES["not_done"][command.language])
            case {"error": {"code": code}} if code == NO_MATCH:
                await direct.close_call(self.services.db, turn.request_id, None)
