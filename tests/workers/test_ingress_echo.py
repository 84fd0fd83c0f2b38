import json
from pathlib import Path

import pytest

from contracts.ingress import IngressSpeaker
from tests.support.ingress import packets
from tests.support.speech import audio
from workers.ingress.echo import GuardedFinder
from workers.ingress.frames import Detector

VECTORS = json.loads((Path(__file__).parents[1] / "vectors" / "echo.json").read_text())
RATE = 44_100


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_an_answer_is_told_from_the_user_as_in_the_browser(vector):
    finder, interrupted_at, phrases = GuardedFinder(30), None, []
    finder.answer(sounding=True)
    for frame, level in enumerate(level for level, count in vector["levels"] for _ in range(count)):
        if interrupted_at is None and frame == vector["answer_frames"]:
            finder.answer(sounding=False)
        if found := finder.hear(0.9 if level else 0, level):
            phrases.append([found.start, found.last_speech])
        if finder.interrupts and interrupted_at is None and frame < vector["answer_frames"]:
            interrupted_at = frame
            finder.answer(sounding=False)
    assert (interrupted_at, phrases) == (vector["interrupted_at"], vector["phrases"])


def phrase_starts(pcm, marks, held=False):
    interruptions = []
    detector = Detector(RATE, 30, lambda: interruptions.append(True))
    for sounding, sample in marks:
        detector.mark(IngressSpeaker(type="speaker", sounding=sounding, from_sample=sample))
    found = [phrase for packet in packets(pcm) for phrase in detector.feed(packet[8:], held=held)]
    assert not interruptions
    return [phrase.boundary.start for phrase in found + detector.feed(b"", last=True)]


def test_marks_that_come_early_or_twice_hide_the_answer_and_nothing_else():
    question, answer = audio("What time is it?", 1.0, rate=RATE), audio("Click the save button.", rate=RATE)
    begins, ends = len(question) // 2, len(question + answer) // 2
    pcm = audio(question, answer, 1.0, question, rate=RATE)
    first, _, last = phrase_starts(pcm, [])
    assert phrase_starts(pcm, [(True, begins), (False, ends)] * 2) == [first, last]


def test_what_is_said_with_the_key_held_is_never_taken_for_the_answer():
    assert len(phrase_starts(audio("What time is it?", rate=RATE), [(True, 0)], held=True)) == 1
