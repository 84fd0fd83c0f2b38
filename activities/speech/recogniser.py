"""The recogniser: phrases of PCM in, their transcripts out."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soxr
from faster_whisper import WhisperModel
from faster_whisper.transcribe import get_compression_ratio

from activities.speech import malloc
from activities.speech.decoding import FULL_WINDOW_SECONDS, RATE, Decoded, Decoder, Piece
from activities.speech.request import Request
from activities.speech.silero import Samples, has_speech, to_samples
from activities.speech.weights import COMPUTE_TYPE, Device, choose_model, ensure_model
from contracts.conversation import Transcript
from contracts.errors import AsrModelUnavailable, BadSettings, EmptyText, GpuUnusable, NoSpeech
from contracts.settings import Settings

# Cached models whose word error rate was measured not to suffer from a short encoder window. Others get the full one.
SHORT_WINDOW_MODELS = {("openai--whisper-small", "cpu")}
REPORTED_PARAMETERS = ("window_seconds", "beam_size", "temperature", "batch_size")
MAX_THREADS = 8


@dataclass(frozen=True)
class _Prepared:
    spoken: list[Piece]
    digest: str
    timings: dict[str, float]


class Recogniser:
    """Loads and warms the model. `transcribe` blocks, and may be called from any thread."""

    def __init__(self, settings: Settings) -> None:
        self.model, self.device = choose_model(settings)
        folder = ensure_model(self.model, settings.cache)
        malloc.tune({malloc.M_ARENA_MAX: 1})
        try:
            whisper = load_whisper(folder, self.device)
            self._decoder = Decoder(
                whisper,
                self._usable(settings.languages, whisper.supported_languages),
                short_window=(folder.name, self.device) in SHORT_WINDOW_MODELS,
            )
            # Each decode would otherwise map its buffers afresh and fault in every page. Loading has freed its own.
            malloc.tune({malloc.M_MMAP_MAX: 0, malloc.M_TRIM_THRESHOLD: 2**31 - 1})
            second = np.zeros(RATE, np.float32)
            has_speech(second)
            began = time.perf_counter()
            list(self._decoder.decode([Piece(second, quick_only=True)]))
            self.warm_up_seconds = time.perf_counter() - began
        except (RuntimeError, ValueError) as error:
            failure = GpuUnusable if self.device == "cuda" else AsrModelUnavailable
            raise failure(f"The speech model in {folder} does not run on {self.device}: {error}") from error

    def transcribe(self, pcm: bytes, sample_rate: int, vocabulary: str = "") -> Transcript:
        [(_, transcript)] = self.transcribe_all([Request(pcm, sample_rate, vocabulary)])
        return transcript

    def transcribe_all(self, requests: Sequence[Request]) -> Iterator[tuple[int, Transcript]]:
        """Decodes them together. Each transcript comes as soon as it is whole, with its request's position."""
        phrases = [_prepare(request) for request in requests]
        positions = {piece: position for position, phrase in enumerate(phrases) for piece in phrase.spoken}
        for position, phrase in enumerate(phrases):
            if not phrase.spoken:
                yield position, self._report(phrase, [], 0)
        began = time.perf_counter()
        decoded: dict[Piece, Decoded] = {}
        for piece, result in self._decoder.decode(list(positions)):
            decoded[piece] = result
            phrase = phrases[positions[piece]]
            if all(part in decoded for part in phrase.spoken):
                parts = [decoded[part] for part in phrase.spoken]
                yield positions[piece], self._report(phrase, parts, (time.perf_counter() - began) * 1000)

    def _report(self, phrase: _Prepared, parts: list[Decoded], decode_ms: float) -> Transcript:
        # A command with one of its parts missing is another command.
        text = " ".join(part.text for part in parts) if all(part.text for part in parts) else ""
        has_words = any(character.isalnum() for character in text)
        first = parts[0] if parts else None
        parameters: dict[str, Any] = {"compute_type": COMPUTE_TYPE[self.device]}
        if first:
            parameters |= {name: getattr(first, name) for name in REPORTED_PARAMETERS}
        timings = phrase.timings | {"worker_decode_ms": decode_ms}
        return Transcript(
            text=text if has_words else "",
            language=first.language if first else None,
            rejection=None if has_words else EmptyText.code if parts else NoSpeech.code,
            model=self.model,
            device=self.device,
            parameters=parameters,
            decode_count=sum(part.decodes for part in parts),
            input_sha256=phrase.digest,
            avg_logprob=first.avg_logprob if first else None,
            no_speech_prob=first.no_speech_prob if first else None,
            compression_ratio=get_compression_ratio(text) if text else None,
            timings={name: round(value, 1) for name, value in timings.items()},
        )

    def _usable(self, languages: list[str], known: list[str]) -> list[str]:
        if unknown := [language for language in languages if language not in known]:
            raise BadSettings(
                f"SAYSO_LANGUAGES: the model {self.model} does not know {', '.join(unknown)}.",
                action=f"Choose among: {', '.join(sorted(known))}.",
            )
        return languages


def load_whisper(folder: Path, device: Device) -> Any:
    # More threads than cores slows CTranslate2 badly, and a process may be confined to a few.
    process = psutil.Process()
    allowed = len(process.cpu_affinity() or ()) if hasattr(process, "cpu_affinity") else MAX_THREADS
    threads = min(psutil.cpu_count(logical=False) or MAX_THREADS, allowed, MAX_THREADS)
    return WhisperModel(str(folder), device=device, compute_type=COMPUTE_TYPE[device], cpu_threads=threads)


def _prepare(request: Request) -> _Prepared:
    began = time.perf_counter()
    samples = to_samples(request.pcm)
    if request.sample_rate != RATE:
        samples = soxr.resample(samples, request.sample_rate, RATE)
    digest = hashlib.sha256(samples.data).hexdigest()
    prepared = time.perf_counter()
    # Whisper writes confident text for silence and noise, so only Silero can say that nobody spoke.
    spoken = [piece for piece in _pieces(samples) if request.insist or has_speech(piece)]
    timings = {"prepare_ms": (prepared - began) * 1000, "speech_check_ms": (time.perf_counter() - prepared) * 1000}
    return _Prepared([Piece(piece, request.vocabulary, request.quick_only) for piece in spoken], digest, timings)


def _pieces(samples: Samples) -> Iterator[Samples]:
    """Whisper hears 30 s at a time. A longer phrase is cut in the quietest 100 ms near each limit."""
    window, search, step = FULL_WINDOW_SECONDS * RATE, 8 * RATE, RATE // 10
    while len(samples) > window:
        loudness = np.square(samples[window - search : window]).reshape(-1, step).sum(axis=1)
        cut = window - search + int(loudness.argmin()) * step + step // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield samples
