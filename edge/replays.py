"""`audio_replay`: decode stored audio again, in the replay slot. The diagnostics pages ask for the same over HTTP."""

from contextlib import AsyncExitStack, suppress
from typing import Annotated
from uuid import UUID, uuid4

from pydantic import Field, TypeAdapter
from temporalio.client import WorkflowExecutionStatus, WorkflowFailureError, WorkflowHandle

from activities.launch import RPC_TIMEOUT, TASK_TIMEOUT, unless_gone
from activities.services import OUTAGES, Services
from contracts.diagnostics import MAX_REPLAY_SECONDS, Replay, ReplayQuery, ReplayStart
from contracts.errors import BadRequest, SaysoError, TooLarge, WorkflowLost
from contracts.flow import CORE_QUEUE, ReplayInput
from contracts.wire import Reply
from edge import viewing
from edge.envelopes import Route, Tasks, reply
from store import archive, replays
from store.archive import Person
from store.clients import Client

REPLAY_COMMAND: TypeAdapter[ReplayStart | ReplayQuery] = TypeAdapter(
    Annotated[ReplayStart | ReplayQuery, Field(discriminator="action")]
)


class Replays:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._tasks = Tasks()

    def routes(self) -> dict[str, Route]:
        async def audio_replay(client: Client, command: ReplayStart | ReplayQuery) -> Reply:
            return reply(await self.run(await archive.person(self._services.db, user_id=client.user_id), command))

        return {"audio_replay": Route(REPLAY_COMMAND, audio_replay)}

    async def run(self, viewer: Person, command: ReplayStart | ReplayQuery) -> Replay:
        replay_id = await self._start(viewer, command) if command.action == "start" else command.phrase_id
        replay = await replays.read(self._services.db, replay_id, viewer.id)
        workflow = self._workflow(replay.phrase_id)
        status = None
        with unless_gone():
            status = (await workflow.describe(rpc_timeout=RPC_TIMEOUT)).status
        if status == WorkflowExecutionStatus.RUNNING:
            return replay
        # The last model may have finished since the first reading.
        replay = await replays.read(self._services.db, replay_id, viewer.id)
        completed = status == WorkflowExecutionStatus.COMPLETED
        codes = await workflow.result() if completed else [WorkflowLost.code] * len(replay.results)
        for result, code in zip(replay.results, codes, strict=True):
            if result.transcript is None:
                result.error = SaysoError.from_code(code).info(replay.phrase_id)
        replay.finished = True
        return replay

    async def _start(self, viewer: Person, wish: ReplayStart) -> UUID:
        db, settings = self._services.db, self._services.settings
        if not set(wish.models) <= set(settings.compare_models):
            raise BadRequest("models: only those in SAYSO_COMPARE_MODELS can be used.")
        audio = await viewing.open_audio(db, viewer, wish.audio_id, "decode")
        start, end = audio.span(wish.start_sample, wish.end_sample)
        if end - start > MAX_REPLAY_SECONDS * audio.sample_rate:
            raise TooLarge(
                f"At most {MAX_REPLAY_SECONDS} s are decoded at a time.",
                action="Select less, or download the WAV and use `sayso transcribe`.",
            )
        replay_id, models = uuid4(), [None, *dict.fromkeys(wish.models)]
        async with AsyncExitStack() as slot:
            await slot.enter_async_context(replays.slot(db))
            pcm = b"".join([piece async for piece in archive.read_audio(db, audio, start, end)])
            await replays.add(db, replay_id, viewer.id, audio, pcm, models)
            await self._services.temporal.start_workflow(
                "ReplayWorkflow",
                ReplayInput(replay_id=replay_id, model_count=len(models), asr_wait_seconds=settings.asr_wait_seconds),
                id=self._workflow(replay_id).id,
                task_queue=CORE_QUEUE,
                task_timeout=TASK_TIMEOUT,
                static_summary="Decode stored audio again",
                rpc_timeout=RPC_TIMEOUT,
            )
            self._tasks.spawn(self._hold(slot.pop_all(), replay_id))
        return replay_id

    async def _hold(self, slot: AsyncExitStack, replay_id: UUID) -> None:
        with suppress(WorkflowFailureError, *OUTAGES):
            async with slot:
                await self._workflow(replay_id).result()

    def _workflow(self, replay_id: UUID) -> WorkflowHandle[object, list[str | None]]:
        return self._services.temporal.get_workflow_handle(f"replay-{replay_id}")
