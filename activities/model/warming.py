"""Has the model server read the page while the user is still speaking, so that the command finds it in the cache.

It only saves time, so it is not durable, takes no generation slot, and no workflow knows of it.
"""

import asyncio
from contextlib import aclosing, suppress

from activities.model.client import LanguageModel
from activities.services import OUTAGES
from activities.tools import COMMON_PACKS, offered_tools
from contracts.conversation import Conversation, Exchange
from contracts.errors import ModelError
from store import contexts, steps
from store.database import Database, notices
from store.turns import TurnRow

# By then a typed command has come, and a short one like "click Save" has had the CPU to itself to be recognised.
_WAIT_SECONDS = 1.6


class Warmer:
    def __init__(self, db: Database, model: LanguageModel) -> None:
        self._db = db
        self._model = model
        self._current: tuple[contexts.Offer, asyncio.Task[None]] | None = None

    async def follow_offers(self) -> None:
        """Raises when the connection is lost."""
        async for _ in notices(self._db, contexts.OFFERS):
            if not self._model.wants_warming:
                continue
            await asyncio.sleep(_WAIT_SECONDS)
            if offer := await contexts.offer_to_warm(self._db):
                task = asyncio.create_task(self._warm(offer))
                self._current = offer, task
                try:
                    await asyncio.wait([task])
                finally:
                    task.cancel()
                    self._current = None
                with suppress(asyncio.CancelledError, ModelError, *OUTAGES):
                    task.result()

    async def make_way(self, turn: TurnRow) -> None:
        """A command waits for the slice of its own page: beside it, a server would begin afresh in another slot."""
        if self._current:
            offer, task = self._current
            if (offer.chat_id, offer.context_id) != (turn.chat_id, turn.context_id):
                task.cancel()
            await asyncio.wait([task])

    async def _warm(self, offer: contexts.Offer) -> None:
        db = self._db
        page = await contexts.read_offer(db, offer)
        if page is None:
            return
        conversation = Conversation(
            earlier=await steps.read_exchanges(db, offer.chat_id, offer.turn_id),
            current=Exchange(text="", state="running", source_page=page[0], snapshot=page[1]),
            tools=offered_tools(sorted(COMMON_PACKS), await contexts.read_tools(db, offer.chat_id, offer.context_id)),
        )
        async with aclosing(self._model.warm(conversation)) as slices:
            async for _ in slices:
                if await contexts.offer_to_warm(db) != offer:
                    return
