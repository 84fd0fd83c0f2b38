"""The `llm` role: model steps, from the `llm` task queue to the model server."""

from urllib.parse import urlsplit

from activities.model.client import LanguageModel
from activities.model.step import ModelActivities
from activities.model.warming import Warmer
from contracts.flow import MODEL_QUEUE
from contracts.settings import Settings
from workers import connections, role


async def serve(settings: Settings) -> None:
    server = urlsplit(settings.require("llm_url")).netloc.rpartition("@")[2]
    async with connections.open_services(settings) as services, LanguageModel(settings) as model:
        warmer = Warmer(services.db, model)
        worker = role.create_worker(
            services.temporal,
            MODEL_QUEUE,
            [ModelActivities(services, model, warmer).take_model_step],
            max_concurrent_activities=settings.max_generations,
        )
        await role.run_together(
            role.run_worker(settings, services.db, worker, "llm", model.name or "its server's model", server),
            role.repeat(1, warmer.follow_offers),
        )
