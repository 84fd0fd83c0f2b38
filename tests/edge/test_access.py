import asyncio
import io
import zipfile
from uuid import uuid4

import httpx
import nats
import pytest

from cli.client import Chat, Connection
from contracts.errors import ServerUnavailable, Unauthorized
from tests.support.turns import until


def grant(stack, token, **fields):
    body = {"session_id": str(uuid4()), "role": "ui"} | fields
    return httpx.post(f"{stack.url}/auth/nats", json=body, headers={"Authorization": f"Bearer {token}"})


def invite(stack, name):
    link = stack.sayso("users", "invite", name).stdout.strip()
    assert link.startswith(f"{stack.url}/welcome#")
    return {"secret": link.partition("#")[2]}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Basic eDp5"}])
def test_a_page_without_a_token_gets_nothing(stack, headers):
    response = httpx.post(f"{stack.url}/auth/nats", json={}, headers=headers | {"Origin": "https://site.example"})
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert "access-control-allow-origin" not in response.headers


def test_a_chat_belongs_to_its_first_user(stack):
    session_id = str(uuid4())
    assert grant(stack, stack.new_user(), session_id=session_id).status_code == 200
    assert grant(stack, stack.new_user(), session_id=session_id).status_code == 403


def test_a_refresh_keeps_the_client_id_within_its_chat_and_role(stack):
    token, session_id = stack.new_user(), str(uuid4())
    first = grant(stack, token, session_id=session_id).json()
    refresh = {"refresh_token": first["refresh_token"]}
    assert first["prefix"] == f"chat.ui.{first['client_id']}"
    assert grant(stack, token, session_id=session_id, **refresh).json()["client_id"] == first["client_id"]
    assert grant(stack, token, **refresh).status_code == 401
    assert grant(stack, token, session_id=session_id, role="audio", **refresh).status_code == 401
    assert grant(stack, token, session_id=session_id, refresh_token=first["capability"]).status_code == 401


def test_bad_and_oversized_bodies_are_named(stack):
    token = stack.new_user()
    assert "role" in grant(stack, token, role="admin").json()["message"]
    assert grant(stack, token, refresh_token="x" * 20_000).json()["code"] == "too_large"


async def test_tokens_are_stored_only_as_hashes(stack, db):
    token = stack.new_user()
    rows = await db.fetch("SELECT * FROM access_tokens")
    assert rows
    assert token not in str([list(row.values()) for row in rows])


def test_a_pairing_link_works_once(stack):
    name = f"Анна {uuid4()}"
    stack.new_user(name=name)
    secret = invite(stack, name)
    assert httpx.post(f"{stack.url}/auth/invite", json=secret).json()["user"] == name
    paired = httpx.post(f"{stack.url}/auth/pair", json=secret).json()
    assert grant(stack, paired["access_token"]).status_code == 200
    assert httpx.post(f"{stack.url}/auth/pair", json=secret).json()["code"] == "invite_invalid"


async def test_a_pairing_link_expires_after_a_day(stack, db):
    name = str(uuid4())
    stack.new_user(name=name)
    secret = invite(stack, name)
    half_a_day_passes = """
        UPDATE invites SET expires_at = expires_at - interval '12 hours'
        FROM users WHERE users.id = user_id AND name = $1
    """
    for status in (200, 401):
        await db.execute(half_a_day_passes, name)
        assert httpx.post(f"{stack.url}/auth/invite", json=secret).status_code == status
    assert httpx.post(f"{stack.url}/auth/pair", json=secret).status_code == 401


def test_the_extension_can_be_downloaded(stack):
    archive = zipfile.ZipFile(io.BytesIO(httpx.get(f"{stack.url}/extension.zip", timeout=60).content))
    assert "manifest.json" in archive.namelist()


@pytest.mark.parametrize("field", [None, "capability", "refresh_token"])
async def test_the_broker_admits_only_a_connect_token(stack, field):
    granted = grant(stack, stack.new_user()).json()
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(granted["url"], token=granted.get(field), allow_reconnect=False)


async def test_an_expired_capability_is_refused(stack):
    with stack.configured("core", grant_seconds=1):
        async with Connection(stack.url, stack.new_user(), "ui", uuid4()) as connection:
            envelope = f'{{"version": 1, "capability": "{connection.grant.capability}", "data": {{}}}}'.encode()

            async def is_refused():
                try:
                    reply = await connection.nats.request(f"{connection.grant.prefix}.cmd.history", envelope)
                except (nats.errors.Error, OSError):
                    return False
                return b"capability_expired" in reply.data

            await until(is_refused)


async def test_revoking_closes_live_connections(stack):
    name = str(uuid4())
    token = stack.new_user(name=name)
    async with Chat(stack.url, token) as chat:
        link, old_grant = chat.connection.nats, chat.connection.grant
        assert (await asyncio.to_thread(stack.sayso, "users", "revoke", name)).returncode == 0
        await until(lambda: link.is_closed)
        with pytest.raises(Unauthorized):
            await chat.history()
    with pytest.raises(nats.errors.Error, match="Authorization"):
        await nats.connect(old_grant.url, token=old_grant.connect_token, allow_reconnect=False)


async def test_a_flood_is_refused_and_hurts_nobody_else(stack, chat):
    async with Chat(stack.url, stack.new_user()) as flooder:
        request_id = await flooder.send("Hello")

        async def is_limited():
            replies = await asyncio.gather(*(flooder.connection.request("chats", {}) for _ in range(50)))
            return any(reply.data.get("code") == "rate_limited" for reply in replies)

        await until(is_limited)
        assert (await flooder.connection.request("cancel", {"request_id": str(request_id)})).status == 200
        assert (await chat.ask("Hello")).state == "done"


async def test_health_follows_the_servers(stack):
    assert httpx.get(f"{stack.url}/healthz").status_code == 200
    stack.kill("postgres")
    assert httpx.get(f"{stack.url}/healthz").status_code == 503
    assert httpx.get(f"{stack.url}/livez").status_code == 200
    assert grant(stack, "any").json()["code"] == ServerUnavailable.code
    stack.ensure("postgres")
    await until(lambda: httpx.get(f"{stack.url}/healthz").status_code == 200)
