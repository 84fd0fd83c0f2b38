"""From PCM at any rate to phrase boundaries. It loads numpy and Silero, so an idle ingress does not import it."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
import soxr

from activities.speech.phrases import RULES, Boundary, Phrase
from activities.speech.silero import Silero, to_samples
from contracts.recording import MeterReading
from workers.ingress.echo import GuardedFinder

FRAME_MS = 20
FRAME_BYTES = 2 * RULES.analysis_rate * FRAME_MS // 1000
READINGS = 75


class FrameFifo:
    """Takes mono PCM16LE in pieces of any size, and gives frames of 20 ms at 16 kHz."""

    def __init__(self, sample_rate: int) -> None:
        self._resampler = None
        if sample_rate != RULES.analysis_rate:
            self._resampler = soxr.ResampleStream(sample_rate, RULES.analysis_rate, 1, dtype="int16", quality="LQ")
        self._remainder = b""

    def push(self, pcm: bytes, *, last: bool = False) -> list[bytes]:
        """What does not fill a frame is carried over. Only after the `last` piece is it padded with silence."""
        if self._resampler:
            pcm = self._resampler.resample_chunk(np.frombuffer(pcm, "<i2"), last=last).tobytes()
        held = self._remainder + pcm
        if last:
            held += bytes(-len(held) % FRAME_BYTES)
        whole = len(held) - len(held) % FRAME_BYTES
        self._remainder = held[whole:]
        return [held[start : start + FRAME_BYTES] for start in range(0, whole, FRAME_BYTES)]


class Detector:
    """Its positions count samples at the stream's own rate, since the edge is sent the original audio."""

    def __init__(self, sample_rate: int, phrase_seconds: float, interrupted: Callable[[], None]) -> None:
        self.readings: deque[MeterReading] = deque(maxlen=READINGS)
        self._rate = sample_rate
        self._interrupted = interrupted
        self._fifo = FrameFifo(sample_rate)
        self._silero = Silero()
        self._finder = GuardedFinder(phrase_seconds)
        self._sounding = False
        self._window = np.zeros(RULES.context_samples + RULES.frame_samples, np.float32)
        self._probability = self._busy_seconds = 0.0
        self._samples = self._frames = 0

    @property
    def speaking(self) -> Boundary | None:
        found = self._finder.speaking
        return self._in_samples(found) if found else None

    def feed(self, pcm: bytes, *, held: bool = False, sounding: bool = False, last: bool = False) -> list[Phrase]:
        """`held` and `sounding`: whether the key was held, and an answer read aloud, during this audio."""
        self._samples += len(pcm) // 2
        self._finder.held = held
        if sounding != self._sounding:
            self._sounding = sounding
            self._finder.answer(sounding=sounding)
        found = [boundary for frame in self._fifo.push(pcm, last=last) for boundary in self._analyse(frame)]
        if last:
            found.append(self._finder.finish())
        return [self._take(boundary) for boundary in found if boundary]

    def _analyse(self, frame: bytes) -> list[Boundary | None]:
        began, samples, was_interrupting = time.perf_counter(), to_samples(frame), self._finder.interrupts
        self._frames += 1
        at_ms = self._frames * FRAME_MS
        self._window = np.concatenate([self._window[len(samples) :], samples])
        level = float(np.sqrt(np.square(self._window).mean()))
        found = []
        for probability in self._silero.feed(samples):
            found.append(self._finder.hear(probability, level))
            self._probability = probability
        if self._finder.interrupts and not was_interrupting:
            self._interrupted()
        speaking = self._finder.speaking is not None
        self.readings.append(
            MeterReading(at_ms=at_ms, level=round(level, 4), probability=round(self._probability, 2), speaking=speaking)
        )
        self._busy_seconds = self._busy_seconds + time.perf_counter() - began if speaking or any(found) else 0
        return found

    def _take(self, found: Boundary) -> Phrase:
        vad_ms, self._busy_seconds = self._busy_seconds * 1000, 0.0
        return Phrase(self._in_samples(found), b"", vad_ms)

    def _in_samples(self, found: Boundary) -> Boundary:
        start, end, last_speech = (
            min(frame * RULES.frame_samples * self._rate // RULES.analysis_rate, self._samples)
            for frame in (found.start, found.end, found.last_speech)
        )
        # A mute takes the last, incomplete frame too.
        return Boundary(start, self._samples if found.reason == "mute" else end, last_speech, found.reason)
