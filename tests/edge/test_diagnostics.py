import hashlib
import io
import wave
from contextlib import suppress
from uuid import UUID, uuid4

import httpx
import psutil
import pytest

from contracts.errors import AudioExpired, BadRequest, NotFound
from edge.chunks import Chunker
from store import archive, replays, retention
from tests.support.ingress import packets, replay_results
from tests.support.speech import audio, noise, words
from tests.support.turns import next_result, until


def signed_in(stack, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.AsyncClient(base_url=f"{stack.url}/diagnostics", headers=headers, trust_env=False, timeout=30)


@pytest.fixture
async def api(stack, chat):
    async with signed_in(stack, chat.connection.token) as api:
        yield api


async def record(stream, pcm, *, lose=None, believed=None):
    """Sends `pcm` but for one packet, with the manifests of `believed`, and returns the report."""
    await stream.start(record=True)
    for sequence, packet in enumerate(packets(pcm), 1):
        if sequence != lose:
            await stream.connection.nats.publish(f"{stream.connection.grant.prefix}.pcm", packet)
    chunker, sent = Chunker(), packets(believed or pcm)
    chunks = [chunker.add(sequence, packet[8:]) for sequence, packet in enumerate(sent, 1)]
    for chunk in filter(None, [*chunks, chunker.flush()]):
        await stream.connection.call("audio_archive", chunk.manifest)
    stream.last_seq = len(sent)
    await stream.end()
    finish = {"action": "finish", "packets": len(sent), "bytes": len(pcm)}
    report = await stream.connection.call("audio_archive", finish)
    assert await stream.connection.call("audio_archive", finish) == report
    return report


def frames(response):
    with wave.open(io.BytesIO(response.raise_for_status().content)) as file:
        return file.readframes(file.getnframes())


async def test_a_recording_is_the_bytes_that_were_sent(open_stream, api):
    stream, pcm = await open_stream(), noise(3)
    report = await record(stream, pcm)
    assert (report["complete"], report["sha256"]) == (True, hashlib.sha256(pcm).hexdigest())
    assert frames(await api.get(f"audio/{stream.id}")) == pcm
    assert frames(await api.get(f"audio/{stream.id}?start=11000&end=30001")) == pcm[22_000:60_002]
    for query in ("start=-1", "start=5&end=5", "end=48001", "start=x"):
        assert (await api.get(f"audio/{stream.id}?{query}")).json()["code"] == "bad_request"


async def test_lost_and_altered_packets_are_named(open_stream):
    stream, pcm = await open_stream(), noise(3)
    lost = await record(stream, pcm, lose=23)
    assert (lost["complete"], lost["missing"]) == (False, [{"first_seq": 23, "last_seq": 47}])
    altered = await record(stream, pcm, believed=b"xx" + pcm[2:])
    assert (altered["complete"], altered["damaged"]) == (False, [{"first_seq": 1, "last_seq": 11}])


async def test_a_recording_that_cannot_be_written_holds_up_no_phrase(open_stream, chat, db):
    stream = await open_stream()
    await stream.start(record=True)
    async with db.acquire() as connection, connection.transaction():
        await connection.execute("LOCK recording_chunks")
        await stream.send(audio(1.0, "What time is it?", 0.3))
        turn = await chat.outcome(UUID((await stream.end_phrase()).data["request_id"]))
        assert (words(turn.text), turn.state) == ("what time is it", "done")
        assert await db.fetchval(
            "SELECT true FROM pg_locks WHERE relation = 'recording_chunks'::regclass AND NOT granted"
        )


async def test_nothing_is_recorded_unless_it_is_switched_on(stream, api):
    await stream.send(noise(1))
    await stream.end()
    assert (await api.get("archive")).json()["recordings"] == []


def manifest(pcm, first_seq, last_seq):
    part = pcm[2048 * (first_seq - 1) : 2048 * last_seq]
    place = {"sequence": first_seq, "chunk_index": first_seq // 5, "first_seq": first_seq, "last_seq": last_seq}
    content = {"bytes": len(part), "sha256": hashlib.sha256(part).hexdigest()}
    return {"action": "manifest", "packets": [{"sent_mono_ms": 1}] * (last_seq - first_seq + 1)} | place | content


async def test_a_manifest_of_the_opening_starts_a_recording_however_the_client_cuts_its_chunks(stream, api, db):
    pcm, call = noise(3)[: 40 * 2048], stream.connection.call
    for packet in packets(pcm):
        await stream.connection.nats.publish(f"{stream.connection.grant.prefix}.pcm", packet)
    stream.last_seq = 40
    with pytest.raises(NotFound):
        await call("audio_archive", manifest(pcm[::-1], 1, 5))
    for first_seq in (1, 6, 16, 21, 26, 31, 36, 8):
        await call("audio_archive", manifest(pcm, first_seq, first_seq + 4))
    with pytest.raises(BadRequest):
        await call("audio_archive", manifest(pcm, 11, 15) | {"last_seq": 11})
    await stream.end()
    finish = {"action": "finish", "total_packets": 40, "total_bytes": len(pcm)}
    assert (await call("audio_archive", finish))["unverified"] == [{"first_seq": 11, "last_seq": 15}]
    await call("audio_archive", manifest(pcm, 11, 15))
    assert (await call("audio_archive", finish))["complete"]
    assert await db.fetchval("SELECT count(*) FROM recording_manifests WHERE recording_id = $1", stream.id) == 8
    assert frames(await api.get(f"audio/{stream.id}")) == pcm
    await api.delete(f"audio/{stream.id}")
    with pytest.raises(NotFound):
        await call("audio_archive", manifest(pcm, 1, 5))


async def test_finish_on_a_live_stream_completes_its_recording_and_nothing_more_is_kept(stream, api):
    pcm = noise(1)[: 5 * 2048]
    await stream.start(record=True)
    await stream.send(pcm)
    await stream.connection.call("audio_archive", manifest(pcm, 1, 5))
    finish = {"action": "finish", "packets": 5, "bytes": len(pcm)}
    assert (await stream.connection.call("audio_archive", finish))["complete"]
    await stream.send(noise(2))
    assert (await stream.end_phrase()).status == 200
    assert frames(await api.get(f"audio/{stream.id}")) == pcm


async def why_recording_stopped(stream):
    [event] = await until(lambda: [one for one in stream.connection.events if one.kind == "recording_stopped"])
    return event.data["error"]["code"]


async def test_a_users_recordings_stop_at_their_quota_until_some_are_deleted(stack, open_stream, api, db):
    first, second, pcm = await open_stream(), await open_stream(), noise(3)
    await record(first, pcm)
    quota = stack.settings.max_recording_mebibytes << 20
    await db.execute("UPDATE recordings SET bytes = $2 WHERE id = $1", first.id, quota - 30_000)
    assert (await record(second, pcm))["missing"] == [{"first_seq": 12, "last_seq": 47}]
    assert await why_recording_stopped(second) == "recordings_full"
    assert quota - 30_000 < (await api.get("archive")).json()["recorded_bytes"] <= quota
    await api.delete(f"audio/{first.id}")
    assert (await record(second, pcm))["complete"]


async def test_a_recording_deleted_while_it_runs_says_so_and_its_stream_goes_on(stream, api):
    await stream.start(record=True)
    await api.delete(f"audio/{stream.id}")
    await stream.send(noise(1))
    assert await why_recording_stopped(stream) == "recording_ended"
    assert (await stream.end_phrase()).status == 200


async def test_a_recording_deleted_during_its_download_fails_the_download(open_stream, api, db):
    stream = await open_stream()
    await record(stream, noise(1))
    # The gaps between these chunks are sent as silence, far more of it than the sockets hold.
    sparse = "SELECT $1, n * 300000, n, n, '', '[]', 'xx' FROM generate_series(1, 100) AS n"
    await db.execute(f"INSERT INTO recording_chunks {sparse}", stream.id)
    async with api.stream("GET", f"audio/{stream.id}") as download:
        await api.delete(f"audio/{stream.id}")
        with pytest.raises(httpx.RemoteProtocolError):
            await download.aread()


async def test_audio_that_is_deleted_while_a_replay_begins_is_not_copied(open_stream, api, db):
    stream, pcm = await open_stream(), noise(1)
    await record(stream, pcm)
    found = await archive.find_audio(db, stream.id)
    await replays.add(db, uuid4(), found.owner_id, found, pcm, [None])
    await api.delete(f"audio/{stream.id}")
    with pytest.raises(AudioExpired):
        await replays.add(db, uuid4(), found.owner_id, found, pcm, [None])
    assert not await db.fetchval("SELECT count(*) FROM replays WHERE audio_id = $1", stream.id)


async def test_a_monitor_left_open_hides_no_other_look(api, db):
    owner = await archive.person(db, name=(await api.get("overview")).json()["user"])
    await archive.note_look(db, "operator", owner.id, "listen", None)
    await db.execute("INSERT INTO looks SELECT $1, 'operator', 'monitor' FROM generate_series(1, 200)", owner.id)
    assert (await api.get("overview")).json()["looks"][-1]["action"] == "listen"


async def test_deletion_and_retention_cover_recordings(open_stream, chat, api, db):
    stream = await open_stream()

    async def expire():
        await db.execute("UPDATE recordings SET created_at = now() - interval '8 days' WHERE id = $1", stream.id)
        while await retention.purge_recording(db, 7):
            pass

    for remove in (
        lambda: api.delete(f"audio/{stream.id}"),
        expire,
        lambda: chat.connection.call("delete_chat", {"session_id": str(chat.session_id)}),
    ):
        assert (await record(stream, noise(1)))["complete"]
        await remove()
        assert not await db.fetchval("SELECT count(*) FROM recording_chunks WHERE recording_id = $1", stream.id)


async def test_only_an_operator_sees_anothers_audio_and_the_owner_is_told(stack, open_stream, api):
    stream, name = await open_stream(), f"operator-{uuid4().hex[:8]}"
    await record(stream, noise(1))
    owner = (await api.get("overview")).json()["user"]
    paths = (f"monitor?user={owner}", f"archive?user={owner}", f"audio/{stream.id}")
    async with signed_in(stack, stack.new_user()) as stranger, signed_in(stack, "wrong") as nobody:
        assert [(await stranger.get(path)).status_code for path in paths] == [403, 403, 404]
        assert [(await nobody.get(path)).status_code for path in paths] == [401] * 3
        assert (await stranger.delete(paths[2])).status_code == 404
        assert (await stranger.post("replay", json={"action": "start", "audio_id": stream.id})).status_code == 404
    assert [(await api.get(path)).status_code for path in paths] == [200] * 3
    async with signed_in(stack, stack.new_user(operator=True, name=name)) as operator:
        assert [(await operator.get(path)).status_code for path in paths * 2] == [200] * 6
    looks = (await api.get("overview")).json()["looks"]
    assert [(look["operator"], look["action"]) for look in looks] == [
        (name, action) for action in ("listen", "archive", "monitor")
    ]


def has_child_of_lowest_priority(pid):
    with suppress(psutil.NoSuchProcess):
        return any(child.nice() == 19 for child in psutil.Process(pid).children())


async def test_a_range_is_decoded_again_in_the_replay_slot_and_starts_nothing(asr, open_stream, chat, api, db, model):
    stream, first = await open_stream(), audio(0.5, "What time is it?", 0.5)
    await record(stream, first + audio("Click the save button.", 0.5))
    start = {"action": "start", "audio_id": stream.id, "start_sample": len(first) // 2, "models": ["tiny"]}
    assert (await api.post("replay", json=start | {"models": ["some/other"]})).status_code == 400
    async with replays.slot(db):
        assert (await api.post("replay", json=start)).json()["code"] == "server_busy"
    replay = await chat.connection.call("audio_replay", start)
    assert len({stream.id, replay["stream_id"], replay["phrase_id"]}) == 3
    await until(lambda: has_child_of_lowest_priority(asr.pid("asr")))
    heard = [result["transcript"] for result in await replay_results(chat, replay["phrase_id"])]
    by_stream = await chat.connection.call("audio_replay", {"action": "status", "stream_id": replay["stream_id"]})
    assert (by_stream["phrase_id"], by_stream["finished"]) == (replay["phrase_id"], True)
    assert [(one["model"], words(one["text"])) for one in heard] == [
        (name, "click the save button") for name in ("small", "tiny")
    ]
    assert ((await chat.history()).turns, model.requests) == ([], [])


async def test_a_phrases_audio_can_be_heard_and_deleted_and_its_text_stays(stream, chat, api):
    pcm, phrase_id = audio(0.3, "What time is it?", 0.3), uuid4()
    await stream.send(pcm)
    await stream.end_phrase(phrase_id)
    await next_result(chat, phrase_id)
    assert frames(await api.get(f"audio/{phrase_id}")) == pcm
    await api.delete(f"audio/{phrase_id}")
    assert (await api.get(f"audio/{phrase_id}")).json()["code"] == "audio_expired"
    [phrase] = (await api.get("monitor")).json()["phrases"]
    assert (phrase["has_audio"], words(phrase["transcript"]["text"])) == (False, "what time is it")
