"""Commands and events of the `audio` role, and the rules of voice activity."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from contracts.errors import ErrorInfo
from contracts.wire import Label, Message

SEQUENCE_BYTES = 8
MAX_PACKET_BYTES = 8192
MUTED_SECONDS = 10
# An unfinished phrase is joined with one that starts this soon after its last speech.
JOIN_SECONDS = 1
MAX_VOCABULARY_NAMES = 100
MAX_NAME_CHARACTERS = 64

Count = Annotated[int, Field(ge=0, lt=2**53)]
SampleRate = Annotated[int, Field(ge=8000, le=96_000)]
Vocabulary = Annotated[
    list[Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]], Field(max_length=MAX_VOCABULARY_NAMES)
]


class VadRules(Message):
    """How phrases are found, in the browser and in Python alike."""

    analysis_rate: int = 16_000
    frame_samples: int = 512
    context_samples: int = 64
    start_probability: float = 0.65
    continue_probability: float = 0.5
    pre_roll_ms: int = 1200
    """Silero notices some opening words late: 400 ms loses them."""
    min_speech_ms: int = 160
    """In total, not in a row, or one-word commands are missed."""
    pause_ms: int = 64
    """After this much silence the client sends `phrase_pause`."""
    silence_ms: int = 448
    """450 ms, to the nearest frame."""


class AudioStart(Message):
    """`start`"""

    audio_protocol: Literal[3]
    segmentation: Literal["browser_vad", "server_vad"]
    sample_rate: SampleRate
    channels: Literal[1]
    format: Literal["pcm16le"]
    asr_backend: Literal["streaming_worker"] | None = None
    context_id: UUID | None = None
    ui_capability: str
    record: bool = False
    """Keep the whole stream. Only the user may switch this on."""


class AudioReady(Message):
    type: Literal["ready"] = "ready"
    session_id: UUID
    stream_id: UUID
    sample_rate: int
    asr_backend: Literal["streaming_worker"] = "streaming_worker"


class PhraseStart(Message):
    """`phrase`: speech has begun, with this tab in front."""

    type: Literal["phrase_start"]
    phrase_id: UUID
    start_sample: Count
    context_id: UUID | None = None


class PhraseResume(Message):
    """`phrase`: the speaker has gone on after a pause."""

    type: Literal["phrase_resume"]
    phrase_id: UUID


class PhraseSpan(Message):
    """Samples count from the stream's start, at its rate; `end_sample` is not included."""

    phrase_id: UUID
    start_sample: Count
    end_sample: Count
    last_speech_sample: Count
    last_seq: Count
    vocabulary: Vocabulary = Field(default_factory=list)
    """Names that the recogniser should expect."""

    @property
    def spelled_words(self) -> str:
        return ", ".join(self.vocabulary)


class PhrasePause(PhraseSpan):
    """`phrase`: the speaker has paused. The server decodes now, and uses the result if `last_speech_sample` stays."""

    type: Literal["phrase_pause"]


class PhraseEnd(PhraseSpan):
    """`phrase`: the phrase is over."""

    type: Literal["phrase_end"]
    reason: Literal["pause", "mute", "limit", "answer", "selection"]
    context_id: UUID | None = None
    answers: UUID | None = None
    """The approval that a yes or no in this phrase decides. The client vouches that it was the user who answered."""
    age_ms: Annotated[float, Field(ge=0, le=1e11)] = 0
    """For speech that is sent again: how long ago it ended."""
    vad: Annotated[dict[Label, Any], Field(max_length=32)] | None = None
    capture_timings: Annotated[dict[Label, Any], Field(max_length=32)] | None = None
    """`vad_ms`, the time spent finding the phrase, joins the turn's timings."""

    @property
    def coordinates(self) -> tuple[int, int, int, int]:
        return self.start_sample, self.end_sample, self.last_speech_sample, self.last_seq


class PhraseAccepted(Message):
    ok: Literal[True] = True
    type: Literal["phrase_accepted"] = "phrase_accepted"
    phrase_id: UUID
    last_seq: int
    request_id: UUID


class AudioEnd(Message):
    """`end`"""

    last_seq: Count


class AudioStopped(Message):
    """The reply to `end`, and the `stopped` event on `events.audio`, which has `error` if the stream broke."""

    ok: bool
    type: Literal["stopped"] = "stopped"
    stream_id: UUID
    code: str
    error: ErrorInfo | None


class CaptureReport(Message):
    """`audio_archive`: the microphone's settings or state."""

    action: Literal["settings", "capture"]
    requested: Annotated[dict[Label, bool | None], Field(max_length=8)] | None = None
    """With `settings`: `noiseSuppression`, `echoCancellation` and `autoGainControl`; null is the browser's default."""
    actual: Annotated[dict[Label, bool | Label | None], Field(max_length=8)] | None = None
    success: bool | None = None
    label: Annotated[str, Field(max_length=1024)] | None = None
