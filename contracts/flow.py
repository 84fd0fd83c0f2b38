"""What workflows and activities pass to each other. It is kept in history, so it holds ids, counts and codes only."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

from contracts.chat import TurnState

CORE_QUEUE = "core"
ASR_QUEUE = "asr-gpu"
REPLAY_QUEUE = "asr-replay"
MODEL_QUEUE = "llm"
LIVE_PRIORITY = 1
REPLAY_PRIORITY = 5

CallState = Literal["sent", "settled", "approval", "requeued", "on_server"]


class TurnRef(BaseModel):
    request_id: UUID
    chat_id: UUID
    user_id: UUID
    phrase_id: UUID | None
    trace_parent: str | None


class TurnWork(BaseModel):
    """The input of a workflow or an activity that works for one turn."""

    turn: TurnRef


class PhraseInput(TurnWork):
    asr_wait_seconds: float
    replay: bool = False
    decoded: bool = False
    """An early decode was ready by the time the phrase ended."""


class DecodeReport(BaseModel):
    """All zero when the phrase had been decoded before."""

    decode_count: int = 0
    decode_ms: float = 0
    early: bool = False


class PhraseConclusion(TurnWork):
    run_id: str | None
    """None from the sweep, which can only end a phrase that is still open."""
    replayed: bool
    error_code: str | None


class ReplayInput(BaseModel):
    replay_id: UUID
    model_count: int
    asr_wait_seconds: float


class ReplayOrder(BaseModel):
    replay_id: UUID
    position: int


class StepOrder(TurnWork):
    step: int
    budget_ms: float


class CallRef(BaseModel):
    id: UUID
    provider: str
    name: str


class Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    active_ms: float = 0

    def add(self, more: "Usage") -> None:
        self.input_tokens += more.input_tokens
        self.output_tokens += more.output_tokens
        self.active_ms += more.active_ms

    def describe(self) -> str:
        return f"{self.input_tokens} tokens in, {self.output_tokens} out, {self.active_ms:.0f} ms in the model"


class StepReport(Usage):
    """With no `call`, and not `unusable`, the step holds the answer."""

    call: CallRef | None
    unusable: bool


class PendingCall(BaseModel):
    call: CallRef
    summary: str
    waited_ms: float = 0
    """For its browser, since it was first sent or last approved."""


class Progress(BaseModel):
    """How far a command has come. A run whose history has grown long hands this to the next."""

    step: int = 0
    needs_model: bool = False
    pending: PendingCall | None = None
    actions: int = 0
    model: Usage = Usage()
    tool_ms: float = 0
    excused_ms: float = 0
    """The time spent before the command last started over."""


class CommandInput(TurnWork):
    """The limits are part of the input, so that changing a setting cannot change a running workflow's course."""

    budget_ms: float
    max_tool_actions: int
    browser_wait_seconds: float
    model_wait_seconds: float
    direct: Literal["page", "chat"] | None = None
    """What the command is about, if its words may be enough without a model."""
    progress: Progress | None = None


class DirectReport(BaseModel):
    step: StepReport | None


class CallOrder(TurnWork):
    call: CallRef


class RunOrder(CallOrder):
    budget_ms: float
    actions_left: int


class CallReport(BaseModel):
    """What a call that ran on the server means for its command. One that is not `settled` needs an approval."""

    settled: bool = False
    nested_actions: int = 0
    ends: bool = False
    starts_over: bool = False
    active_ms: float = 0


class Outcome(BaseModel):
    state: TurnState
    error_code: str | None = None
    usage: str | None = None
    """For operators: the tokens and the time of the command's model steps."""


class CommandEnding(TurnWork):
    outcome: Outcome
    model_ms: float = 0
    tool_ms: float = 0
