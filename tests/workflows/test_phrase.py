"""Decoding during the closing silence, and joining what was said in parts."""

import asyncio
import json
from uuid import UUID, uuid4

import pytest

from cli.client import Microphone
from contracts.phrasing import is_unfinished, join_parts
from tests.support.speech import LONG_SPEECH, audio, noise, recording, speak, words
from tests.support.turns import next_result, until

HALVES = ("Set the quantity to", 0.7, "the maximum.")
WHOLE = "set the quantity to the maximum"


@pytest.mark.parametrize("text", ["Set the quantity to", "Set the quantity to.", "Open the...", "Wait,", "Перейди на"])
def test_plainly_unfinished(text):
    assert is_unfinished(text)


@pytest.mark.parametrize("text", ["Turn it on.", "Log in", "What is this for?", "Go to Toronto.", "Открой карту.", ""])
def test_finished(text):
    assert not is_unfinished(text)


def test_parts_are_joined_without_the_marks_of_a_false_ending():
    assert join_parts(["Set it to...", "five, and.", "save. Then", "go."]) == "Set it to five, and save. Then go."


async def test_an_unfinished_sentence_is_joined_with_what_follows(asr, chat, model):
    async with Microphone(chat, 16_000) as microphone:
        first, second = [phrase async for phrase in microphone.play(audio(*HALVES, 0.6), live=True)]
    turn = await chat.outcome(first.request_id)
    assert (words(turn.text), turn.state, len(model.requests)) == (WHOLE, "done", 1)
    assert (await next_result(chat, second.phrase_id))["code"] == "joined"


def test_say_joins_too_and_leaves_finished_sentences_apart(asr, model, tmp_path):
    file = recording(tmp_path / "parts.wav", *HALVES, 0.7, *["What time is it?", 0.7] * 3)
    done = asr.sayso("say", file, "--json")
    assert [words(json.loads(line)["transcript"]) for line in done.stdout.splitlines()] == [
        words(text) for text in (WHOLE, *["What time is it?"] * 3)
    ]
    assert (done.returncode, len(model.requests)) == (0, 4)


async def test_an_unfinished_sentence_runs_when_nothing_follows(asr, chat):
    async with Microphone(chat, 16_000) as microphone:
        phrase = await microphone.say(speak(HALVES[0]))
        assert (await chat.outcome(phrase.request_id)).state == "done"


async def test_half_a_sentence_is_held_when_its_rest_is_lost(asr, chat, model):
    async with Microphone(chat, 16_000) as microphone:
        phrase = await microphone.say(speak(HALVES[0]))
        begun = {"type": "phrase_start", "phrase_id": str(uuid4()), "start_sample": microphone.stream.samples}
        await microphone.connection.call("phrase", begun)
    turn = await chat.outcome(phrase.request_id)
    assert (turn.state, turn.error.code, model.requests) == ("held", "phrase_incomplete", [])


async def test_cancelling_the_second_half_runs_neither(stack, chat, model):
    stack.stop("asr")
    async with Microphone(chat, 16_000) as microphone:
        first, second = [await microphone.say(speak(text)) for text in HALVES[::2]]
        await chat.cancel(second.request_id)
        await asyncio.to_thread(stack.ensure, "asr")
    assert ([(await chat.outcome(p.request_id)).state for p in (first, second)], model.requests) == (
        ["held", "cancelled"],
        [],
    )


async def test_hints_do_not_pile_up(stack, stream, db):
    stack.stop("asr")
    await stream.send(noise(1))
    span = {"start_sample": 0, "end_sample": 16_000, "last_speech_sample": 16_000, "last_seq": stream.last_seq}
    for _ in range(5):
        await stream.connection.call("phrase", {"type": "phrase_pause", "phrase_id": str(uuid4())} | span)
    assert await db.fetchval("SELECT count(*) FROM drafts WHERE stream_id = $1", UUID(stream.id)) == 1


async def test_speech_past_the_limit_is_one_command(asr, chat, model):
    # The limit falls in a breath, since Whisper only guesses at half a word.
    first, second = LONG_SPEECH[4], "What time is it?"
    with asr.configured("core", phrase_seconds=len(speak(first)) / 32_000 + 0.15):
        async with Microphone(chat, 16_000) as microphone:
            phrases = [phrase async for phrase in microphone.play(audio(first, 0.2, second, 1))]
        turn = await chat.outcome(phrases[0].request_id)
    assert (len(phrases), len(model.requests), words(turn.text)) == (2, 1, words(f"{first} {second}"))


