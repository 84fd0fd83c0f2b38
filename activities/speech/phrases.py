"""Where phrases begin and end, from each frame's probability of speech. The extension passes the same vectors."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from contracts.audio import VadRules

RULES = VadRules()
FRAME_MS = 1000 * RULES.frame_samples / RULES.analysis_rate


def frames(milliseconds: float) -> int:
    return math.ceil(milliseconds / FRAME_MS)


@dataclass(frozen=True)
class Boundary:
    """`start` is included; `end` and `last_speech` are not."""

    start: int
    end: int
    last_speech: int
    reason: Literal["pause", "mute", "limit", "answer"]


@dataclass(frozen=True)
class Phrase:
    boundary: Boundary
    """In samples of the recording."""
    pcm: bytes
    vad_ms: float = 0
    onset: int = 0
    """The sample at which its pre-roll ends."""


class PhraseFinder:
    """Takes one probability a frame, and gives boundaries counted in frames."""

    def __init__(self, phrase_seconds: float) -> None:
        self._limit = max(2, math.floor(phrase_seconds * 1000 / FRAME_MS))
        self._pre_roll = min(frames(RULES.pre_roll_ms), self._limit // 2)
        self.held = False
        """While the push-to-talk key is held, a pause does not end a phrase."""
        self.onset = 0
        """The frame that opened the latest phrase."""
        self._position = 0
        self._previous_end = 0
        self._last_speech = 0
        self._speech_needed = 0
        self._open: list[float] | None = None
        """The open phrase's frames, with zeros for its pre-roll."""

    @property
    def earliest(self) -> int:
        """No phrase still to come starts before this frame."""
        if self._open is not None:
            return self._position - len(self._open)
        return max(self._previous_end, self._position - self._pre_roll)

    @property
    def speaking(self) -> Boundary | None:
        """The open phrase so far, once enough has been said for it to count."""
        if self._open is None or sum(frame >= RULES.continue_probability for frame in self._open) < self._speech_needed:
            return None
        return Boundary(self.earliest, self._position, self._last_speech, "pause")

    def push(self, probability: float) -> Boundary | None:
        if self._open is None and probability >= RULES.start_probability:
            self._open = [0.0] * (self._position - self.earliest)
            self.onset = self._position
            self._speech_needed = frames(RULES.min_speech_ms)
        self._position += 1
        if self._open is None:
            return None
        self._open.append(probability)
        if probability >= RULES.continue_probability:
            self._last_speech = self._position
        silent = self._position - self._last_speech >= frames(RULES.silence_ms)
        full = len(self._open) >= self._limit
        if silent and (full or not self.held or not self.speaking):
            return self._close("pause")
        return self._cut(self._open) if full else None

    def finish(self) -> Boundary | None:
        """The audio has stopped."""
        return self._close("mute")

    def _close(self, reason: Literal["pause", "mute", "answer"]) -> Boundary | None:
        spoken, self._open = self.speaking, None
        if spoken is None:
            return None
        self._previous_end = self._position
        return replace(spoken, reason=reason)

    def _cut(self, heard: list[float]) -> Boundary:
        """Ends a phrase at the limit, at the likeliest gap between words in its last tenth. The rest stays open."""
        start = self._position - len(heard)
        last_tenth = range(len(heard) - math.ceil(len(heard) / 10), len(heard))
        kept = 1 + min(reversed(last_tenth), key=heard.__getitem__)
        spoken = max((i + 1 for i in range(kept) if heard[i] >= RULES.continue_probability), default=kept)
        self._open, self._speech_needed, self._previous_end = heard[kept:], 1, start + kept
        self.onset = start + kept
        return Boundary(start, start + kept, start + spoken, "limit")
