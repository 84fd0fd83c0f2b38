"""Fitting a draft into the model's input. The instructions and the request are never cut."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace

from activities.model.draft import Action, Draft, PastRequest
from activities.model.paging import trim_result
from activities.model.prompt import INSTRUCTIONS, Prompt
from activities.model.tokens import estimate, trim
from activities.model.tools import Tool, readable_json
from contracts.errors import InputTooLong

Counter = Callable[[Draft], Awaitable[int | None]]

# Tokens that the chat template and the prompt's own wording put around the text.
_FRAME = 80
_PER_MESSAGE = 8
_PER_ACTION = 50

_BRIEF = 60
"""Tokens kept of each part of an action that is no longer the latest."""
_USUAL_REQUEST = 100
"""With the clock. Tools and history are fitted as if every request took this many, so that they stay the same."""
_COUNT_ROUNDS = 5
_FEW_TOOLS = 4


async def fit(draft: Draft, prompt: Prompt, limit: int, count: Counter | None) -> Draft:
    """`count` asks the server's tokenizer, and gives None if that fails."""
    if _size(draft, prompt, lambda text: len(text.encode())) <= limit:
        return draft  # No token is shorter than a byte.
    # The estimate errs high, so where the true count can be had, begin with more and come down to it.
    budget = limit * 3 if count else limit
    for rounds_left in reversed(range(_COUNT_ROUNDS)):
        candidate = _shrink(draft, prompt, budget if rounds_left else 0)
        size = _size(candidate, prompt, estimate)
        tokens = (await count(candidate) if count else None) or size
        if tokens <= limit:
            return candidate
        budget = int(min(budget, size) * limit / tokens * (0.8 + 0.04 * rounds_left))
    raise InputTooLong


def _size(draft: Draft, prompt: Prompt, measure: Callable[[str], int]) -> int:
    texts = (INSTRUCTIONS, prompt.tool_text(draft.tools), draft.page, draft.clock, draft.request)
    return (
        _FRAME
        + sum(map(measure, texts))
        + _problems_size(draft.problems, measure)
        + _actions_size(draft.actions, measure)
        + sum(_past_size(past, measure) for past in draft.earlier)
    )


def _problems_size(problems: Sequence[str], measure: Callable[[str], int]) -> int:
    return sum(_PER_ACTION + measure(problem) for problem in problems)


def _actions_size(actions: Sequence[Action], measure: Callable[[str], int]) -> int:
    return sum(_PER_ACTION + sum(map(measure, (a.remark, a.name, a.arguments, a.result))) for a in actions)


def _past_size(past: PastRequest, measure: Callable[[str], int]) -> int:
    return 2 * _PER_MESSAGE + measure(past.text) + measure(past.ending) + _actions_size(past.actions, measure)


