"""Retention, and the sweep that picks up what a crash left between the store and Temporal."""

from dataclasses import dataclass

from temporalio import activity

from activities import launch
from activities.conversation import ConversationActivities
from activities.ending import end_turn
from activities.services import Services
from contracts.errors import WorkflowLost
from contracts.flow import Outcome, PhraseConclusion
from store import retention, signals, turns, workers

# Long enough that the sweep does not race the edge's own start.
UNSEEN_SECONDS = 1.5
# Any number of commands may wait for approvals, so a sweep looks at only a few.
WAITING_UNSEEN_SECONDS = 10
WAITING_AT_ONCE = 5


@dataclass(frozen=True)
class HousekeepingActivities:
    services: Services

    @activity.defn
    async def enforce_retention(self) -> int:
        total = 0
        while purged := await retention.purge_batch(self.services.db, self.services.settings.retention_days):
            total += purged
            activity.heartbeat()
        while await retention.purge_recording(self.services.db, self.services.settings.retention_days):
            activity.heartbeat()
        await retention.drop_leftovers(self.services.db)
        return total


async def sweep(services: Services) -> None:
    """Sends the signals that are owed, and makes sure that every open turn has a running workflow.

    It runs each second in `core`, not as a workflow, which would bury the real ones in the Temporal UI.
    """
    await launch.send_signals(services, await signals.unsent(services.db))
    for turn in await turns.unseen(services.db, UNSEEN_SECONDS):
        start = launch.start_phrase if turn.state == "recognising" else launch.start_command
        if not await start(services, turn):
            await _end_lost(services, turn)
        elif services.nats.is_connected and "llm" in await workers.live_roles(services.db):
            await turns.mark_seen(services.db, turn.request_id, services.settings.late_seconds)
    for turn in await turns.take_waiting(services.db, WAITING_UNSEEN_SECONDS, WAITING_AT_ONCE):
        if not await launch.start_command(services, turn):
            await _end_lost(services, turn)


async def _end_lost(services: Services, turn: turns.TurnRow) -> None:
    """Fails a turn whose workflow was terminated. If it only just ended by itself, this changes nothing."""
    if turn.state == "recognising":
        await ConversationActivities(services).conclude_phrase(
            PhraseConclusion(turn=turn.ref, run_id=None, replayed=False, error_code=WorkflowLost.code)
        )
    else:
        outcome = Outcome(state="failed", error_code=WorkflowLost.code)
        await end_turn(services, turn.request_id, outcome, {})
