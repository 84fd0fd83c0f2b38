"""Tools for a model that has no tool calling: every reply is JSON that the server holds to a schema."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai.messages import ModelMessage, ToolCallPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_core import from_json

from activities.model.draft import Action, Draft, as_data
from activities.model.labels import labels_in, with_labels, without_labels
from activities.model.prompt import INSTRUCTIONS, Prompt, model_says, user_says
from activities.model.reply import Reply
from activities.model.tools import Tool, UnusableCall, readable_json

# Servers turn the schema into a grammar. Long bounded repeats and patterns overflow it; calls are checked afterwards.
_NOT_FOR_GRAMMARS = {"maxLength", "maxItems", "pattern", "format", "description"}


class ConstrainedPrompt(Prompt):
    def instructions(self, tools: Sequence[Tool]) -> str:
        return INSTRUCTIONS + self.tool_text(tools)

    def tool_text(self, tools: Sequence[Tool]) -> str:
        if not tools:
            return ""
        listing = "\n".join(f"- {tool.name} {_shape(tool.schema)}: {tool.description}" for tool in tools)
        if not any("ref" in tool.schema["properties"] for tool in tools):
            return (
                f"\n\nTools:\n{listing}\n\n"
                'Reply in JSON. To look something up or to act: {"tool": "<name>", "arguments": {...}}\n'
                'When you have what you need: {"answer": "<your words>"}'
            )
        return (
            f"\n\nTools:\n{listing}\n\n"
            'Write a ref as the name and number of the element, like "Next page [e0]". '
            "Change only what the user asked for, with the user's own values.\n"
            'Reply in JSON. To act on the page: {"tool": "<name>", "arguments": {...}}\n'
            'To answer a question, or when the action is done: {"answer": "<your words>"}'
        )

    def actions(self, actions: Sequence[Action], draft: Draft) -> Iterator[ModelMessage]:
        labels = labels_in(draft) if actions else {}
        for action in actions:
            yield model_says(f'{{"tool": "{action.name}", "arguments": {with_labels(action.arguments, labels)}}}')
            yield user_says(f"<result>{as_data(action.result)}</result>\nIf that completes my request, answer me.")

    def answer(self, text: str, tools: Sequence[Tool]) -> ModelMessage:
        return model_says(readable_json({"answer": text}) if tools else text)

    def parameters(self, draft: Draft) -> ModelRequestParameters:
        if not draft.tools:
            return ModelRequestParameters()
        labels = list(labels_in(draft).values())
        replies = [
            _object(tool={"const": tool.name}, arguments=_for_grammar(tool.schema, labels)) for tool in draft.tools
        ]
        if not draft.problems:
            replies.append(_object(answer={"type": "string", "minLength": 1}))
        schema = OutputObjectDefinition({"anyOf": replies}, name="reply")
        return ModelRequestParameters(output_mode="native", output_object=schema)

    def reply(self, tools: Sequence[Tool]) -> Reply:
        return ConstrainedReply(tools) if tools else Reply(tools)


class ConstrainedReply(Reply):
    """Streams the `answer` field as plain text. A server that ignores the schema may send prose, which is kept."""

    _FENCE = re.compile(r"\A\s*```(?:json)?|```\s*\Z")

    def __init__(self, tools: Sequence[Tool]) -> None:
        super().__init__(tools)
        self._content = ""
        self._shown = 0

    @property
    def _json(self) -> str | None:
        bare = self._FENCE.sub("", self._content).lstrip()
        return bare if bare.startswith("{") else None

    def feed(self, piece: str, *, last: bool = False) -> str:
        self._content += piece
        new = self._answer_so_far(last)[self._shown :]
        self._shown += len(new)
        return super().feed(new, last=last)

    def _answer_so_far(self, last: bool) -> str:
        if self._json is None:
            may_become_json = "```json".startswith(self._content.strip()) and not last
            return "" if may_become_json else self._content
        try:
            answer = from_json(self._json, allow_partial="trailing-strings").get("answer")
        except ValueError:
            return ""
        return answer if isinstance(answer, str) else ""

    def _call(self, calls: Sequence[ToolCallPart]) -> tuple[str, str] | None:
        if self._json is None:
            return super()._call(calls)
        try:
            reply = from_json(self._json)
        except ValueError:
            raise UnusableCall("Your reply was not valid JSON.") from None
        if isinstance(name := reply.get("tool"), str):
            return name, without_labels(readable_json(reply.get("arguments", {})))
        if not isinstance(reply.get("answer"), str):
            raise UnusableCall('Your reply had neither "tool" nor "answer".')
        return None


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _for_grammar(schema: Any, labels: list[str]) -> Any:
    if isinstance(schema, list):
        return [_for_grammar(member, labels) for member in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_FOR_GRAMMARS}
    for keyword in kept.keys() & {"items", "anyOf", "oneOf", "allOf"}:
        kept[keyword] = _for_grammar(kept[keyword], labels)
    if "properties" in kept:
        kept["properties"] = {name: _for_grammar(member, labels) for name, member in kept["properties"].items()}
        if labels and kept["properties"].get("ref") == {"type": "string"}:
            kept["properties"]["ref"] = {"enum": labels}
    return kept


def _shape(schema: Any) -> str:
    """A schema in a third of its tokens, such as `{"ref": string, "count"?: integer}`."""
    if not isinstance(schema, dict):
        return "any"
    if "const" in schema or "enum" in schema:
        return " | ".join(map(readable_json, schema.get("enum") or [schema.get("const")]))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_shape, options))
    if "items" in schema:
        return f"[{_shape(schema['items'])}]"
    if "properties" in schema:
        required = schema.get("required", [])
        members = (
            f'"{name}"{"" if name in required else "?"}: {_shape(member)}{_aside(member)}'
            for name, member in schema["properties"].items()
        )
        return f"{{{', '.join(members)}}}"
    kind = schema.get("type", "any")
    return kind if isinstance(kind, str) else " | ".join(kind)


def _aside(schema: Any) -> str:
    return f" ({schema['description']})" if isinstance(schema, dict) and "description" in schema else ""
