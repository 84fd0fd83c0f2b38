"""Commands and events of the `ui` role."""

from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import Field, JsonValue, model_validator

from contracts.errors import ErrorInfo
from contracts.wire import MAX_PAGE_CHARACTERS, MAX_TEXT_CHARACTERS, Label, Message, Timings

TurnState = Literal[
    "recognising", "joined", "rejected", "held", "queued", "running", "waiting", "done", "failed", "cancelled"
]
OPEN_STATES: tuple[TurnState, ...] = ("recognising", "queued", "running", "waiting")
Stage = Literal["queued", "thinking", "delta", "restart", "approval", "done", "failed", "cancelled"]
ResultType = Literal["final", "rejected", "error"]
PageAddress = Annotated[str, Field(max_length=8192)]


class ToolSpec(Message):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: Annotated[str, Field(max_length=8192)]
    inputSchema: dict[str, Any]
    provider: Label = "page"
    """The tool's pack. A client's tools are in `page`."""
    purpose: Literal["action", "read"] = "action"


class BrowserContext(Message):
    """`browser_context`: the tools of one tab. Registering again redelivers its pending calls."""

    protocol: Literal[2]
    kind: Literal["widget"]
    context_id: UUID
    tools: Annotated[list[ToolSpec], Field(max_length=128)]
    packs: Annotated[list[Label], Field(max_length=8)] = Field(default_factory=list)
    """The server's own tool packs that this context's commands get too."""


class PageSnapshot(Message):
    """`page_snapshot`: what the tab shows, for the context's next command."""

    context_id: UUID
    source_page: PageAddress
    snapshot: Annotated[str, Field(max_length=MAX_PAGE_CHARACTERS)]


class ChatMessage(Message):
    """`message`: a typed command, or Send on a held phrase (its own `request_id` and text)."""

    text: Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS, pattern=r"\S")]
    request_id: UUID
    session_id: UUID
    context_id: UUID | None = None
    source_page: PageAddress | None = None


class ApprovalRequest(Message):
    summary: Annotated[str, Field(max_length=8192)]
    fingerprint: Annotated[str, Field(max_length=1024)]
    needs_hand: bool = False
    """It pays, sends or deletes, so the client vouches for no hands-free yes."""
    kept: bool = False
    """The summary only stands for a question that this client keeps, so no other client may approve it."""


class ToolResult(Message):
    """`browser_tool_result`: one of `result`, `error` and `needs_approval`."""

    request_id: UUID
    context_id: UUID
    name: Label
    tool_call_id: UUID
    result: JsonValue = None
    error: JsonValue = None
    """Any JSON for the model to read; the extension sends `{code, message}`."""
    needs_approval: ApprovalRequest | None = None

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if "result" not in self.model_fields_set and self.error is None and self.needs_approval is None:
            raise ValueError("give one of result, error and needs_approval")
        return self


class Decision(Message):
    """`decision`"""

    request_id: UUID
    approval_id: UUID
    approve: bool


class Cancel(Message):
    """`cancel`"""

    request_id: UUID


class HistoryQuery(Message):
    """`history`"""

    before: Annotated[int, Field(ge=0, lt=2**31)] | None = None


class DisplayReceipt(Message):
    """`audio_archive`: the panel showed this transcript."""

    action: Literal["receipt"]
    phrase_id: UUID
    request_id: UUID
    text: Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
    text_sha256: Label
    displayed_at: float | Label


class RecogniseAnyway(Message):
    """`recognise_anyway`: decode a rejected phrase without the check for speech. Its text is then held for Send."""

    phrase_id: UUID


class DeleteChat(Message):
    """`delete_chat`: any chat of the same user."""

    session_id: UUID


class Approval(Message):
    approval_id: UUID
    summary: str
    needs_hand: bool = False
    kept: bool = False
    resumes: str | None = None
    """If the server itself asks, after an interruption: the tool that the command would go on with."""


class Action(Message):
    """A tool call of a turn. `unknown`: it was sent, and no result has come."""

    name: str
    outcome: Literal["ok", "error", "unknown"]


class Turn(Message):
    """One phrase or command. A repeated `message` is answered 200 with this."""

    request_id: UUID
    turn_id: int
    phrase_id: UUID | None
    text: str
    state: TurnState
    answer: str | None
    error: ErrorInfo | None
    """Why it failed, was rejected or is held."""
    approval: Approval | None
    actions: list[Action]
    timings: Timings


class History(Message):
    turns: list[Turn]
    before: int | None


class ChatSummary(Message):
    session_id: UUID
    title: str


class ChatList(Message):
    """The reply to `chats`: the user's chats, newest first."""

    chats: list[ChatSummary]


class ServiceStatus(Message):
    """The reply to `status`."""

    recogniser: bool
    model: bool
    notice: str | None
    """Something that the user should know about the model."""
    workflows_url: str | None
    """For operators: append `/command-<request_id>` or `/phrase-<phrase_id>`."""


class AsrResult(Message):
    """`asr_result`, on `events.ui`. A `final` result that was not submitted is held, and `error` says why.

    A phrase whose words went to the one before it is `rejected` with the `code` joined, and has no `error`.
    """

    session_id: UUID
    stream_id: UUID
    phrase_id: UUID
    revision: int
    result_type: ResultType
    text: str
    code: str | None
    error: ErrorInfo | None
    turn_id: int
    request_id: UUID
    client_id: UUID
    context_id: UUID | None
    submitted: bool
    timings: Timings


class PhraseWaits(Message):
    """`phrase_waits`, on `events.ui`: the phrase is decoded, but may yet be joined with its neighbour."""

    phrase_id: UUID
    request_id: UUID


class StageEvent(Message):
    """`widget_stage`, on `events.ui`. Each `thinking` begins a step; `restart` drops that step's pieces."""

    stage: Stage
    request_id: UUID
    session_id: UUID
    client_id: UUID
    context_id: UUID | None
    sequence: int
    text: str = ""
    timings: Timings = Field(default_factory=dict)
    error: ErrorInfo | None = None
    approval: Approval | None = None


class ToolCallEvent(Message):
    """`widget_tool`, on `events.tools` of the client that last registered the context. It may come again."""

    stage: Literal["tool_call"] = "tool_call"
    request_id: UUID
    client_id: UUID
    context_id: UUID
    sequence: int
    name: str
    tool_call_id: UUID
    arguments: dict[str, Any]
    fingerprint: str | None = None
    """Set once the user has approved the call."""
