"""Starting and signalling workflows. Every start can be repeated: an id runs once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID

from temporalio.client import WorkflowFailureError
from temporalio.common import (
    SearchAttributePair,
    TypedSearchAttributes,
)
from temporalio.common import WorkflowIDConflictPolicy as OnConflict
from temporalio.common import WorkflowIDReusePolicy as Reuse
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from activities.ending import end_turn
from activities.services import Services
from activities.tracing import trace_links
from contracts.flow import CORE_QUEUE, CommandInput, Outcome, PhraseInput, TurnWork
from contracts.phrasing import parse_direct
from store import signals, turns
from store.turns import TurnRow
from workflows.common import CHAT, PHRASE, REQUEST, USER, command_workflow_id, phrase_workflow_id

# How long the work of a killed `core` goes unnoticed.
TASK_TIMEOUT = timedelta(seconds=2)
RPC_TIMEOUT = timedelta(seconds=2)


@contextmanager
def unless_gone() -> Iterator[None]:
    """Leaves the block if Temporal does not have what it asks for. Any other refusal is an outage."""
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


async def start_phrase(services: Services, turn: TurnRow, *, decoded: bool = False) -> bool:
    """False if its workflow has already run and closed."""
    phrase = PhraseInput(turn=turn.ref, asr_wait_seconds=services.settings.asr_wait_seconds, decoded=decoded)
    return await _start(services, "PhraseWorkflow", phrase_workflow_id(turn.phrase_id), phrase, "Spoken phrase")


async def restart_phrase(services: Services, turn: TurnRow) -> None:
    """Runs a phrase's workflow again, as a reset does."""
    phrase = PhraseInput(turn=turn.ref, asr_wait_seconds=services.settings.asr_wait_seconds, replay=True)
    await _start(services, "PhraseWorkflow", phrase_workflow_id(turn.phrase_id), phrase, "Replayed phrase", again=True)


async def await_phrase(services: Services, turn: TurnRow) -> None:
    with suppress(WorkflowFailureError):
        await services.temporal.get_workflow_handle(phrase_workflow_id(turn.phrase_id)).result()


async def start_command(services: Services, turn: TurnRow) -> bool:
    """False if its workflow has already run and closed."""
    settings = services.settings
    direct = parse_direct(turn.text)
    command = CommandInput(
        turn=turn.ref,
        direct=direct and ("chat" if direct.is_about_the_chat else "page"),
        budget_ms=settings.command_seconds * 1000,
        max_tool_actions=settings.max_tool_actions,
        browser_wait_seconds=settings.browser_wait_seconds,
        # By then every other running command has used its whole budget, and a worker has had time to restart.
        model_wait_seconds=settings.command_seconds * (settings.max_running_commands - 1) + 60,
    )
    summary = "Spoken command" if turn.phrase_id else "Typed command"
    return await _start(services, "CommandWorkflow", command_workflow_id(turn.request_id), command, summary)


async def _start(
    services: Services,
    workflow: str,
    workflow_id: str,
    work: TurnWork,
    summary: str,
    *,
    again: bool = False,
) -> bool:
    turn = work.turn
    ids = {USER: turn.user_id, CHAT: turn.chat_id, REQUEST: turn.request_id, PHRASE: turn.phrase_id}
    try:
        await services.temporal.start_workflow(
            workflow,
            work,
            id=workflow_id,
            task_queue=CORE_QUEUE,
            task_timeout=TASK_TIMEOUT,
            id_reuse_policy=Reuse.ALLOW_DUPLICATE if again else Reuse.REJECT_DUPLICATE,
            id_conflict_policy=OnConflict.TERMINATE_EXISTING if again else OnConflict.USE_EXISTING,
            search_attributes=TypedSearchAttributes([SearchAttributePair(k, str(v)) for k, v in ids.items() if v]),
            static_summary=summary,
            static_details=trace_links(services.settings, turn.trace_parent),
            request_eager_start=True,
            rpc_timeout=RPC_TIMEOUT,
        )
    except WorkflowAlreadyStartedError:
        return False
    return True


async def signal_command(services: Services, request_id: UUID, name: str, *arguments: object) -> bool:
    """False if it has no running workflow. One that has yet to start will read the news from the store."""
    handle = services.temporal.get_workflow_handle(command_workflow_id(request_id))
    with unless_gone():
        await handle.signal(name, args=arguments, rpc_timeout=RPC_TIMEOUT)
        return True
    return False


async def send_signals(services: Services, unsent: list[signals.UnsentSignal]) -> None:
    for signal in unsent:
        if signal.name == "decode_again":
            if (turn := await turns.find(services.db, signal.request_id)) and turn.state == "recognising":
                await restart_phrase(services, turn)
        elif not await signal_command(services, signal.request_id, signal.name) and signal.name == "cancel":
            # A phrase that is still being recognised, or a command whose workflow was terminated.
            await end_turn(services, signal.request_id, Outcome(state="cancelled"), {})
        await signals.mark_sent(services.db, signal)
