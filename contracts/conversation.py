"""What the model is shown, what it replies, and what the recogniser heard. None of it enters a workflow's history."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel, JsonValue

from contracts.chat import ToolSpec, TurnState
from contracts.wire import Timings


class Call(BaseModel):
    """A tool call and its outcome: `{"result": …}`, `{"error": …}`, or None while none has come."""

    id: UUID
    name: str
    arguments: dict[str, Any]
    outcome: dict[str, JsonValue] | None = None
    sent: bool = False


class Step(BaseModel):
    """One generation. With no `call` and no `problem`, `text` is the answer."""

    text: str
    call: Call | None = None
    problem: str | None = None
    """Why the reply cannot be used, in words for the model. Its call, if any, is never sent."""


class Exchange(BaseModel):
    """One command, and the steps that it has taken."""

    text: str
    state: TurnState
    asked_at: datetime | None = None
    """In the user's time zone."""
    answer: str | None = None
    source_page: str | None = None
    snapshot: str | None = None
    steps: list[Step] = []


class Conversation(BaseModel):
    earlier: list[Exchange]
    current: Exchange
    tools: list[ToolSpec]


class Generation(BaseModel):
    step: Step
    input_tokens: int
    output_tokens: int


class Transcript(BaseModel):
    text: str
    language: str | None
    rejection: str | None
    """`no_speech` or `empty_text`."""
    model: str
    device: str
    parameters: dict[str, JsonValue]
    decode_count: int
    input_sha256: str
    avg_logprob: float | None
    no_speech_prob: float | None
    compression_ratio: float | None
    timings: Timings
    """`prepare_ms`, `speech_check_ms` and `worker_decode_ms`."""
