"""Silero's voice detector: the server's check of a phrase, and the cutting of a recording into phrases."""

import functools
import os
import time
from dataclasses import replace
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from activities.speech.phrases import RULES, Boundary, Phrase, PhraseFinder, frames
from contracts.bundle import SILERO_MODEL
from contracts.errors import AsrModelUnavailable

Samples = NDArray[np.float32]
CHECKED_PEAK = 0.9


def to_samples(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2", len(pcm) // 2).astype(np.float32) / np.float32(32768)


@functools.cache
def _session() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, at import
    import onnxruntime

    if not SILERO_MODEL.is_file():
        raise AsrModelUnavailable(f"The voice detector is missing from {SILERO_MODEL}.", action="Install Sayso again.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(SILERO_MODEL, options, providers=["CPUExecutionProvider"])


class Silero:
    """One stream of 16 kHz audio."""

    def __init__(self) -> None:
        self._session = _session()
        self._state = np.zeros((2, 1, 128), np.float32)
        self._pending = np.zeros(RULES.context_samples, np.float32)

    def feed(self, samples: Samples) -> list[float]:
        """The probability of speech in each frame that these samples complete."""
        window = RULES.context_samples + RULES.frame_samples
        rate = np.array(RULES.analysis_rate, np.int64)
        self._pending = np.concatenate([self._pending, samples])
        probabilities = []
        while len(self._pending) >= window:
            inputs = {"input": self._pending[None, :window], "state": self._state, "sr": rate}
            output, self._state = self._session.run(None, inputs)
            probabilities.append(float(output[0, 0]))
            self._pending = self._pending[RULES.frame_samples :]
        return probabilities


def has_speech(samples: Samples) -> bool:
    """Needs no frame as high as a phrase's start does, so that what a client heard is not refused here.

    A client's Silero has grown used to a quiet microphone. This one has not, so it hears the phrase at full level.
    """
    samples = samples * np.float32(CHECKED_PEAK / (np.abs(samples).max(initial=0) or 1))
    silero, needed = Silero(), frames(RULES.min_speech_ms)
    for start in range(0, len(samples), RULES.frame_samples):
        heard = silero.feed(samples[start : start + RULES.frame_samples])
        needed -= sum(probability >= RULES.continue_probability for probability in heard)
        if needed <= 0:
            return True
    return False


class PhraseCutter:
    """Cuts a stream of mono PCM16LE into phrases, unaltered and at its own rate. It keeps no audio that is past."""

    def __init__(self, sample_rate: int, phrase_seconds: float) -> None:
        self._rate = sample_rate
        self._resampler = soxr.ResampleStream(sample_rate, RULES.analysis_rate, 1, quality="LQ")
        self._silero = Silero()
        self._finder = PhraseFinder(phrase_seconds)
        self._pcm = bytearray()
        self._dropped = 0
        self._busy_seconds = 0.0

    @property
    def speaking(self) -> Boundary | None:
        """The open phrase so far, in samples."""
        found = self._finder.speaking
        return self._in_samples(found) if found else None

    def feed(self, pcm: bytes) -> list[Phrase]:
        self._pcm += pcm
        phrases = self._analyse(to_samples(pcm), last=False)
        unneeded = max(0, self._sample(self._finder.earliest) - self._dropped)
        del self._pcm[: 2 * unneeded]
        self._dropped += unneeded
        return phrases

    def finish(self) -> list[Phrase]:
        return self._analyse(np.zeros(0, np.float32), last=True)

    def _analyse(self, samples: Samples, *, last: bool) -> list[Phrase]:
        began = time.perf_counter()
        probabilities = self._silero.feed(self._resampler.resample_chunk(samples, last=last))
        found = [(self._finder.onset, self._finder.push(probability)) for probability in probabilities]
        if last:
            found.append((self._finder.onset, self._finder.finish()))
        self._busy_seconds += time.perf_counter() - began
        return [self._take(boundary, onset) for onset, boundary in found if boundary]

    def _take(self, found: Boundary, onset: int) -> Phrase:
        found = self._in_samples(found)
        start, end = found.start, found.end
        if found.reason == "mute":
            end = self._dropped + len(self._pcm) // 2  # with the last, incomplete frame
        pcm = bytes(self._pcm[2 * (start - self._dropped) : 2 * (end - self._dropped)])
        vad_ms, self._busy_seconds = self._busy_seconds * 1000, 0.0
        return Phrase(replace(found, end=end), pcm, vad_ms, self._sample(onset))

    def _in_samples(self, found: Boundary) -> Boundary:
        return Boundary(
            self._sample(found.start), self._sample(found.end), self._sample(found.last_speech), found.reason
        )

    def _sample(self, frame: int) -> int:
        at_source_rate = frame * RULES.frame_samples * self._rate // RULES.analysis_rate
        return min(at_source_rate, self._dropped + len(self._pcm) // 2)
