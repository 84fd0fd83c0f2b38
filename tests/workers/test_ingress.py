import hashlib
import re
import subprocess
import sys
from socket import SHUT_RDWR, SOCK_DGRAM
from socket import socket as Socket

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from activities.speech.silero import PhraseCutter
from cli.stack.probes import page_answers
from contracts.errors import BadSettings
from contracts.settings import Settings
from tests.support.ingress import ingress_client, packets, receive
from tests.support.speech import LONG_SPEECH, audio, silence, words
from tests.support.turns import next_result, until
from workers.ingress.frames import Detector, FrameFifo
from workers.ingress.ice import MAX_CANDIDATES, ice_servers, safe_offer

TURN_LOGIN = {"turn_user": "sayso", "turn_password": "secret"}
# It names no address, so the ingress sends nothing.
OFFER = f"""v=0
m=audio 9 UDP/TLS/RTP/SAVPF 111
a=mid:0
a=sendonly
a=rtcp-mux
a=rtpmap:111 opus/48000/2
a=ice-ufrag:user
a=ice-pwd:{"p" * 22}
a=fingerprint:sha-256 {":".join(["00"] * 32)}
a=setup:actpass
"""


@pytest.fixture
async def ingress(stack, chat):
    stack.ensure("ingress")
    async with ingress_client(chat) as client:
        yield client


async def refusal(socket):
    return (await receive(socket, "stopped"))["error"]["code"]


def cut(socket):
    socket.get_extra_info("socket").shutdown(SHUT_RDWR)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 900), min_size=1, max_size=8))
def test_the_fifo_carries_remainders_over_and_pads_only_the_last_frame(sizes):
    pieces = [bytes([index + 1]) * 2 * size for index, size in enumerate(sizes)]
    fifo, sent = FrameFifo(16_000), b"".join(pieces)
    frames = [frame for piece in pieces for frame in fifo.push(piece)] + fifo.push(b"", last=True)
    assert {len(frame) for frame in frames} == {640}
    assert b"".join(frames) == sent + bytes(-len(sent) % 640)


@pytest.mark.parametrize("rate", [8000, 44_100, 48_000])
def test_the_fifo_gives_fifty_frames_a_second_at_any_rate(rate):
    fifo = FrameFifo(rate)
    frames = [frame for packet in packets(silence(1, rate)) for frame in fifo.push(packet[8:])]
    assert len(frames + fifo.push(b"", last=True)) == 50


def test_the_ingress_cuts_a_stream_where_a_file_is_cut():
    pcm = audio(0.7, "What time is it?", 1.0, LONG_SPEECH[0], 1.0)
    detector = Detector(16_000, 3, interrupted=pytest.fail)
    found = [phrase.boundary for packet in packets(pcm, 1234) for phrase in detector.feed(packet[8:])]
    assert found == [phrase.boundary for phrase in PhraseCutter(16_000, 3).feed(pcm)]
    assert [boundary.reason for boundary in found] == ["pause", "limit", "pause"]


def candidate(host, port=50_000):
    return f"a=candidate:1 1 udp 1 {host} {port} typ host\r\n"


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\x0b", "\x85", "\u2028"])
def test_an_offer_names_no_address_unless_stun_or_turn_is_set(line_end):
    head, direct = "v=0\r\n", candidate("192.0.2.1")
    offer = (head + direct + candidate("name.local")).replace("\r\n", line_end)
    assert safe_offer(Settings(), offer) == head
    assert safe_offer(Settings(stun_url="stun:127.0.0.1"), offer) == head
    assert safe_offer(Settings(stun_url="stun:127.0.0.1", host="0.0.0.0"), offer) == head + direct
    assert safe_offer(Settings(turn_url="turn:127.0.0.1", **TURN_LOGIN), offer) == head + direct


def test_an_offer_keeps_only_a_few_addresses_that_a_browser_could_have():
    team, browser = Settings(host="0.0.0.0", stun_url="stun:127.0.0.1"), candidate("192.0.2.1")
    special = ("127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.0.1", "224.0.0.1", "255.255.255.255")
    assert safe_offer(team, "".join(map(candidate, special)) + candidate("192.0.2.1", 53) + browser) == browser
    assert safe_offer(team, browser * 500) == browser * MAX_CANDIDATES
    relay = candidate("192.0.2.2").replace("typ host", "typ relay")
    assert relay in safe_offer(team, browser * 500 + relay)


