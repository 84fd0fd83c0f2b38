"""The error tree. A class's name gives its code, and its parent the stage that failed."""

import re
from datetime import timedelta
from typing import ClassVar
from uuid import UUID

from pydantic import BaseModel


class ErrorInfo(BaseModel):
    """A failure as its owner sees it."""

    code: str
    stage: str
    message: str
    action: str
    request_id: UUID | None = None


class SaysoError(Exception):
    """`message` may quote content, so it goes to the user alone: `str()`, which logs and histories get, is the code."""

    by_code: ClassVar[dict[str, type["SaysoError"]]] = {}
    code = "internal_error"
    stage = "server"
    status = 500
    retryable = False
    retry_after: timedelta | None = None
    message = "Sayso hit an unexpected error."
    action = "Try again. If it repeats, give your operator this id."

    def __init_subclass__(cls) -> None:
        cls.code = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
        SaysoError.by_code[cls.code] = cls

    def __init__(self, message: str | None = None, *, action: str | None = None) -> None:
        super().__init__(self.code)
        self.message = message or self.message
        self.action = action or self.action

    @classmethod
    def from_code(cls, code: str | None) -> "SaysoError":
        return cls.by_code.get(code or "", SaysoError)()

    @classmethod
    def from_info(cls, info: ErrorInfo) -> "SaysoError":
        return cls.by_code.get(info.code, SaysoError)(info.message, action=info.action)

    def info(self, request_id: UUID | None = None) -> ErrorInfo:
        return ErrorInfo(
            code=self.code, stage=self.stage, message=self.message, action=self.action, request_id=request_id
        )


class ServerUnavailable(SaysoError):
    status = 503
    retryable = True
    message = "A part of Sayso's server is not answering."
    action = "Try again in a moment. `sayso status` shows what is running."


class WorkflowLost(SaysoError):
    message = "The workflow was stopped before it finished."
    action = "Check what was done, then ask again."


class RestoredFromBackup(SaysoError):
    message = "Sayso was restored from a backup in which this had not ended. It may have been carried out since."
    action = "Check what was done before you ask again."


class SetupError(SaysoError):
    stage = "setup"
    action = "Mend the cause, then run the command again."


class BadSettings(SetupError):
    action = "Correct it in the environment or in .env."


class InstallFailed(SetupError):
    action = "Check the network, or put the program on PATH yourself, then start again."


class PortTaken(SetupError):
    action = "Stop that program, or choose another port with SAYSO_PORT."


class AlreadyRunning(SetupError):
    action = "`sayso status` shows it. To run a second one, give it its own SAYSO_HOME and SAYSO_PORT."


class NotRunning(SetupError):
    action = "Start it with `sayso up`."


class StartFailed(SetupError):
    pass


class BadBackup(SetupError):
    action = "Name a file that `sayso backup` wrote. Nothing was changed."


class CredentialsRefused(SetupError):
    action = "Check the address and the password. In a team, get a new file with `sayso team credentials`."


class VersionMismatch(SetupError):
    action = "Install the same version of Sayso on both."


class AccessError(SaysoError):
    stage = "access"
    status = 401


class Unauthorized(AccessError):
    message = "The access token is missing, wrong or revoked."
    action = "Ask for a new pairing link (`sayso users invite NAME`)."


class InviteInvalid(AccessError):
    message = "This pairing link has expired or was already used."
    action = "Ask for a new one (`sayso users invite NAME`)."


class CapabilityInvalid(AccessError):
    message = "The capability was not issued for this connection."
    action = "Get a new one from /auth/nats."


class CapabilityExpired(CapabilityInvalid):
    message = "The capability has expired."


class Forbidden(AccessError):
    status = 403
    message = "That belongs to another user or chat."
    action = "Use an id of your own."


class ChatDeleted(AccessError):
    status = 410
    message = "This chat was deleted."
    action = "Start a new chat."


class RequestError(SaysoError):
    stage = "request"
    status = 400
    action = "Correct the request and send it again."


class BadRequest(RequestError):
    message = "The request is malformed."


class NotFound(RequestError):
    status = 404
    message = "This chat has nothing with that id."


class UnknownCommand(NotFound):
    message = "This role has no such command."


class Conflict(RequestError):
    status = 409
    message = "That id was already used for something else."
    action = "Send it under a new id."


class AnswerElsewhere(RequestError):
    status = 409
    message = "Only the browser where the command began can show this question."
    action = "Approve it there, or decline it here."


class TooLarge(RequestError):
    status = 413
    message = "The request is too large."
    action = "Send less at a time."


class RateLimited(RequestError):
    status = 429
    retryable = True
    message = "Too many requests in a short time."
    action = "Wait a few seconds."


class ServerBusy(RequestError):
    stage = "admission"
    status = 429
    message = "Sayso is busy."
    action = "Send it again when the current work has finished."


class AudioError(SaysoError):
    stage = "audio"
    status = 400
    action = "Start a new stream and send the unaccepted speech again."


class BadPacket(AudioError):
    message = "An audio packet is malformed."


class AudioGap(AudioError):
    status = 409
    message = "An audio packet was lost."


