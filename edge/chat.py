"""The commands of the `ui` role. Each stores its fact first, and then tells the workflow.

Once a fact is stored it is acknowledged even if Temporal is away: the sweep starts and signals what is left over.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue, TypeAdapter
from pydantic_core import to_json

from activities import launch, tools, tracing
from activities.services import OUTAGES, Services
from contracts.chat import (
    BrowserContext,
    Cancel,
    ChatList,
    ChatMessage,
    Decision,
    DeleteChat,
    DisplayReceipt,
    HistoryQuery,
    PageSnapshot,
    RecogniseAnyway,
    ServiceStatus,
    ToolResult,
)
from contracts.errors import BadRequest, Forbidden, NotFound
from contracts.wire import MAX_MESSAGE_BYTES, MAX_PAGE_CHARACTERS, Message, Reply
from edge.envelopes import Route, reply
from store import calls, chats, contexts, phrases, queue, signals, turns, workers
from store.clients import Client


@dataclass(frozen=True)
class ChatCommands:
    services: Services

    def routes(self) -> dict[str, Route]:
        return {
            "message": Route(TypeAdapter(ChatMessage), self.message),
            "browser_context": Route(TypeAdapter(BrowserContext), self.browser_context),
            "page_snapshot": Route(TypeAdapter(PageSnapshot), self.page_snapshot, max_bytes=MAX_MESSAGE_BYTES),
            "browser_tool_result": Route(
                TypeAdapter(ToolResult), self.browser_tool_result, max_bytes=MAX_MESSAGE_BYTES
            ),
            "decision": Route(TypeAdapter(Decision), self.decision, rate_limited=False),
            "cancel": Route(TypeAdapter(Cancel), self.cancel, rate_limited=False),
            "history": Route(TypeAdapter(HistoryQuery), self.history),
            "audio_archive": Route(TypeAdapter(DisplayReceipt), self.display_receipt),
            "recognise_anyway": Route(TypeAdapter(RecogniseAnyway), self.recognise_anyway),
            "status": Route(TypeAdapter(Message), self.status),
            "chats": Route(TypeAdapter(Message), self.list_chats),
            "delete_chat": Route(TypeAdapter(DeleteChat), self.delete_chat),
        }

    async def message(self, client: Client, message: ChatMessage) -> Reply:
        if message.session_id != client.chat_id:
            raise Forbidden
        db, settings = self.services.db, self.services.settings
        with tracing.stage("accept_message", message.request_id) as trace_parent:
            turn = await queue.admit_message(db, client, message, settings, trace_parent, tools.take_snapshots)
            if turn is None:
                return reply(await chats.read_turn(db, message.request_id))
            with suppress(*OUTAGES):
                await launch.start_command(self.services, turn)
        return reply(status=202)

    async def browser_context(self, client: Client, context: BrowserContext) -> Reply:
        if len({tool.name for tool in context.tools}) < len(context.tools):
            raise BadRequest("tools: two have the same name.")
        if any(tool.provider != "page" for tool in context.tools):
            raise BadRequest("tools: the provider of a client's tool is page.")
        if not tools.SERVER_PACKS.keys() >= set(context.packs):
            raise BadRequest(f"packs: this server has {', '.join(tools.SERVER_PACKS)}.")
        for request_id in await contexts.register(self.services.db, client, context):
            with suppress(*OUTAGES):
                await launch.signal_command(self.services, request_id, "wake")
        return reply()

    async def page_snapshot(self, client: Client, page: PageSnapshot) -> Reply:
        await contexts.offer_snapshot(self.services.db, client.chat_id, page)
        return reply()

    async def browser_tool_result(self, client: Client, result: ToolResult) -> Reply:
        outcome = {"result": _trim(result.result)} if result.error is None else {"error": _trim(result.error)}
        if await calls.record_result(self.services.db, client.chat_id, result, outcome):
            # If this signal is lost, the workflow finds the result when it next sends the call.
            with suppress(*OUTAGES):
                if result.needs_approval:
                    await launch.signal_command(self.services, result.request_id, "wake")
                else:
                    await launch.signal_command(self.services, result.request_id, "tool_result", result.tool_call_id)
        return reply()

    async def decision(self, client: Client, decision: Decision) -> Reply:
        return await self._signal(await calls.decide(self.services.db, client, decision))

    async def cancel(self, client: Client, cancel: Cancel) -> Reply:
        return await self._signal(await turns.request_cancel(self.services.db, client.chat_id, cancel.request_id))

    async def history(self, client: Client, query: HistoryQuery) -> Reply:
        return reply(await chats.read_history(self.services.db, client.chat_id, query.before))

    async def display_receipt(self, client: Client, receipt: DisplayReceipt) -> Reply:
        if hashlib.sha256(receipt.text.encode()).hexdigest() != receipt.text_sha256.lower():
            raise BadRequest("text_sha256: it is not the SHA-256 of the text in UTF-8.")
        await phrases.mark_displayed(self.services.db, client.chat_id, receipt.phrase_id)
        return reply()

    async def recognise_anyway(self, client: Client, wish: RecogniseAnyway) -> Reply:
        return await self._signal(await phrases.reopen(self.services.db, client.chat_id, wish.phrase_id))

    async def status(self, client: Client, _: Message) -> Reply:
        settings = self.services.settings
        roles = await workers.live_roles(self.services.db)
        workflows_url = settings.workflows_url if client.operator else None
        return reply(
            ServiceStatus(
                recogniser="asr" in roles, model="llm" in roles, notice=settings.llm_notice, workflows_url=workflows_url
            )
        )

    async def list_chats(self, client: Client, _: Message) -> Reply:
        return reply(ChatList(chats=await chats.list_chats(self.services.db, client.user_id)))

    async def delete_chat(self, client: Client, chat: DeleteChat) -> Reply:
        if not await chats.delete_chat(self.services.db, client.user_id, chat.session_id):
            raise NotFound("You have no chat with that id.")
        return await self._signal(await signals.unsent(self.services.db))

    async def _signal(self, unsent: list[signals.UnsentSignal]) -> Reply:
        with suppress(*OUTAGES):
            await launch.send_signals(self.services, unsent)
        return reply()


def _trim(value: JsonValue) -> JsonValue:
    """A result past the limit is cut, not refused, because its action has happened either way."""
    text = value if isinstance(value, str) else to_json(value).decode()
    if len(text) <= MAX_PAGE_CHARACTERS:
        return value
    return f"{text[:MAX_PAGE_CHARACTERS]}\n[Cut here: {len(text) - MAX_PAGE_CHARACTERS} more characters.]"
