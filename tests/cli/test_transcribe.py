import json
import os
import pty
import re
import subprocess
import tracemalloc
from contextlib import suppress

import av
import numpy as np
import pytest

from cli.subtitles import Cue, subtitles
from cli.transcription import transcribe_files
from tests.support.speech import LONG_SPEECH, audio, noise, recording, words
from tests.support.stack import SAYSO

FORMATS = {
    "8k.wav": ("pcm_u8", 8000, "mono"),
    "192k.wav": ("pcm_s24le", 192_000, "stereo"),
    "a.flac": ("flac", 44100, "stereo"),
    "a.mp3": ("libmp3lame", 22050, "mono"),
    "a.ogg": ("libopus", 48000, "stereo"),
    "a.m4a": ("aac", 44100, "stereo"),
    "a.webm": ("libopus", 48000, "mono"),
}


def transcribe(folder, *arguments, model="tiny"):
    env = os.environ | {"SAYSO_HOME": str(folder), "SAYSO_ASR_MODEL": model, "SAYSO_ASR_DEVICE": "cpu"}
    return subprocess.run([*SAYSO, "transcribe", *arguments], cwd=folder, env=env, capture_output=True, text=True)


def lines(finished):
    return [json.loads(line) for line in finished.stdout.splitlines()]


@pytest.fixture
def folder(tmp_path):
    """One sentence in each format."""
    samples = np.frombuffer(audio(0.5, "Click the save button.", 1.5), "<i2")
    for name, (codec, rate, layout) in FORMATS.items():
        with av.open(tmp_path / name, "w") as container:
            stream = container.add_stream(codec, rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(samples[None], format="s16", layout="mono")
            frame.sample_rate, frame.pts = 16000, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return tmp_path


def test_each_format_gives_one_line(folder):
    finished = transcribe(folder, *FORMATS, "--json")
    assert finished.returncode == 0, finished.stderr
    heard = lines(finished)
    assert [(line["file"], words(line["text"]), line["language"]) for line in heard] == [
        (name, "click the save button", "en") for name in FORMATS
    ]
    assert all(list(line) == ["file", "text", "language", "decode_ms"] and line["decode_ms"] > 0 for line in heard)


def test_each_bad_file_is_named_and_the_rest_are_transcribed(folder):
    for name in FORMATS:
        whole = (folder / name).read_bytes()
        (folder / f"cut-{name}").write_bytes(whole[: len(whole) * 6 // 10])
    (folder / "empty.wav").touch()
    (folder / "text.mp3").write_text("not audio\n" * 100)
    (folder / "list.wav").write_text("ffconcat version 1.0\nfile a.flac\n")
    (folder / "folder.wav").mkdir()
    bad = [*(f"cut-{name}" for name in FORMATS), "empty.wav", "text.mp3", "list.wav", "folder.wav", "file:a.flac"]
    finished = transcribe(folder, *bad, "a.flac")
    assert (finished.returncode, words(finished.stdout)) == (1, "a flac click the save button")
    for name, error in zip(bad, finished.stderr.splitlines(), strict=True):
        assert error.startswith(f"Error (unreadable_audio): {name}")


def test_a_file_without_speech_has_empty_text_and_says_so(tmp_path):
    recording(tmp_path / "hiss.wav", noise(2))
    recording(tmp_path / "none.wav")
    finished = transcribe(tmp_path, "hiss.wav", "none.wav", "--json")
    assert finished.returncode == 0
    assert [(line["text"], line["language"]) for line in lines(finished)] == [("", None)] * 2
    assert finished.stderr.count("No speech") == 2


def test_a_long_file_loses_no_word_and_russian_is_russian(tmp_path):
    recording(tmp_path / "long.wav", *LONG_SPEECH, 40, "What time is it?", rate=44100)
    recording(tmp_path / "ru.wav", 0.5, "Какая сегодня погода в Москве?", 0.5)
    long, russian = lines(transcribe(tmp_path, "long.wav", "ru.wav", "--json", model="small"))
    assert words(long["text"]) == words(" ".join(LONG_SPEECH)) + " what time is it"
    assert russian["language"] == "ru"
    assert "погода" in words(russian["text"])


def test_subtitles_and_json_time_each_phrase(tmp_path):
    first = audio(2.0, "What time is it?")
    recording(tmp_path / "two.wav", first, 62.0, "Click the save button.", 1.0)
    [line] = lines(transcribe(tmp_path, "two.wav", "--format", "json"))
    assert [words(phrase["text"]) for phrase in line["phrases"]] == ["what time is it", "click the save button"]
    times = [line["phrases"][0]["start"], line["phrases"][0]["end"], line["phrases"][1]["start"]]
    assert times == pytest.approx([2, len(first) / 32_000, len(first) / 32_000 + 62], abs=0.4)
    assert re.match(r"1\n00:00:02,\d{3} --> 00:00:0", transcribe(tmp_path, "two.wav", "--format", "srt").stdout)


def test_a_long_file_is_not_kept_in_memory(tmp_path):
    recording(tmp_path / "short.wav", 1, rate=48000)
    recording(tmp_path / "long.wav", 180, rate=48000)
    assert transcribe_files([str(tmp_path / "short.wav")], "srt", as_json=False)  # loads the voice detector
    tracemalloc.start()
    try:
        assert transcribe_files([str(tmp_path / "long.wav")], "srt", as_json=False)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "long.wav").stat().st_size / 5


def test_a_terminal_is_shown_the_progress(tmp_path):
    recording(tmp_path / "talk.wav", 40)
    ours, theirs = pty.openpty()
    command, env = [*SAYSO, "transcribe", "talk.wav"], os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        with os.fdopen(ours, "rb", 0) as screen, suppress(OSError):  # how Linux says that the other end has closed
            while more := screen.read(4096):
                shown += more
    assert re.search(rb"talk\.wav.* 0%.*talk\.wav.*100%", shown, re.DOTALL)


def test_webvtt_keeps_text_as_text():
    cue = Cue(3599.9996, 3601.5, "a <b> & c")
    assert subtitles([cue], "vtt") == "WEBVTT\n\n01:00:00.000 --> 01:00:01.500\na &lt;b&gt; &amp; c\n"
