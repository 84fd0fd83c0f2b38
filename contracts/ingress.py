"""The text messages on `/audio/ws`, for clients that run no voice detection. See docs/ingress.md."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from contracts.audio import SampleRate, Vocabulary
from contracts.errors import ErrorInfo
from contracts.wire import Label, Message

WEBRTC_RATE = 48_000

Transport = Literal["webrtc", "websocket"]


class IngressStart(Message):
    """The first message of a new stream. `client_id` and `capability` are those of an `audio` grant."""

    type: Literal["start"]
    transport: Transport
    sample_rate: SampleRate = WEBRTC_RATE
    """With WebRTC it is 48,000, whatever is given."""
    client_id: UUID
    capability: str
    ui_capability: str
    context_id: UUID | None = None
    record: bool = False


class IngressResume(Message):
    """The first message after a dropped connection."""

    type: Literal["resume"]
    ticket: Label


class IngressOffer(Message):
    type: Literal["offer"]
    sdp: str


class IngressSwitch(Message):
    """From here on the audio comes this way. A stream begins with packets, and goes to WebRTC at most once."""

    type: Literal["use"]
    transport: Transport


class IngressRenewal(Message):
    type: Literal["renew"]
    capability: str


class PhraseDetails(Message):
    """What `phrase_end` would have said about the phrase that the ingress has announced."""

    type: Literal["details"]
    phrase_id: UUID
    context_id: UUID | None = None
    vocabulary: Vocabulary = Field(default_factory=list)
    answers: UUID | None = None


class IngressHold(Message):
    """Whether the push-to-talk key is held during the audio that follows. While it is, a pause closes no phrase."""

    type: Literal["hold"]
    held: bool


class IngressSpeaker(Message):
    """Whether an answer is read aloud during the packets that follow. WebRTC streams refuse it."""

    type: Literal["speaker"]
    sounding: bool


class IngressEnd(Message):
    """Closes an open phrase, as a mute does, and ends the stream."""

    type: Literal["end"]


class IceServer(Message):
    urls: str
    username: str | None = None
    credential: str | None = None


class IngressReady(Message):
    type: Literal["ready"] = "ready"
    stream_id: UUID
    ticket: str
    last_seq: int
    """Send the packets after this one."""
    ice_servers: list[IceServer]
    drop_seconds: float


class IngressAnswer(Message):
    type: Literal["answer"] = "answer"
    sdp: str


class IngressAck(Message):
    """Twice a second, and when WebRTC ends. Packets up to `last_seq` need not be kept."""

    type: Literal["ack"] = "ack"
    last_seq: int
    webrtc_ended_after: int | None
    """Once WebRTC carries no more: how many samples it delivered. Send what follows them as packets."""


class IngressInterrupted(Message):
    """The user is talking over the answer. Stop it, and say so with `speaker`."""

    type: Literal["interrupted"] = "interrupted"


class IngressStopped(Message):
    """The last message, and the only one for a stream that is refused."""

    type: Literal["stopped"] = "stopped"
    error: ErrorInfo | None


Opening = Annotated[IngressStart | IngressResume, Field(discriminator="type")]
Control = Annotated[
    IngressOffer | IngressSwitch | IngressRenewal | IngressHold | IngressSpeaker | PhraseDetails | IngressEnd,
    Field(discriminator="type"),
]
