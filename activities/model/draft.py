"""A conversation as the model is to read it, before it is fitted and put into messages."""

import re
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from activities.model.tools import Tool, readable_json, usable_tools
from contracts.chat import TurnState
from contracts.conversation import Call, Conversation, Exchange, Step

NOT_RUN = readable_json({"error": "This call was not run."})
OUTCOME_UNKNOWN = readable_json(
    {"error": "This call was sent, but its outcome is unknown. Check the page before you repeat it."}
)
_ENDINGS: dict[TurnState, str] = {
    "cancelled": "(The user cancelled this request.)",
    "failed": "(This request failed before it was finished.)",
    "waiting": "(This request is waiting for the user's approval.)",
}


@dataclass(frozen=True)
class Action:
    id: UUID
    remark: str
    """What the model said before the call."""
    name: str
    arguments: str
    result: str


@dataclass(frozen=True)
class PastRequest:
    text: str
    actions: tuple[Action, ...]
    ending: str


@dataclass(frozen=True)
class Draft:
    tools: tuple[Tool, ...]
    earlier: tuple[PastRequest, ...]
    page: str
    clock: str
    request: str
    actions: tuple[Action, ...]
    problems: tuple[str, ...]
    """What was wrong with the latest replies. With any, this is a repair step."""
    left_out: tuple[str, ...] = ()


def draft_of(conversation: Conversation) -> Draft:
    current = conversation.current
    problems: list[str] = []
    for step in current.steps:
        problems = [*problems, step.problem] if step.problem else []
    return Draft(
        tools=usable_tools(conversation.tools),
        earlier=tuple(_past(exchange) for exchange in conversation.earlier if exchange.text.strip()),
        page=_page(current),
        clock=_clock(current.asked_at) if current.asked_at else "",
        request=current.text,
        actions=_actions(current.steps),
        problems=tuple(problems),
    )


def as_data(text: str) -> str:
    """Keeps a page from closing the tag that marks it as data, or opening another."""
    return re.sub(r"<(?=/?(?:page|result)\b)", "&lt;", text, flags=re.IGNORECASE)


def _page(exchange: Exchange) -> str:
    snapshot, address = exchange.snapshot or "", exchange.source_page
    # Long addresses are mostly tracking parameters, and would crowd out the page.
    heading = f"Address: {address[:200]}" if address and address not in snapshot[:1000] else ""
    return as_data(f"{heading}\n{snapshot}".strip())


def _clock(now: datetime) -> str:
    """It stands still for a command, so that its later steps reuse the server's prefix cache."""
    # Given a 24-hour time, small models convert it, and get it wrong.
    return f"Today is {now:%A}, {now.day} {now:%B %Y}. The current time is {now.hour % 12 or 12}:{now:%M %p %Z}."


def _past(exchange: Exchange) -> PastRequest:
    last = exchange.steps[-1] if exchange.steps else None
    answer = last.text if last and not last.call and not last.problem else ""
    ending = answer or _ENDINGS.get(exchange.state) or exchange.answer or "(This request was not answered.)"
    return PastRequest(exchange.text, _actions(exchange.steps), ending)


def _actions(steps: list[Step]) -> tuple[Action, ...]:
    return tuple(
        Action(step.call.id, step.text, step.call.name, readable_json(step.call.arguments), _result(step.call))
        for step in steps
        if step.call and not step.problem
    )


def _result(call: Call) -> str:
    if call.outcome is None:
        return OUTCOME_UNKNOWN if call.sent else NOT_RUN
    return readable_json(call.outcome)
