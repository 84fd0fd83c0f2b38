"""OpenWeather's current weather, fetched into the cache within the rate limit.

The key travels in the address, so no address and no httpx error may leave this module.
"""

import asyncio
import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import httpx
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError
from temporalio import activity

from activities.flight.atlas import AIRPORTS
from activities.heartbeat import beating
from activities.services import Services
from contracts.errors import WeatherKeyRefused
from contracts.flight import Airport, Reading, WeatherGap
from contracts.settings import Settings
from store import flight_weather
from store.database import Database
from workflows.weather import REFRESH_EVERY

logger = logging.getLogger(__name__)

AT_ONCE = 8
WAIT_SECONDS = 10
# The rest of the limit is left for the map's layers.
READINGS_SHARE = 2 / 3
# OpenWeather asks for this, and suspends an account that stays over its limit.
PAUSE_AFTER_429 = timedelta(minutes=10)
_REFUSALS: dict[int, WeatherGap] = {401: "key_refused", 429: "rate_limited"}


class _Condition(BaseModel):
    id: int
    description: str = Field("", max_length=100)


class _Report(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    dt: int | None = Field(None, ge=0, lt=2**33)
    weather: list[_Condition] = Field([], max_length=10)
    visibility_m: float | None = Field(None, ge=0, validation_alias="visibility")
    temp_c: float | None = Field(None, validation_alias=AliasPath("main", "temp"))
    wind_ms: float | None = Field(None, ge=0, validation_alias=AliasPath("wind", "speed"))
    wind_deg: float | None = Field(None, validation_alias=AliasPath("wind", "deg"))
    gust_ms: float | None = Field(None, ge=0, validation_alias=AliasPath("wind", "gust"))

    def reading(self) -> Reading:
        return Reading(
            observed_at=None if self.dt is None else datetime.fromtimestamp(self.dt, UTC),
            condition_ids=[condition.id for condition in self.weather],
            description=", ".join(condition.description for condition in self.weather) or None,
            **self.model_dump(exclude={"dt", "weather"}),
        )


@dataclass(frozen=True)
class WeatherActivities:
    services: Services

    @activity.defn
    async def refresh_weather(self) -> int:
        async with beating():
            return await refresh(self.services.db, self.services.settings)


async def refresh(db: Database, settings: Settings) -> int:
    """Fetches as many of the readings that are due as the limit allows now, and returns how many are left."""
    if settings.openweather_key is None:
        return 0
    due = await flight_weather.list_due(db, list(AIRPORTS), REFRESH_EVERY / 2)
    waiting, refusals = list(due), set[WeatherGap]()
    allowance = int(settings.openweather_calls_per_minute * READINGS_SHARE)

    async def fetch_some(http: httpx.AsyncClient) -> None:
        while waiting and not refusals:
            code = waiting.pop(0)
            if not await flight_weather.claim_call(db, allowance):
                return
            result = await _fetch(http, AIRPORTS[code], settings)
            if isinstance(result, Reading):
                await flight_weather.save_reading(db, code, result)
                due.remove(code)
            elif result in _REFUSALS.values():
                refusals.add(result)
            else:
                await flight_weather.note_failure(db, [code], result)

    async with httpx.AsyncClient(base_url=settings.openweather_url, timeout=None) as http:
        await asyncio.gather(*(fetch_some(http) for _ in range(AT_ONCE)))
    for refusal in refusals:
        logger.warning("OpenWeather refused a request: %s", refusal)
        await flight_weather.note_failure(db, due, refusal)
    if "rate_limited" in refusals:
        await flight_weather.pause_calls(db, PAUSE_AFTER_429)
    if "key_refused" in refusals:
        raise WeatherKeyRefused
    return len(due)


async def claim_tile(db: Database, settings: Settings) -> bool:
    """Layers may use the whole limit, until that has cost the readings a refresh."""
    allowance = settings.openweather_calls_per_minute
    if await flight_weather.is_behind(db, REFRESH_EVERY * 1.5):
        allowance -= int(allowance * READINGS_SHARE)
    return await flight_weather.claim_call(db, allowance)


async def _fetch(http: httpx.AsyncClient, airport: Airport, settings: Settings) -> Reading | WeatherGap:
    place = {"lat": str(airport.lat), "lon": str(airport.lon)}
    query = place | {"units": "metric", "appid": settings.require("openweather_key")}
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            response = await http.get("/data/2.5/weather", params=query)
        if response.status_code != httpx.codes.OK:
            return _REFUSALS.get(response.status_code, "no_answer")
        return _Report.model_validate_json(response.content).reading()
    except (httpx.HTTPError, TimeoutError, ValidationError):
        return "no_answer"