def _shrink(draft: Draft, prompt: Prompt, budget: int) -> Draft:
    """Shares the budget out. The page and results lose their ends, so what stays is still in the prefix cache."""
    spent = 0

    def measure(text: str) -> int:
        """Stops reading once the budget is passed, so the work does not grow with the input."""
        nonlocal spent
        tokens = estimate(text, budget - spent)
        spent += tokens
        return tokens

    if _size(draft, prompt, measure) <= budget:
        return draft

    unused = max(_USUAL_REQUEST - estimate(draft.clock) - estimate(draft.request), 0)
    bare = replace(draft, tools=(), earlier=(), page="", actions=(), problems=())
    room = budget - unused - _size(bare, prompt, estimate)
    tools = _fit_tools(draft.tools, prompt, room)
    room -= estimate(prompt.tool_text(tools))

    page_size = estimate(draft.page, room)
    wanted = page_size + _actions_size(draft.actions, lambda text: estimate(text, room))
    # With tools, half stays free for results: if each step pushed out more history, none would find the cache warm.
    earlier = _fit_earlier(draft.earlier, max(room // 4, min(room - wanted, room // 2 if tools else room)))
    room += unused - sum(_past_size(past, estimate) for past in earlier) - _problems_size(draft.problems, estimate)

    actions = _fit_actions(draft.actions, room - min(page_size, room // 3))
    room -= _actions_size(actions, estimate)

    losses = {
        "some tools": len(tools) < len(draft.tools),
        "earlier messages": len(earlier) < len(draft.earlier),
        "your first calls for this request": len(actions) < len(draft.actions),
    }
    left_out = tuple(name for name, lost in losses.items() if lost)
    return replace(draft, tools=tools, earlier=earlier, page=trim(draft.page, room), actions=actions, left_out=left_out)


def _fit_tools(tools: tuple[Tool, ...], prompt: Prompt, room: int) -> tuple[Tool, ...]:
    """Descriptions shrink to their first sentence before any tool goes. The last registered go first."""
    # With only a few tools, the descriptions are how the model learns to do anything at all.
    if estimate(prompt.tool_text(tools), room) <= room * (0.8 if len(tools) <= _FEW_TOOLS else 0.6):
        return tools
    brief = tuple(replace(tool, description=re.split(r"(?<=\.)\s|\n", tool.description)[0][:200]) for tool in tools)
    kept: tuple[Tool, ...] = ()
    for tool in brief:
        if estimate(prompt.tool_text((*kept, tool)), room) <= room * 0.85:
            kept += (tool,)
    return kept


def _fit_earlier(earlier: Sequence[PastRequest], room: int) -> tuple[PastRequest, ...]:
    """The newest that fit. The very latest is squeezed in if it can be, since "continue" refers to it."""
    kept: list[PastRequest] = []
    for past in reversed(earlier):
        brief = replace(past, actions=tuple(_brief(action, _BRIEF) for action in past.actions))
        size = _past_size(brief, lambda text: estimate(text, room))  # noqa: B023
        if size > room:
            if not kept and _past_size(squeezed := _squeeze(past, room), estimate) <= room:
                kept.append(squeezed)
            # The oldest go several at a time, because each loss spoils the cache of all that follows.
            stride = 2 ** max(len(kept).bit_length() - 2, 0)
            return tuple(reversed(kept))[(len(kept) - len(earlier)) % stride :]
        kept.append(brief)
        room -= size
    return tuple(reversed(kept))


def _squeeze(past: PastRequest, room: int) -> PastRequest:
    text = trim(past.text, room // 4)
    room -= 2 * _PER_MESSAGE + estimate(text)
    actions = _fit_actions(past.actions, room - min(estimate(past.ending, room), room // 3))
    return PastRequest(text, actions, trim(past.ending, room - _actions_size(actions, estimate)))


def _fit_actions(actions: Sequence[Action], room: int) -> tuple[Action, ...]:
    """Keeps a record of as many calls as it can, then gives what is left to the newest results."""
    for_records = room - min(estimate(actions[-1].result, room), room // 3) if actions else room
    kept = [_brief(action, _BRIEF) for action in actions]
    if _actions_size(kept, estimate) > for_records:
        kept = [_brief(action, _BRIEF // 2) for action in actions]
    while kept and _actions_size(kept, estimate) > (for_records if len(kept) > 1 else room):
        del kept[0]
    return tuple(reversed(list(_widen(kept, actions, room - _actions_size(kept, estimate)))))


def _widen(kept: Sequence[Action], actions: Sequence[Action], spare: int) -> Iterator[Action]:
    for brief, whole in zip(reversed(kept), reversed(actions), strict=False):
        spare += _actions_size([brief], estimate)
        wider = replace(whole, result=brief.result)
        if _actions_size([wider], lambda text: estimate(text, spare)) > spare // 2:  # noqa: B023
            wider = brief
        tokens = spare - _actions_size([replace(wider, result="")], estimate)
        # Only the newest says where to read on, or the model would go back to the cut in an older one.
        wider = replace(
            wider, result=trim_result(whole, tokens) if whole is actions[-1] else trim(whole.result, tokens)
        )
        spare -= _actions_size([wider], estimate)
        yield wider


def _brief(action: Action, tokens: int) -> Action:
    arguments = action.arguments
    if estimate(arguments, _BRIEF) > _BRIEF:
        # Servers parse the arguments of past calls, so they must stay JSON.
        arguments = readable_json({"trimmed": trim(arguments, tokens)})
    return replace(action, remark="", arguments=arguments, result=trim(action.result, tokens))
