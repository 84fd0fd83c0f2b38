"""From a streamed reply to a step."""

import re
from collections.abc import Sequence
from uuid import UUID

from pydantic_ai.messages import ModelResponse, ToolCallPart

from activities.model.markup import MarkupFilter
from activities.model.thinking import ThinkingFilter
from activities.model.tools import Tool, UnusableCall, check_call, readable_json
from contracts.conversation import Step
from contracts.errors import ModelStreamBroken

# PostgreSQL and UTF-8 cannot hold these.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# No call is shorter, and no reply of only blanks is as long.
_SHORTEST_CALL_TOKENS = 8


class Reply:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._thinking = ThinkingFilter()
        self._filter = MarkupFilter([tool.name for tool in tools])

    def feed(self, piece: str, *, last: bool = False) -> str:
        """Takes the next piece of content, and returns what the user may see of it."""
        text, starts_over = self._thinking.feed(_UNSTORABLE.sub("", piece), last=last)
        if starts_over:
            self._filter = MarkupFilter([tool.name for tool in self._tools])
        return self._filter.feed(text, last=last)

    def unreadable_call(self) -> Step:
        """Asking again would not help: at temperature 0 the model writes the same."""
        if self._filter.passed:  # It may have been only words, and a repair step forces a call.
            raise ModelStreamBroken("The model server could not read the model's reply.") from None
        names = ", ".join(tool.name for tool in self._tools)
        return Step(text="", problem=f"Your call could not be read. The tools are: {names}.")

    def step(self, response: ModelResponse, call_id: UUID) -> Step:
        text = self._filter.passed
        try:
            if call := self._call(response.tool_calls):
                return Step(text=text, call=check_call(self._tools, call_id, *call))
        except UnusableCall as error:
            return Step(text=text, problem=error.problem)
        if self._filter.found:
            remedy = "Make it a real call." if self._tools else "There are no tools: answer in plain words."
            return Step(text=text, problem=f"You wrote a tool call as text. {remedy}")
        # Ollama drops a call that it cannot parse, or whose tool it does not know, and counts only its tokens.
        if self._tools and not response.parts and response.usage.output_tokens >= _SHORTEST_CALL_TOKENS:
            return self.unreadable_call()
        if not text:
            raise ModelStreamBroken("The model's reply was empty.")
        return Step(text=text)

    def _call(self, calls: Sequence[ToolCallPart]) -> tuple[str, str] | None:
        """The name and JSON arguments of the first call. Later ones were chosen without seeing its result."""
        if not calls:
            return None
        arguments = calls[0].args or ""
        return calls[0].tool_name, arguments if isinstance(arguments, str) else readable_json(arguments)
