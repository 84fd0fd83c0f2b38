"""The HTTP routes that need no audio, to the last byte of the reply."""

from uuid import uuid4

import httpx

from benchmarks.breadth_parts.bench import Bench
from store import users

FILES = ("/livez", "/healthz", "/welcome", "/diagnostics", "/flight/", "/web/flight.js", "/extension.zip")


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