def test_a_turn_server_needs_a_name_and_a_password():
    with pytest.raises(BadSettings):
        ice_servers(Settings(turn_url="turn:127.0.0.1"))


def test_an_idle_ingress_loads_nothing_heavy():
    code = "import sys, cli.main, workers.process, workers.ingress; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"aiortc", "av", "numpy", "onnxruntime", "fastapi", "temporalio"}.isdisjoint(loaded)


async def test_a_stream_resumes_in_mid_phrase_and_its_recording_is_whole(asr, ingress, chat, db):
    pcm = audio(0.5, "Click the save button.", rate=44_100)
    sent, socket = packets(pcm), await ingress.start(sample_rate=44_100, record=True)
    ready = await receive(socket, "ready")
    for packet in sent[: len(sent) * 3 // 4]:
        await socket.send_bytes(packet)
    await receive(socket, "phrase_start")
    cut(socket)
    socket = await ingress.connect({"type": "resume", "ticket": ready["ticket"]})
    for packet in sent[(await receive(socket, "ready"))["last_seq"] :]:
        await socket.send_bytes(packet)
    await socket.send_json({"type": "end"})
    accepted = await receive(socket, "phrase_accepted")
    assert (await receive(socket, "stopped"))["error"] is None
    assert words((await next_result(chat, accepted["phrase_id"]))["text"]) == "click the save button"
    report = await until(lambda: db.fetchval("SELECT report FROM recordings WHERE id = $1", ready["stream_id"]))
    assert (report["complete"], report["sha256"]) == (True, hashlib.sha256(pcm).hexdigest())


async def test_speech_past_the_limit_is_one_command_with_every_word(asr, ingress, chat):
    socket = await ingress.start()
    for packet in packets(audio(*LONG_SPEECH, 1.0)):
        await socket.send_bytes(packet)
    first, rest = await receive(socket, "phrase_accepted"), await receive(socket, "phrase_accepted")
    joined = await next_result(chat, rest["phrase_id"])
    assert (joined["result_type"], joined["code"], joined["submitted"]) == ("rejected", "joined", False)
    assert words((await next_result(chat, first["phrase_id"]))["text"]) == words(" ".join(LONG_SPEECH))
    await socket.close()


@pytest.mark.parametrize("leaves", [False, True])
async def test_a_connection_lost_after_end_loses_nothing_and_is_no_error(asr, ingress, chat, leaves):
    socket = await ingress.start()
    resume = {"type": "resume", "ticket": (await receive(socket, "ready"))["ticket"]}
    for packet in packets(audio("What time is it?")):
        await socket.send_bytes(packet)
    await socket.send_json({"type": "end"})
    await (socket.close() if leaves else receive(socket, "stopped"))
    assert (await receive(await ingress.connect(resume), "stopped"))["error"] is None
    assert len((await chat.history()).turns) == 1


async def test_a_pause_closes_a_phrase_only_once_the_key_is_let_go(asr, ingress):
    socket, sent = await ingress.start(), packets(audio("What time", 1.0, "is it?", 1.5))
    let_go_after = len(sent) - 5
    await socket.send_json({"type": "hold", "held": True})
    for index, packet in enumerate(sent):
        if index == let_go_after:
            await socket.send_json({"type": "hold", "held": False})
        await socket.send_bytes(packet)
    assert (await receive(socket, "phrase_accepted"))["last_seq"] == let_go_after + 1
    await socket.close()


async def test_a_sentence_that_an_answer_cuts_into_is_held(asr, ingress, chat):
    socket, sent = await ingress.start(), packets(audio(LONG_SPEECH[0], 1.0))
    for index, packet in enumerate(sent):
        if index == 35:
            await socket.send_json({"type": "speaker", "sounding": True})
        await socket.send_bytes(packet)
    await socket.send_json({"type": "end"})
    result = await next_result(chat, (await receive(socket, "phrase_accepted"))["phrase_id"])
    await receive(socket, "stopped")
    [turn] = (await chat.history()).turns
    assert (result["submitted"], turn.state, turn.error.code) == (False, "held", "phrase_incomplete")


async def test_a_webrtc_stream_takes_no_word_of_an_answer(ingress):
    socket = await ingress.start(transport="webrtc")
    await socket.send_json({"type": "speaker", "sounding": True})
    assert await refusal(socket) == "bad_request"


async def test_frames_cost_no_round_trip_to_the_broker(stack, ingress):
    socket, sent = await ingress.start(), packets(silence(10), 640)
    await receive(socket, "ready")
    # The broker answers nothing now. Five queues' worth gets through only if no frame waits for it.
    broker = psutil.Process(stack.pid("nats"))
    broker.suspend()
    try:
        for packet in sent:
            await socket.send_bytes(packet)
        while (await receive(socket, "ack"))["last_seq"] < len(sent):
            pass
    finally:
        broker.resume()
    await socket.close()


async def test_webrtc_opens_ports_on_loopback_only(stack, ingress):
    socket = await ingress.start(transport="webrtc")
    await socket.send_json({"type": "offer", "sdp": OFFER})
    answer = await receive(socket, "answer")
    assert {port.laddr.ip for port in psutil.Process(stack.pid("ingress")).net_connections("udp")} == {"127.0.0.1"}
    assert re.findall(r"a=candidate:(?:\S+ ){4}(\S+)", answer["sdp"]) == ["127.0.0.1"]
    await socket.close()


async def test_audio_goes_on_while_a_turn_server_does_not_answer(stack, ingress):
    with Socket(type=SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", 0))
        with stack.configured("ingress", turn_url=f"turn:127.0.0.1:{deaf.getsockname()[1]}", **TURN_LOGIN):
            socket = await ingress.start(transport="webrtc")
            await socket.send_json({"type": "offer", "sdp": OFFER})
            await socket.send_bytes(packets(silence(1))[0])
            await socket.send_json({"type": "end"})
            while (message := await socket.receive_json())["type"] != "stopped":
                assert message["type"] != "answer"
            assert message["error"] is None


async def test_a_long_drop_ends_the_stream_and_frees_its_slot(stack, ingress, db):
    with stack.configured("ingress", audio_drop_seconds=1):
        socket = await ingress.start()
        ready = await receive(socket, "ready")
        cut(socket)
        await until(lambda: db.fetchval("SELECT count(*) = 0 FROM streams WHERE id = $1", ready["stream_id"]), 7)
        assert await refusal(await ingress.connect({"type": "resume", "ticket": ready["ticket"]})) == "audio_dropped"


async def test_the_edges_checks_and_limit_apply_before_any_audio(stack, ingress, db):
    assert await refusal(await ingress.start(capability="forged")) == "capability_invalid"
    assert await refusal(await ingress.start(sample_rate=1)) == "bad_request"
    await until(lambda: db.fetchval("SELECT count(*) = 0 FROM streams WHERE expires_at > now()"))
    admitted = [await ingress.start() for _ in range(stack.settings.max_microphones)]
    for socket in admitted:
        await receive(socket, "ready")
    assert await refusal(await ingress.start(transport="webrtc")) == "server_busy"
    for socket in admitted:
        await socket.close()
    await until(lambda: db.fetchval("SELECT count(*) = 0 FROM streams WHERE expires_at > now()"), 7)


async def test_bad_input_ends_the_stream_with_its_name(ingress):
    for packet, code in ((b"odd", "bad_packet"), (packets(silence(1))[1], "audio_gap")):
        socket = await ingress.start()
        await socket.send_bytes(packet)
        assert await refusal(socket) == code
    socket = await ingress.start(transport="webrtc")
    await socket.send_json({"type": "offer", "sdp": "v=0\nm=audio nonsense opus/48000"})
    assert await refusal(socket) == "bad_request"


async def test_answers_do_not_pile_up(stack, ingress):
    socket, process = await ingress.start(transport="webrtc"), psutil.Process(stack.pid("ingress"))
    await receive(socket, "ready")
    process.suspend()
    try:
        for _ in range(600):
            await socket.send_json({"type": "use", "transport": "websocket"})
    finally:
        process.resume()
    assert await refusal(socket) == "rate_limited"


async def test_a_queue_that_stays_full_ends_the_stream(asr, ingress):
    socket, core = await ingress.start(), psutil.Process(asr.pid("core"))
    await receive(socket, "ready")
    core.suspend()
    try:
        for packet in packets(audio("Stop.", 4.0)):
            await socket.send_bytes(packet)
        assert await refusal(socket) == "audio_backlog"
    finally:
        core.resume()


async def test_a_failed_publish_ends_the_stream(stack, ingress):
    socket = await ingress.start()
    await receive(socket, "ready")
    stack.kill("nats")
    for packet in packets(silence(2), 8000):
        await socket.send_bytes(packet)
        if (message := await socket.receive_json())["type"] == "stopped":
            break
    assert message["error"]["code"] == "server_unavailable"
    stack.ensure("nats")
    await until(lambda: page_answers(f"{stack.url}/healthz"))
