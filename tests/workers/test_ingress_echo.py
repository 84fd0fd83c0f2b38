import json
from pathlib import Path

import pytest

from tests.support.speech import audio
from workers.ingress.echo import GuardedFinder
from workers.ingress.frames import Detector

VECTORS = json.loads((Path(__file__).parents[1] / "vectors" / "echo.json").read_text())
RATE = 44_100


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_an_answer_is_told_from_the_user_as_in_the_browser(vector):
    finder, interrupted_at, phrases = GuardedFinder(30), None, []
    begins_at = vector.get("answer_from", 0)
    stops_at = begins_at + vector["answer_frames"]
    for frame, level in enumerate(level for level, count in vector["levels"] for _ in range(count)):
        if frame in (begins_at, stops_at):
            finder.answer(sounding=frame == begins_at)
        if found := finder.hear(0.9 if level else 0, level):
            phrases.append([found.start, found.last_speech, found.reason])
        if finder.interrupts and interrupted_at is None and frame < stops_at:
            interrupted_at, stops_at = frame, frame + 1 + vector.get("lag_frames", 0)
    assert (interrupted_at, phrases) == (vector["interrupted_at"], vector["phrases"])


def phrase_starts(pcm, answer, held=False):
    """`answer` is the range of bytes during which one is read aloud."""
    detector, size = Detector(RATE, 30, lambda: None), 2048
    found = [
        phrase
        for at in range(0, len(pcm), size)
        for phrase in detector.feed(pcm[at : at + size], held=held, sounding=at in answer)
    ]
    return [phrase.boundary.start for phrase in found + detector.feed(b"", last=True)]


def test_an_answer_is_hidden_and_nothing_else():
    question, answer = audio("What time is it?", 1.0, rate=RATE), audio("Click the save button.", rate=RATE)
    pcm = audio(question, answer, 1.0, question, rate=RATE)
    first, _, last = phrase_starts(pcm, range(0))
    assert phrase_starts(pcm, range(len(question), len(question + answer))) == [first, last]


@pytest.mark.parametrize("lag_seconds", [0, 1, 2])
def test_an_answer_that_is_stopped_late_costs_no_word(lag_seconds):
    pcm = audio(2.0, "Open the settings page and turn on the dark theme for all of my documents.", rate=RATE)
    [start] = phrase_starts(pcm, range(2 * round((2.2 + lag_seconds) * RATE)))
    assert 1.5 < start / RATE <= 2.0


def test_what_is_said_with_the_key_held_is_never_taken_for_the_answer():
    pcm = audio("What time is it?", rate=RATE)
    assert len(phrase_starts(pcm, range(len(pcm)), held=True)) == 1