class AudioBacklog(AudioError):
    status = 408
    message = "The phrase's audio did not arrive in time."


class AudioDropped(AudioError):
    status = 408
    message = "The audio stopped arriving."


class StreamNotFound(AudioError):
    status = 409
    message = "This client has no open audio stream."


class BadBoundary(AudioError):
    message = "The phrase's boundary lies outside the audio that was sent."
    action = "Count samples from the stream's start, at its own rate."


class RecordingEnded(AudioError):
    message = "The full recording has stopped: it reached its length limit, or was deleted. Phrases still work."
    action = "To begin another, turn the recording off and on again."


class RecordingsFull(AudioError):
    message = "The full recording has stopped: your recordings have used up their space. Phrases still work."
    action = "Delete some in the diagnostics' archive, then turn the recording off and on again."


class UnreadableAudio(AudioError):
    message = "The file is not audio that Sayso can read."
    action = "Use a WAV, FLAC, MP3, OGG, M4A or WebM file."


class RecognitionError(SaysoError):
    stage = "recognition"
    action = "Say it again or type it. The audio is kept, and an operator can replay it."


class NoSpeech(RecognitionError):
    message = "No speech was heard in this phrase."
    action = "If you did speak, move closer to the microphone and say it again."


class EmptyText(RecognitionError):
    message = "No words were recognised in this phrase."
    action = "Say it again, or type it."


class RecognisedLate(RecognitionError):
    message = "This was recognised too long after you said it, so it has not run."
    action = "Press Send if you still want it."


class RecognisedAnyway(RecognitionError):
    message = "This may not have been speech, so it has not run."
    action = "Press Send if it is right."


class PhraseIncomplete(RecognitionError):
    message = "The rest of what you said did not get through, so this has not run."
    action = "Say it again, or press Send if it is whole."


class AsrUnavailable(RecognitionError):
    message = "No speech recogniser took the phrase."


class AsrFailed(RecognitionError):
    message = "The speech recogniser failed on this phrase."


class DecoderLost(RecognitionError):
    retryable = True
    # Phrases that have been waiting go first.
    retry_after = timedelta(seconds=1)
    message = "The speech recogniser hung or crashed on this phrase."


class AudioCorrupt(RecognitionError):
    message = "The stored audio does not match its length and checksum."
    action = "Say it again."


class AudioExpired(RecognitionError):
    status = 410
    message = "The audio is no longer kept."
    action = "Say it again."


class AsrModelUnavailable(RecognitionError):
    message = "The speech model could not be loaded."
    action = "Set SAYSO_ASR_MODEL to a Whisper size, a Hugging Face id or a folder."


class GpuUnusable(RecognitionError):
    message = "This machine has an NVIDIA GPU, but the recogniser cannot use it."
    action = "Install the driver and cuBLAS for CUDA 12, or set SAYSO_ASR_DEVICE=cpu."


class ModelError(SaysoError):
    stage = "model"
    action = "Ask again."


class ModelUnavailable(ModelError):
    retryable = True
    message = "The model server is not answering."
    action = "Check that it runs at SAYSO_LLM_URL, then ask again."


class ModelStreamBroken(ModelError):
    retryable = True
    message = "The model's reply was empty or broke off."


class ModelWorkerUnavailable(ModelError):
    message = "No model worker took the command."
    action = "Start one with `sayso serve llm`, then ask again."


class ModelKeyRefused(ModelError):
    message = "The model server refused the API key."
    action = "Check SAYSO_LLM_API_KEY."


class ModelRequestRefused(ModelError):
    message = "The model server refused the request."
    action = "Check SAYSO_LLM_URL and SAYSO_LLM_MODEL."


class ModelReplyInvalid(ModelError):
    message = "The model kept writing tool calls that cannot be used."
    action = "Put it another way, or use a model with tool calling."


class InputTooLong(ModelError):
    message = "The request does not fit in the model's input."
    action = "Shorten it, or raise SAYSO_MAX_INPUT_TOKENS."


class OutputTooLong(ModelError):
    message = "The model's reply was cut off at its length limit."
    action = "Ask for less, or raise SAYSO_MAX_OUTPUT_TOKENS."


class CommandError(SaysoError):
    stage = "command"
    action = "Check what was done, then say “continue”."


class CommandClosed(CommandError):
    """Control flow, not a failure: an activity found its command cancelled, deleted or already ended."""

    message = "The command has ended."


class DeadlineExceeded(CommandError):
    message = "The command ran out of time."


class ToolBudgetExceeded(CommandError):
    message = "The command used all the actions that it is allowed."


class BrowserUnavailable(CommandError):
    stage = "browser"
    message = "The browser did not answer, so the last action may or may not have happened."
    action = "Check the page and that Sayso is connected, then ask again."


class TileUnavailable(SaysoError):
    stage = "map"
    status = 502
    message = "The tile server gave no picture."
    action = "Check SAYSO_OPENWEATHER_KEY or SAYSO_MAP_TILES_URL."


class WeatherKeyRefused(SaysoError):
    stage = "weather"
    message = "OpenWeather refused the key."
    action = "Check SAYSO_OPENWEATHER_KEY. A new key can take two hours to start working."
