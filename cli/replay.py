"""Replaying failed phrases, one at a time."""

import json
import sys
from datetime import datetime
from uuid import UUID

from activities import launch
from activities.services import Services
from contracts.errors import AsrUnavailable, NotFound
from contracts.settings import Settings
from store import phrases, replays, workers
from workers.connections import open_services


async def replay_phrases(settings: Settings, phrase_id: UUID | None, since: datetime | None, *, as_json: bool) -> bool:
    """Prints what became of each phrase, and returns whether all have recovered."""
    async with open_services(settings) as services, replays.slot(services.db):
        if phrase_id and not await phrases.find_turn(services.db, phrase_id):
            raise NotFound(f"There is no phrase {phrase_id}.", action="See `sayso phrases list`.")
        chosen = [phrase_id] if phrase_id else [p.phrase_id for p in await phrases.list_failed(services.db, since)]
        if not chosen:
            print("No failed phrases.", file=sys.stderr)
        recovered = True
        for each in chosen:
            result, code = await _replay(services, each)
            recovered &= result != "failed"
            line = json.dumps({"phrase_id": str(each), "result": result, "code": code})
            print(line if as_json else f"{each}  {result}{f' ({code})' if code else ''}", flush=True)
        return recovered


async def _replay(services: Services, phrase_id: UUID) -> tuple[str, str | None]:
    turn = await phrases.find_turn(services.db, phrase_id)
    if turn is None or not turn.is_failed_phrase:
        return "skipped", None
    if "asr" not in await workers.live_roles(services.db):
        raise AsrUnavailable("No speech recogniser is running.", action="Start one with `sayso serve asr`.")
    await launch.restart_phrase(services, turn)
    await launch.await_phrase(services, turn)
    turn = await phrases.find_turn(services.db, phrase_id)
    if turn and turn.error and turn.state in ("failed", "rejected"):
        return turn.state, turn.error.code
    return "recovered", None
