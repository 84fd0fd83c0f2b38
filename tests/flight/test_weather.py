import asyncio
from uuid import uuid4

import httpx
import pytest

from activities.flight.openweather import claim_tile, refresh
from activities.flight.rating import weather_at
from activities.flight.tiles import Tiles
from activities.services import Services
from contracts.errors import TileUnavailable, WeatherKeyRefused
from contracts.settings import Settings
from store.flight import read_situation
from tests.support.weather import FOG, HANG, KEY


async def cached(db, settings, code):
    return weather_at(code, await read_situation(db, uuid4(), uuid4()), settings)


async def test_each_reading_has_its_age_and_a_bad_one_spoils_no_other(db, openweather, monkeypatch):
    openweather.reports = {
        "UUEE": FOG,
        "UUDD": {"visibility": None},
        "UUWW": {"wind": {"speed": 0}},
        "ULLI": 500,
        "URSS": {"wind": {"speed": "brisk"}},
        "UWKD": {"dt": 1_000_000_000},
    }
    settings = Settings(**openweather.settings)
    assert await refresh(db, settings) == 2
    found = [await cached(db, settings, code) for code in openweather.reports]
    assert [weather.gap or weather.rating for weather in found] == [
        *("poor", "partial", "good", "no_answer", "no_answer", "stale")
    ]
    clear = await cached(db, settings, "UNNT")
    assert (clear.rating, clear.age_min, clear.reading.temp_c) == ("good", 3, 12.5)

    openweather.asked.clear()
    openweather.reports = {"ULLI": HANG, "URSS": HANG}
    monkeypatch.setattr("activities.flight.openweather.WAIT_SECONDS", 1)
    assert await refresh(db, settings) == 2
    assert sorted(openweather.asked) == ["ULLI", "URSS"]


async def test_several_processes_keep_to_one_rate_limit(db, openweather):
    settings = Settings(**openweather.settings | {"openweather_calls_per_minute": 60})
    assert await refresh(db, settings) == 24
    assert await asyncio.gather(refresh(db, settings), refresh(db, settings)) == [24, 24]
    assert len(openweather.asked) == 40
    await db.execute("UPDATE flight_weather_calls SET made_at = made_at - interval '1 minute'")
    assert await refresh(db, settings) == 0
    assert len(openweather.asked) == len(set(openweather.asked)) == 64


async def test_map_layers_cannot_starve_the_readings(db, openweather):
    await refresh(db, Settings(**openweather.settings))
    settings = Settings(**openweather.settings | {"openweather_calls_per_minute": 9})
    for minutes_old, tiles, still_due in ((10, 9, 64), (20, 3, 61)):
        await db.execute("UPDATE flight_weather SET fetched_at = now() - make_interval(mins => $1)", minutes_old)
        await db.execute("TRUNCATE flight_weather_calls")
        assert sum([await claim_tile(db, settings) for _ in range(10)]) == tiles
        assert await refresh(db, settings) == still_due


async def test_a_429_stops_all_requests_for_ten_minutes(db, openweather):
    settings = Settings(**openweather.settings)
    openweather.status = 429
    assert await refresh(db, settings) == 64
    assert len(openweather.asked) <= 8
    assert (await cached(db, settings, "UWWW")).gap == "rate_limited"
    openweather.status = None
    await db.execute("UPDATE flight_weather_calls SET made_at = made_at - interval '9 minutes'")
    assert (await refresh(db, settings), await claim_tile(db, settings)) == (64, False)
    await db.execute("UPDATE flight_weather_calls SET made_at = made_at - interval '1 minute'")
    assert await refresh(db, settings) == 0
    assert (await cached(db, settings, "UWWW")).rating == "good"


@pytest.mark.parametrize(("layer", "still_due"), [("clouds", 64), ("base", 0)])
async def test_a_429_for_a_tile_counts_if_it_is_openweathers(db, openweather, layer, still_due):
    settings = Settings(**openweather.settings, map_tiles_url=f"{openweather.url}/{{z}}/{{x}}/{{y}}.png?appid={KEY}")
    openweather.status = 429
    with pytest.raises(TileUnavailable):
        await Tiles(Services(settings, db, nats=None, temporal=None)).get(layer, 1, 1, 0)
    openweather.status = None
    assert await refresh(db, settings) == still_due


async def test_a_refused_key_is_named_and_not_tried_64_times(db, openweather):
    settings = Settings(**openweather.settings | {"openweather_key": "mistyped"})
    with pytest.raises(WeatherKeyRefused):
        await refresh(db, settings)
    assert len(openweather.asked) <= 8
    assert (await cached(db, settings, "UWWW")).gap == "key_refused"


async def test_a_server_with_no_key_has_no_layers(stack):
    tile = httpx.get(f"{stack.url}/flight/tiles/clouds/1/1/0", headers={"Authorization": f"Bearer {stack.new_user()}"})
    assert (tile.status_code, tile.json()["code"]) == (404, "not_found")