async def send_pause(stream, phrase_id):
    span = {"start_sample": 0, "end_sample": stream.samples, "last_speech_sample": stream.samples}
    hint = {"type": "phrase_pause", "phrase_id": str(phrase_id), "last_seq": stream.last_seq}
    await stream.connection.call("phrase", hint | span)


async def pause(stream, phrase_id, db):
    """Says that the speaker has paused, and waits for the early decode."""
    await send_pause(stream, phrase_id)
    await until(lambda: db.fetchval("SELECT transcript FROM drafts WHERE phrase_id = $1", phrase_id))


async def test_an_early_decode_shows_nothing_and_is_used_when_the_phrase_ends(chat, stream, db, model):
    phrase_id = uuid4()
    await stream.send(speak("What time is it?"))
    last_speech = stream.samples
    await pause(stream, phrase_id, db)
    assert (chat.events, (await chat.history()).turns, model.requests) == ([], [], [])
    await stream.send(noise(0.4))
    await stream.end_phrase(phrase_id, last_speech_sample=last_speech)
    assert words((await next_result(chat, phrase_id))["text"]) == words("What time is it?")
    transcript = await db.fetchval("SELECT transcript FROM phrases WHERE id = $1", phrase_id)
    assert (transcript["decode_count"], transcript["parameters"]["early"]) == (1, True)


async def test_a_phrase_that_ends_during_its_early_decode_waits_for_that(chat, stream, db):
    phrase_id = uuid4()
    await stream.send(speak("Please open the settings page and turn on the dark theme right now."))
    await send_pause(stream, phrase_id)
    await until(lambda: db.fetchval("SELECT xmax <> '0' FROM drafts WHERE phrase_id = $1", phrase_id))  # it is locked
    await stream.end_phrase(phrase_id)
    await next_result(chat, phrase_id)
    transcript = await db.fetchval("SELECT transcript FROM phrases WHERE id = $1", phrase_id)
    assert (transcript["decode_count"], transcript["parameters"]["early"]) == (1, True)


async def test_an_early_decode_is_dropped_and_counted_when_speech_goes_on(chat, stream, db):
    phrase_id = uuid4()
    await stream.send(speak("What time is it?"))
    await pause(stream, phrase_id, db)
    await stream.send(audio(0.2, "Click the save button."))
    await stream.end_phrase(phrase_id)
    assert words((await next_result(chat, phrase_id))["text"]) == words("What time is it? Click the save button.")
    transcript = await db.fetchval("SELECT transcript FROM phrases WHERE id = $1", phrase_id)
    assert (transcript["decode_count"], transcript["parameters"]["early"]) == (2, False)
    assert await db.fetchval("SELECT count(*) FROM drafts WHERE phrase_id = $1", phrase_id) == 0


async def test_a_word_list_gives_a_name_its_spelling(asr, chat):
    async with Microphone(chat, 16_000) as microphone:
        plain = await microphone.say(speak("Write a letter to Katelyn."))
        helped = await microphone.say(speak("Write a letter to Katelyn."), vocabulary=["Kaytlynn"])
    assert ["Kaytlynn" in (await chat.outcome(phrase.request_id)).text for phrase in (plain, helped)] == [False, True]


@pytest.mark.parametrize("outage", [False, True])
async def test_recognise_anyway_decodes_a_rejected_phrase_and_runs_nothing(asr, chat, model, outage):
    async with Microphone(chat, 16_000) as microphone:
        phrase = await microphone.say(speak("Stop it now.")[4000:8000])
    assert (await next_result(chat, phrase.phrase_id))["code"] == "no_speech"
    if outage:
        asr.kill("temporal")
    await chat.connection.call("recognise_anyway", {"phrase_id": str(phrase.phrase_id)})
    await asyncio.to_thread(asr.ensure, "temporal")
    result = await next_result(chat, phrase.phrase_id)
    assert (result["code"], result["revision"], result["submitted"]) == ("recognised_anyway", 2, False)
    assert (bool(result["text"]), model.requests) == (True, [])
    assert (await chat.connection.request("recognise_anyway", {"phrase_id": str(uuid4())})).status == 404
