"""Checks of the servers and roles, each by using it as Sayso does."""

from contextlib import suppress
from uuid import uuid4

from temporalio.service import RPCError

from activities.model.client import LanguageModel
from cli.client import Chat
from cli.database import open_database
from cli.stack.probes import page_answers
from contracts.conversation import Conversation, Exchange
from contracts.errors import NotRunning, OutputTooLong, ServerUnavailable, WeatherKeyRefused
from contracts.settings import Settings
from store import flight_weather, phrases, workers
from store.schema import check_version
from workers.broker import cannot_use, open_nats
from workers.connections import connect_temporal

PATIENCE_SECONDS = 3


async def check_database(settings: Settings) -> str:
    async with open_database(settings) as db:
        await check_version(db)
        failed = await phrases.list_failed(db, None) if settings.secret else []
    return f"answers; failed phrases: {len(failed)}, which `sayso phrases list` shows" if failed else "answers"


async def check_broker(settings: Settings) -> str:
    async with open_nats(settings, seconds=PATIENCE_SECONDS):
        return "answers"


async def check_temporal(settings: Settings) -> str:
    temporal = await connect_temporal(settings, seconds=PATIENCE_SECONDS)
    try:
        running = await temporal.count_workflows("ExecutionStatus = 'Running'")
    except RPCError as error:
        raise cannot_use("Temporal", "temporal_address", error) from None
    return f"answers; running workflows: {running.count}"


async def check_edge(settings: Settings) -> str:
    async with Chat(settings.edge_url, settings.require("token"), patience=PATIENCE_SECONDS) as chat:
        await chat.connection.call("delete_chat", {"session_id": str(chat.session_id)})
    return f"{settings.edge_url} takes the token and answers through the broker"


async def check_ingress(settings: Settings) -> str:
    if not page_answers(f"http://127.0.0.1:{settings.ingress_port}/healthz"):
        raise ServerUnavailable("Web pages cannot send audio.", action="See `sayso logs ingress`.")
    return "answers"


async def check_workers(settings: Settings) -> str:
    async with open_database(settings) as db:
        listed = await workers.list_workers(db)
    if missing := sorted({"asr", "llm"} - {worker.role for worker in listed}):
        logs = "docker compose logs" if settings.credentials else "sayso logs"
        raise NotRunning(
            f"No {' and no '.join(missing)} worker is ready.",
            action=f"See `{logs} {missing[0]}`, or start one with `sayso serve {missing[0]}`.",
        )
    return ", ".join(f"{worker.role} with {worker.model} on {worker.device}" for worker in listed)


async def check_model(settings: Settings) -> str:
    """Only a reply shows that the key and the model's name are right."""

    async def ignore(_: str) -> None:
        pass

    question = Exchange(text="Reply with the word OK.", state="running")
    async with LanguageModel(settings.model_copy(update={"max_output_tokens": 16})) as model:
        with suppress(OutputTooLong):
            await model.generate(Conversation(earlier=[], current=question, tools=[]), uuid4(), ignore)
        return " ".join(filter(None, [f"{model.name} replies.", settings.llm_notice]))


async def check_weather(settings: Settings) -> str:
    async with open_database(settings) as db:
        outcomes = await flight_weather.count_outcomes(db)
    if "key_refused" in outcomes:
        raise WeatherKeyRefused
    if outcomes and None not in outcomes:
        raise ServerUnavailable("OpenWeather gave no reading.", action="Check the network, and the key's rate limit.")
    return f"readings: {outcomes.get(None, 0)}"
