"""Serving tools from Python, with the browser's promise: a call runs once, however often it is delivered."""

import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from pydantic import JsonValue

from cli.client.connection import Connection
from contracts.chat import ApprovalRequest, BrowserContext, ToolCallEvent, ToolResult, ToolSpec
from contracts.errors import SaysoError, TooLarge
from contracts.packs import failure
from contracts.wire import Event

ToolOutput = JsonValue | ApprovalRequest
ToolHandler = Callable[[ToolCallEvent], ToolOutput | Awaitable[ToolOutput]]
"""Returns the call's result, or an ApprovalRequest. An exception becomes the call's error."""


class ToolServer:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._contexts: dict[UUID, tuple[BrowserContext, ToolHandler]] = {}
        # An approved call comes again under the same id, with its fingerprint. None marks a call still running.
        self._outcomes: dict[tuple[UUID, str | None], dict[str, Any] | None] = {}
        connection.on_event.append(self._note)
        connection.on_reconnect.append(self._register_again)

    async def register(self, context_id: UUID, tools: list[ToolSpec], handler: ToolHandler) -> None:
        context = BrowserContext(protocol=2, kind="widget", context_id=context_id, tools=tools)
        self._contexts[context_id] = context, handler
        await self._connection.call("browser_context", context)

    async def _register_again(self) -> None:
        for context, _ in list(self._contexts.values()):
            await self._connection.call("browser_context", context)

    def _note(self, event: Event) -> None:
        if event.kind == "widget_tool":
            call = ToolCallEvent.model_validate(event.data)
            if call.context_id in self._contexts:
                self._connection.spawn(self._serve(call))

    async def _serve(self, call: ToolCallEvent) -> None:
        key = call.tool_call_id, call.fingerprint
        if key not in self._outcomes:
            self._outcomes[key] = None
            self._outcomes[key] = await self._run(call)
        if (outcome := self._outcomes[key]) is None:
            return
        # The server delivers a call again for as long as it has no result.
        with suppress(SaysoError):
            try:
                await self._report(call, outcome)
            except TooLarge as error:
                await self._report(call, failure(error.code, "The tool ran, but its result is too large to send."))

    async def _run(self, call: ToolCallEvent) -> dict[str, Any]:
        _, handler = self._contexts[call.context_id]
        try:
            output = handler(call)
            if inspect.isawaitable(output):
                output = await output
        except Exception as error:
            return failure("tool_failed", str(error))
        return {"needs_approval" if isinstance(output, ApprovalRequest) else "result": output}

    async def _report(self, call: ToolCallEvent, outcome: dict[str, Any]) -> None:
        result = ToolResult(**call.model_dump(include={"request_id", "context_id", "name", "tool_call_id"}), **outcome)
        await self._connection.call("browser_tool_result", result.model_dump(mode="json", exclude_unset=True))
