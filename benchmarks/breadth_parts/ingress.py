"""The ingress, with speech that arrives at the pace of a microphone."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable

from aiohttp import ClientWebSocketResponse

from benchmarks.breadth_parts.bench import Bench
from cli.client import Chat
from contracts.ingress import WEBRTC_RATE
from tests.support.ingress import ingress_client, receive
from tests.support.speech import LONG_SPEECH, audio
from tests.support.turns import next_result, next_stage
from tests.support.webrtc import FRAME_SAMPLES, on_loopback, webrtc_sender

WAYS = {"websocket": "`/audio/ws`", "webrtc": "WebRTC"}
FRAME_BYTES = 2 * FRAME_SAMPLES
SILENCE = bytes(FRAME_BYTES)

Send = Callable[[bytes], Awaitable[None]]


async def time_ingress(bench: Bench) -> None:
    await bench.start("asr")
    await asyncio.to_thread(bench.stack.start, "ingress")
    _, token = await bench.new_user()
    await asyncio.to_thread(on_loopback, _time_streams(bench, token))


async def _time_streams(bench: Bench, token: str) -> None:
    timing, (usual, large) = bench.table.timing, bench.table.scales
    async with Chat(bench.stack.url, token) as chat, ingress_client(chat) as ingress:
        with timing("`start`, to `ready`: the first stream, by WebRTC"):
            await receive(socket := await ingress.start(transport="webrtc"), "ready")
        await _end(socket)
        for scale, transport in itertools.product([usual] * bench.rounds + [large], WAYS):
            with timing(f"`start`, to `ready`: {WAYS[transport]}"):
                await receive(socket := await ingress.start(transport=transport, sample_rate=WEBRTC_RATE), "ready")
            speak = _speak_by_webrtc if transport == "webrtc" else _speak_in_packets
            await speak(bench, chat, socket, min(2.5 * scale, 25))


async def _speak_in_packets(bench: Bench, chat: Chat, socket: ClientWebSocketResponse, seconds: float) -> None:
    numbers = itertools.count(1)

    async def send(pcm: bytes) -> None:
        await socket.send_bytes(next(numbers).to_bytes(8, "big") + pcm)

    await _speak(bench, chat, socket, seconds, "websocket", send)


async def _speak_by_webrtc(bench: Bench, chat: Chat, socket: ClientWebSocketResponse, seconds: float) -> None:
    async with webrtc_sender() as sender:
        with bench.table.timing("`offer`, to a connected peer"):
            await socket.send_json({"type": "offer", "sdp": sender.offer})
            await sender.accept((await receive(socket, "answer"))["sdp"])
        await socket.send_json({"type": "use", "transport": "webrtc"})
        await _speak(bench, chat, socket, seconds, "webrtc", sender.send)


async def _speak(
    bench: Bench, chat: Chat, socket: ClientWebSocketResponse, seconds: float, transport: str, send: Send
) -> None:
    """The sentences are cut at their start, so that both sizes end on a whole word."""
    pcm = audio(*LONG_SPEECH[:8], rate=WEBRTC_RATE)[-2 * int(seconds * WEBRTC_RATE) :]
    speech = [SILENCE] * 15 + [pcm[at : at + FRAME_BYTES] for at in range(0, len(pcm), FRAME_BYTES)]
    spoken = asyncio.Event()

    async def microphone() -> None:
        began = time.monotonic()
        for count, frame in enumerate(itertools.chain(speech, itertools.repeat(SILENCE)), 1):
            await asyncio.sleep(began + count * FRAME_SAMPLES / WEBRTC_RATE - time.monotonic())
            await send(frame)
            if count == len(speech):
                spoken.set()

    sending, size = asyncio.create_task(microphone()), f"{seconds:g} s"
    accepting = asyncio.create_task(receive(socket, "phrase_accepted"))
    await spoken.wait()
    assert not accepting.done(), "The speech should be one phrase."
    with bench.table.timing(f"last sample, to the transcript: {WAYS[transport]}", size):
        with bench.table.timing(f"last sample, to `phrase_accepted`: {WAYS[transport]}", size, grows=False):
            accepted = await accepting
        assert (await next_result(chat, accepted["phrase_id"]))["text"]
    await next_stage(chat, accepted["request_id"], "done")
    sending.cancel()
    await _end(socket)


async def _end(socket: ClientWebSocketResponse) -> None:
    await socket.send_json({"type": "end"})
    assert (await receive(socket, "stopped"))["error"] is None
