"""`/audio/ws`: a stream's control messages, and its PCM unless that comes by WebRTC."""

import asyncio
import logging
from contextlib import suppress
from uuid import UUID

from aiohttp import WSCloseCode, WSMessage, WSMsgType, web
from nats.aio.client import Client as Nats
from pydantic import BaseModel, TypeAdapter

from contracts.errors import AudioDropped, BadRequest, RateLimited, SaysoError, StreamNotFound, TooLarge
from contracts.ingress import (
    Control,
    IngressEnd,
    IngressHold,
    IngressOffer,
    IngressReady,
    IngressRenewal,
    IngressResume,
    IngressSpeaker,
    IngressStopped,
    IngressSwitch,
    Opening,
    PhraseDetails,
)
from contracts.settings import Settings
from edge.parsing import parse
from workers.broker import open_nats
from workers.ingress.ice import ice_servers
from workers.ingress.session import Session
from workers.process import listen

logger = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 65_536
MAX_UNSENT_MESSAGES = 256
OPENING_SECONDS = 5
HEARTBEAT_SECONDS = 10

_OPENING: TypeAdapter[Opening] = TypeAdapter(Opening)
_CONTROL: TypeAdapter[Control] = TypeAdapter(Control)


async def serve(settings: Settings) -> None:
    ice_servers(settings)  # refuses unusable settings at the start
    listener = listen(settings.host, settings.ingress_port)
    async with open_nats(settings) as broker:

        async def health(request: web.Request) -> web.Response:
            return web.Response(status=200 if request.path == "/livez" or broker.is_connected else 503)

        app = web.Application()
        app.add_routes([web.get("/audio/ws", Ingress(settings, broker).connect)])
        app.add_routes([web.get(path, health) for path in ("/healthz", "/livez")])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            logger.info("The ingress is on port %d", settings.ingress_port)
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()


class Ingress:
    def __init__(self, settings: Settings, broker: Nats) -> None:
        self._settings = settings
        self._broker = broker
        self._by_ticket: dict[str, Session | IngressStopped] = {}
        self._by_client: dict[UUID, Session] = {}
        self._running: set[asyncio.Task[None]] = set()

    async def connect(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, heartbeat=HEARTBEAT_SECONDS, compress=False)
        await socket.prepare(request)
        # The session never waits for a slow client.
        outbox: asyncio.Queue[BaseModel] = asyncio.Queue()
        writing = asyncio.create_task(_write(socket, outbox))
        try:
            if stopped := await self._serve(socket, outbox):
                outbox.put_nowait(stopped)
                await asyncio.wait([writing], timeout=HEARTBEAT_SECONDS)
        finally:
            writing.cancel()
        return socket

    async def _serve(self, socket: web.WebSocketResponse, outbox: asyncio.Queue[BaseModel]) -> IngressStopped | None:
        """Returns the last message, if the session has not sent it."""
        try:
            found = await self._find_session(socket)
            if isinstance(found, IngressStopped):
                return found
            await self._converse(found, socket, outbox)
        except SaysoError as error:
            return IngressStopped(error=error.info())
        return None

    async def _converse(
        self, session: Session, socket: web.WebSocketResponse, outbox: asyncio.Queue[BaseModel]
    ) -> None:
        client = outbox.put_nowait
        client(
            IngressReady(
                stream_id=session.uplink.ready.stream_id,
                ticket=session.ticket,
                last_seq=session.last_seq,
                ice_servers=ice_servers(self._settings),
                drop_seconds=self._settings.audio_drop_seconds,
            )
        )
        session.attach(client)
        try:
            while (message := await socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                if message.type == WSMsgType.BINARY:
                    await session.await_room(len(message.data))
                # What an earlier connection still holds is being sent again on the one that resumed.
                if not session.is_attached(client):
                    return
                if outbox.qsize() > MAX_UNSENT_MESSAGES:
                    raise RateLimited("The client sends faster than it reads the answers.")
                if answer := _handle(session, message):
                    client(answer)
            has_left = message.type == WSMsgType.CLOSE and message.data in (WSCloseCode.OK, WSCloseCode.GOING_AWAY)
            if has_left and not session.ending:
                session.fail(AudioDropped("The client left without `end`."))
            elif getattr(message.data, "code", None) == WSCloseCode.MESSAGE_TOO_BIG:
                session.fail(TooLarge())
        except SaysoError as error:
            session.fail(error)
            raise
        finally:
            session.detach(client)

    async def _find_session(self, socket: web.WebSocketResponse) -> Session | IngressStopped:
        first = None
        with suppress(TimeoutError):
            first = await asyncio.wait_for(socket.receive(), OPENING_SECONDS)
        if first is None or first.type != WSMsgType.TEXT:
            raise BadRequest("Send `start` or `resume` first, as text.")
        opening = parse(_OPENING, first.data.encode())
        if isinstance(opening, IngressResume):
            if opening.ticket not in self._by_ticket:
                raise AudioDropped("The stream has ended, and cannot be resumed.")
            return self._by_ticket[opening.ticket]
        session = Session(self._settings, self._broker, opening)
        await session.open()
        if earlier := self._by_client.get(opening.client_id):
            earlier.replaced = True
            earlier.fail(StreamNotFound("The stream was replaced."))
        self._by_ticket[session.ticket] = self._by_client[opening.client_id] = session
        task = asyncio.create_task(self._keep(session, opening.client_id))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return session

    async def _keep(self, session: Session, client_id: UUID) -> None:
        try:
            # For a client whose connection dropped before it heard how the stream ended.
            self._by_ticket[session.ticket] = await session.run()
        finally:
            asyncio.get_running_loop().call_later(
                self._settings.audio_drop_seconds, self._by_ticket.pop, session.ticket
            )
            if self._by_client.get(client_id) is session:
                del self._by_client[client_id]
        await session.close()


def _handle(session: Session, message: WSMessage) -> BaseModel | None:
    if message.type == WSMsgType.BINARY:
        session.add_packet(message.data)
        return None
    match control := parse(_CONTROL, message.data.encode()):
        case IngressOffer():
            session.offer(control.sdp)
        case IngressSwitch(transport="webrtc"):
            session.peer.take_over()
        case IngressSwitch():
            session.peer.end()
            return session.ack
        case IngressRenewal():
            session.uplink.capability = control.capability
        case IngressHold():
            session.held = control.held
        case IngressSpeaker():
            session.mark_speaker(sounding=control.sounding)
        case PhraseDetails():
            session.describe(control)
        case IngressEnd():
            session.end()
    return None


async def _write(socket: web.WebSocketResponse, outbox: asyncio.Queue[BaseModel]) -> None:
    with suppress(ConnectionError):
        message = None
        while not isinstance(message, IngressStopped):
            message = await outbox.get()
            await socket.send_str(message.model_dump_json())
        await socket.close()
