"""One streamed generation, from a conversation to the next step."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Self
from uuid import UUID

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelFeatureUnsupportedError
from pydantic_ai.messages import ModelResponse, PartDeltaEvent, PartStartEvent, TextPart, TextPartDelta

from activities.model import failures
from activities.model.chat import Chat, rehearsal_client
from activities.model.constrained import ConstrainedPrompt
from activities.model.draft import Draft, draft_of
from activities.model.fitting import fit
from activities.model.prompt import NativePrompt, Prompt
from activities.model.server import Server, api_key, discover, http_client
from contracts.chat import ToolSpec
from contracts.conversation import Conversation, Exchange, Generation
from contracts.errors import ModelError, ModelRequestRefused, ModelStreamBroken, ModelUnavailable, OutputTooLong
from contracts.settings import Settings

OnText = Callable[[str], Awaitable[None]]

_OPENING_SECONDS = 2
# A server on a CPU finishes what it is reading even when its client has gone, so a page is warmed in slices.
_SLICE_CHARACTERS = 200
_SLICE_SECONDS = 0.5


class _AskDifferently(Exception):
    """The server's refusal taught us something about it, and nothing was generated."""

    def __init__(self, *, shorter: bool = False) -> None:
        self.shorter = shorter


class _UnreadableCall(Exception):
    """The server could not parse the model's tool call."""


class LanguageModel:
    """`async with LanguageModel(settings) as model`. It opens whether or not the server is up."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._http = http_client(settings)
        self._chat: Chat | None = None
        self.name = settings.llm_model
        """None until the server has listed its one model."""

    async def __aenter__(self) -> Self:
        await self._rehearse()
        with suppress(ModelError, TimeoutError):
            await asyncio.wait_for(self._connect(), _OPENING_SECONDS)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._http.aclose()

    async def generate(self, conversation: Conversation, call_id: UUID, on_text: OnText) -> Generation:
        """Streams the step's text to `on_text`. Raises a ModelError, and leaves retries to the caller."""
        draft = draft_of(conversation)
        chat = await self._connect()
        halvings = 0
        while True:
            input_tokens, output_tokens = (limit >> halvings for limit in chat.server.limits(self._settings))
            try:
                return await self._generate(chat, draft, input_tokens, output_tokens, call_id, on_text)
            except _AskDifferently as lesson:
                halvings += lesson.shorter
            except (ModelUnavailable, ModelRequestRefused):
                self._chat = None  # It may come back with another model.
                raise

    @property
    def wants_warming(self) -> bool:
        if self._settings.llm_warm is not None:
            return self._settings.llm_warm
        # A server that charges must know whom, so one that takes no key is free.
        is_keyless = not self._settings.llm_api_key and not httpx2.URL(self._settings.require("llm_url")).userinfo
        return is_keyless and self._chat is not None and self._chat.server.is_self_hosted

    async def warm(self, conversation: Conversation) -> AsyncGenerator[None]:
        """Has the server read all that comes before the request. Yields before each slice, so that it can be left."""
        chat = await self._connect()
        prompt, draft = await self._fit(chat, draft_of(conversation), chat.server.limits(self._settings)[0])
        end, stride = 0, _SLICE_CHARACTERS
        while end < len(draft.page):
            yield
            end, began = end + stride, time.monotonic()
            try:
                async for _ in self._stream(chat, prompt, replace(draft, page=draft.page[:end], left_out=()), 1):
                    pass
            except (_AskDifferently, _UnreadableCall):
                return
            if time.monotonic() - began < _SLICE_SECONDS / 2:
                stride *= 2

    async def _connect(self) -> Chat:
        chat = self._chat or Chat(await discover(self._http, self._settings), self._settings)
        self._chat, self.name = chat, chat.server.model
        await chat.server.learn_context()
        return chat

    async def _fit(self, chat: Chat, draft: Draft, input_tokens: int) -> tuple[Prompt, Draft]:
        mode = self._settings.llm_tools
        native = mode == "native" or (mode == "auto" and chat.server.takes_tools)
        prompt = NativePrompt() if native else ConstrainedPrompt()

        async def count(candidate: Draft) -> int | None:
            return await chat.count(prompt.messages(candidate), prompt.parameters(candidate))

        return prompt, await fit(draft, prompt, input_tokens, count if chat.server.has_tokenizer else None)

    async def _generate(
        self, chat: Chat, draft: Draft, input_tokens: int, output_tokens: int, call_id: UUID, on_text: OnText
    ) -> Generation:
        prompt, draft = await self._fit(chat, draft, input_tokens)
        reply = prompt.reply(draft.tools)
        try:
            async with aclosing(self._stream(chat, prompt, draft, output_tokens)) as stream:
                async for item in stream:
                    if isinstance(item, ModelResponse):
                        response = item
                    elif text := reply.feed(item):
                        await on_text(text)
        except _UnreadableCall:
            return Generation(step=reply.unreadable_call(), input_tokens=0, output_tokens=0)
        if (response.provider_details or {}).get("finish_reason") in ("abort", "error"):
            raise ModelStreamBroken("The model server gave the reply up.")
        if response.finish_reason == "length":
            raise OutputTooLong
        if response.finish_reason == "content_filter":
            raise ModelRequestRefused("The model server's content filter stopped the reply.", action="Reword it.")
        if text := reply.feed("", last=True):
            await on_text(text)
        return Generation(
            step=reply.step(response, call_id),
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
        )

    async def _stream(
        self, chat: Chat, prompt: Prompt, draft: Draft, output_tokens: int
    ) -> AsyncGenerator[str | ModelResponse]:
        """Pieces of text, without thinking, and then the whole response."""
        messages, parameters = prompt.messages(draft), prompt.parameters(draft)
        settings = chat.request_settings(draft, output_tokens, native=isinstance(prompt, NativePrompt))
        began = False
        try:
            async with model_request_stream(
                chat, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
            ) as stream:
                began = True
                async for event in stream:
                    match event:
                        case PartStartEvent(part=TextPart(content=text)):
                            yield text
                        case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                            yield text
            yield stream.get()
        except Exception as error:  # The SDK does not validate chunks, so a malformed one can raise anything.
            if not began and (lesson := self._learn_from(error, chat.server, bool(parameters.function_tools))):
                raise lesson from None
            if draft.tools and failures.cannot_read_call(error):
                raise _UnreadableCall from None
            # The cause is dropped because it can quote the conversation, and would reach logs and histories.
            raise failures.explain(error, api_key(self._settings), began=began) from None

    def _learn_from(self, error: Exception, server: Server, sent_tools: bool) -> _AskDifferently | None:
        """Asking again always ends: a fact is learnt once, and a halved input soon cannot hold the request."""
        if failures.overflows(error):
            stated = failures.stated_context(error)
            if not stated or stated >= sum(server.limits(self._settings)):
                return _AskDifferently(shorter=True)
            server.context = stated
        elif isinstance(error, ModelFeatureUnsupportedError) and server.takes_required:
            server.takes_required = False
        elif sent_tools and self._settings.llm_tools == "auto" and failures.refuses_tools(error):
            server.takes_tools = False
        else:
            return None
        return _AskDifferently()

    async def _rehearse(self) -> None:
        conversation = Conversation(
            earlier=[],
            current=Exchange(text="a", state="running"),
            tools=[ToolSpec(name="a", description="a", inputSchema={})],
        )
        async with rehearsal_client() as http:
            chat = Chat(Server(http, "http://rehearsal.invalid", "a"), self._settings)
            async for _ in self._stream(chat, NativePrompt(), draft_of(conversation), 1):
                pass
