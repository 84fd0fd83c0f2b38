"""Keeps an answer that is read aloud from being taken for the user. The extension passes the same vectors."""

import math
from dataclasses import dataclass

from activities.speech.phrases import RULES, Boundary, PhraseFinder, frames

# Speech heard this soon after an answer begins is taken for the answer itself, coming from loudspeakers.
LEARNING_FRAMES = frames(1500)
# The sound goes on after the browser has stopped it: in buffers, over Bluetooth and in the room.
FADING_FRAMES = frames(400)
# Silero notices speech this much after its first sound.
LEAD_FRAMES = frames(200)
LOUDER_THAN_ECHO = 2


@dataclass
class _Answer:
    """Counted in frames."""

    age: int = 0
    stopped_at: float = math.inf
    echo_level: float = 0
    quiet: int = 0
    user_speech: int = 0

    @property
    def is_silent(self) -> bool:
        return self.quiet >= frames(RULES.silence_ms)

    @property
    def is_over(self) -> bool:
        return self.age - self.stopped_at >= FADING_FRAMES and (self.echo_level == 0 or self.is_silent)

    def hear(self, is_speech: bool, level: float) -> None:
        self.age += 1
        self.quiet = 0 if is_speech else self.quiet + 1
        if is_speech and self.age <= LEARNING_FRAMES:
            self.echo_level = max(self.echo_level, level)
        elif is_speech and level > self.echo_level * LOUDER_THAN_ECHO:
            self.user_speech += 1
        if self.is_silent:
            self.user_speech = 0


class GuardedFinder(PhraseFinder):
    """No phrase starts until the answer has faded.

    If the microphone did not hear the answer, that phrase reaches back to where the user broke in. If it did, the two
    cannot be told apart, so all is ignored until the next silence.
    """

    _answer: _Answer | None = None

    @property
    def interrupts(self) -> bool:
        """Whether the user is talking over the answer."""
        return self._answer is not None and self._answer.user_speech >= frames(RULES.min_speech_ms)

    def answer(self, *, sounding: bool) -> None:
        if sounding:
            self._answer = _Answer()
        elif self._answer:
            self._answer.stopped_at = self._answer.age

    def hear(self, probability: float, level: float) -> Boundary | None:
        answer = self._answer
        if answer is None or answer.is_over or self.held:
            self._answer = None
            return self.push(probability)
        answer.hear(probability >= RULES.continue_probability, level)
        found = self.push(0)
        if answer.echo_level > 0 or answer.user_speech == 0:
            reach = 0 if answer.echo_level > 0 else LEAD_FRAMES
            self._previous_end = max(self._previous_end, self._position - reach)
        return found
