"""The HTTP routes that need no audio, to the last byte of the reply."""

import asyncio
import itertools
import random
from uuid import uuid4

import httpx

from activities.flight.tiles import MAX_TILE_BYTES
from benchmarks.breadth_parts.bench import Bench
from store import users
from tests.support.weather import KEY, WeatherServer

FILES = ("/livez", "/healthz", "/welcome", "/diagnostics", "/flight/", "/web/flight.js", "/extension.zip")
TILE_BYTES = 25_000


def signed_in(bench: Bench, token: str) -> httpx.AsyncClient:
    """A reply with an error's status ends the run: a quick refusal is no figure."""

    async def check(response: httpx.Response) -> None:
        response.raise_for_status()

    headers, hooks = {"Authorization": f"Bearer {token}"}, {"response": [check]}
    return httpx.AsyncClient(base_url=bench.stack.url, headers=headers, event_hooks=hooks, trust_env=False, timeout=60)


async def time_routes(bench: Bench) -> None:
    timing = bench.table.timing
    for scale in bench.table.scales:
        user, token = await bench.new_user()
        await bench.add_phrases(user, 200 * scale)
        async with signed_in(bench, token) as http:
            for _ in range(bench.rounds):
                for path in (*FILES, "/diagnostics/overview"):
                    with timing(f"`GET {path}`"):
                        await http.get(path)
                with timing("`POST /auth/nats`"):
                    await http.post("/auth/nats", json={"session_id": str(uuid4()), "role": "ui"})
                for route in ("invite", "pair", "page"):
                    link = {"secret": await users.create_invite(bench.db, user)}
                    with timing(f"`POST /auth/{route}`"):
                        await http.post(f"/auth/{route}", json=link)
                for path in ("/diagnostics/monitor", "/diagnostics/archive"):
                    with timing(f"`GET {path}`", f"{200 * scale:,} phrases", grows=False):
                        await http.get(path)
    with WeatherServer() as server:
        base_tiles = f"{server.url}/{{z}}/{{x}}/{{y}}.png?appid={KEY}"
        await asyncio.to_thread(bench.stack.start, "core", map_tiles_url=base_tiles, **server.settings)
        await _time_tiles(bench, server)
        await asyncio.to_thread(bench.stack.start, "core")


async def _time_tiles(bench: Bench, server: WeatherServer) -> None:
    timing, columns = bench.table.timing, itertools.count()
    for scale in bench.each_scale():
        server.picture = random.randbytes(min(TILE_BYTES * scale, MAX_TILE_BYTES))
        size = f"{len(server.picture) // 1000:,} kB"
        async with signed_in(bench, (await bench.new_user())[1]) as http:
            await http.get("/livez")
            for layer, name in (("base", "a base tile"), ("clouds", "a weather layer")):
                path = f"/flight/tiles/{layer}/12/{next(columns)}/0"
                for source in ("fetched", "cached"):
                    with timing(f"`GET /flight/tiles`: {name}, {source}", size):
                        assert (await http.get(path)).content == server.picture
