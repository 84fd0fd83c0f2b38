"""The map's tiles, which the server fetches so that keys stay on it."""

import asyncio

import httpx
from cachetools import TTLCache

from activities.flight.openweather import PAUSE_AFTER_429, WAIT_SECONDS, claim_tile
from activities.services import Services
from contracts.errors import NotFound, RateLimited, TileUnavailable
from contracts.flight import WEATHER_LAYERS
from contracts.settings import Settings
from store import flight_weather

MAX_TILE_BYTES = 1_000_000
TILE_SECONDS = 600
CACHED_TILES = 256
PICTURES = ("image/png", "image/jpeg", "image/webp")


class Tiles:
    """An address may hold a key, so none leaves here, and neither does an httpx error or a server's own words."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._http: httpx.AsyncClient | None = None
        self._cache = TTLCache[str, tuple[bytes, str]](CACHED_TILES, TILE_SECONDS)

    async def get(self, layer: str, z: int, x: int, y: int) -> tuple[bytes, str]:
        """The picture and its media type."""
        db, settings = self._services.db, self._services.settings
        address = _address(settings, layer, z, x, y)
        if cached := self._cache.get(address):
            return cached
        if layer in WEATHER_LAYERS and not await claim_tile(db, settings):
            raise RateLimited("OpenWeather's limit is used up for now.", action="Wait a few minutes.")
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                tile = self._cache[address] = await self._fetch(layer, address)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError):
            raise TileUnavailable from None
        return tile

    async def _fetch(self, layer: str, address: str) -> tuple[bytes, str]:
        # Made on first use, since loading the certificates would slow every start.
        self._http = self._http or httpx.AsyncClient(headers={"User-Agent": "Sayso"}, timeout=None)
        async with self._http.stream("GET", address) as response:
            if layer in WEATHER_LAYERS and response.status_code == httpx.codes.TOO_MANY_REQUESTS:
                await flight_weather.pause_calls(self._services.db, PAUSE_AFTER_429)
            kind = response.headers.get("Content-Type", "").partition(";")[0]
            if response.status_code != httpx.codes.OK or kind not in PICTURES:
                raise TileUnavailable(f"The tile server answered {response.status_code}, with no picture.")
            picture = b""
            async for chunk in response.aiter_bytes():
                picture += chunk
                if len(picture) > MAX_TILE_BYTES:
                    raise TileUnavailable
        return picture, kind


def _address(settings: Settings, layer: str, z: int, x: int, y: int) -> str:
    if layer == "base" and settings.map_tiles_url:
        return settings.require("map_tiles_url").replace("{z}", str(z)).replace("{x}", str(x)).replace("{y}", str(y))
    if layer in WEATHER_LAYERS and settings.openweather_key:
        address = f"{settings.openweather_tiles_url}/map/{layer}_new/{z}/{x}/{y}.png"
        return str(httpx.URL(address, params={"appid": settings.require("openweather_key")}))
    raise NotFound("This server has no such layer.", action="Set SAYSO_OPENWEATHER_KEY or SAYSO_MAP_TILES_URL.")
