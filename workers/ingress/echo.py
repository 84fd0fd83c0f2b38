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
# An answer is stopped late if the detector or the network lags, so unbroken speech reaches back past the pre-roll.
REACH_FRAMES = frames(3000)
# After this much quiet, what came before may have been the answer, and what follows the user.
BREAK_FRAMES = frames(200)


@dataclass
class _Answer:
    """Counted in frames."""

    age: int = 0
    stopped_at: float = math.inf
    echo_level: float = 0
    quiet: int = 0
    user_speech: int = 0
    broke_off: bool = False

    @property
    def is_silent(self) -> bool:
        return self.quiet >= frames(RULES.silence_ms)

    @property
    def has_faded(self) -> bool:
        return self.age - self.stopped_at >= FADING_FRAMES

    @property
    def is_over(self) -> bool:
        return self.has_faded and (self.is_silent or self.echo_level == self.user_speech == 0)

    def hear(self, is_speech: bool, level: float) -> None:
        self.age += 1
        self.quiet = 0 if is_speech else self.quiet + 1
        if is_speech and self.age <= LEARNING_FRAMES:
            self.echo_level = max(self.echo_level, level)
        elif is_speech and level > self.echo_level * LOUDER_THAN_ECHO:
            self.user_speech += 1
        self.broke_off |= self.age > self.stopped_at and self.quiet >= BREAK_FRAMES
        if self.is_silent:
            self.user_speech = 0


class GuardedFinder(PhraseFinder):
    """No phrase starts until the answer has faded.

    If the microphone did not hear the answer, that phrase reaches back to where the user broke in. If it did, or if
    that is too far back, all is ignored until the next silence. A phrase that the answer cuts into closes as `answer`.
    """

    def __init__(self, phrase_seconds: float) -> None:
        super().__init__(phrase_seconds)
        self._answer: _Answer | None = None
        self._usual_pre_roll = self._pre_roll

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
            self._answer, self._pre_roll = None, self._usual_pre_roll
            return self.push(probability)
        is_whole = answer.echo_level == 0 and self.earliest == self._previous_end
        if answer.has_faded and is_whole and probability >= RULES.start_probability:
            self._answer = None
            return self.push(probability)
        is_speech = probability >= RULES.continue_probability
        answer.hear(is_speech, level)
        cut_into = self._close("answer") if is_speech else None
        found = self.push(0) or cut_into
        self._pre_roll = self._usual_pre_roll if answer.broke_off else min(REACH_FRAMES, self._limit // 2)
        if answer.echo_level > 0 or answer.user_speech == 0:
            reach = 0 if answer.echo_level > 0 else LEAD_FRAMES
            self._previous_end = max(self._previous_end, self._position - reach)
        return found
