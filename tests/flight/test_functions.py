from datetime import UTC, datetime, timedelta

import pytest

from activities.flight import atlas
from activities.flight.functions import Reader
from activities.flight.plans import find_change
from activities.flight.tools import TOOLS
from activities.model.constrained import ConstrainedPrompt
from activities.model.draft import draft_of
from activities.model.fitting import fit
from activities.model.prompt import NativePrompt
from contracts.conversation import Conversation, Exchange
from contracts.flight import Closure, Position, Reading
from contracts.settings import Settings
from store.flight import CachedWeather, Read, Situation

NOW = datetime(2030, 1, 1, tzinfo=UTC)
CLEAR = {"observed_at": NOW, "condition_ids": [800], "temp_c": 0, "wind_ms": 0, "visibility_m": 10_000}


def reader(closures=(), key="key", **weather):
    situation = Situation(
        taken_at=NOW, position=Position(lat=55.97, lon=37.4), closures=closures, weather=weather, plan=None
    )
    return Reader(situation, Settings(openweather_key=key))


def test_there_are_64_airports_across_the_country_each_with_a_runway():
    airports = atlas.AIRPORTS.values()
    assert len(airports) == len({airport.iata for airport in airports}) == 64
    assert all(1200 < max(runway.length_m for runway in airport.runways) < 4100 for airport in airports)
    assert min(airport.lon for airport in airports) < 21 < 177 < max(airport.lon for airport in airports)


@pytest.mark.parametrize(
    ("start", "end", "km", "within_km"),
    [
        # All are on the WGS 84 ellipsoid. A sphere would miss each by more than is allowed.
        # Newport to Cleveland, in geopy's documentation.
        ("41.49008,-71.312796", "41.499498,-81.695391", 538.390445368 * 1.609344, 0.05),
        # Los Angeles to Paris, in the Geography chapter of the workshop "Introduction to PostGIS".
        ("33.9434,-118.4079", "49.0083,2.5559", 9124.665, 0.05),
        # Moscow's Vnukovo, where the airports' file has it, to Tbilisi: Vincenty's formula, at airmilescalculator.com.
        ("VKO", "41.66917,44.95444", 1646.342, 0.2),
    ],
)
def test_distances_agree_with_published_figures(start, end, km, within_km):
    [leg] = reader().measure(start, [end])
    assert leg["km"] == pytest.approx(km, abs=within_km)


def test_bearings_run_clockwise_from_north():
    assert [leg["bearing"] for leg in reader().measure("0,0", ["1,0", "0,1", "-1,0", "0,-1"])] == [0, 90, 180, 270]


def test_a_route_across_the_date_line_does_not_jump():
    route = atlas.route_through([reader().locate("UHMA"), reader().locate("65,-170")])
    assert route.km < 600
    assert route.path[-1] == [65, 190]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Москва", ["UUDD", "UUEE", "UUWW"]),
        ("пулково", ["ULLI"]),
        ("St. Petersburg", ["ULLI"]),
        ("omsk", ["UNOO"]),
        ("svo", ["UUEE"]),
        ("Paris", []),
    ],
)
def test_airports_are_found_by_city_name_or_code(text, codes):
    assert [airport["code"] for airport in reader().search_airports(text)] == codes


def test_a_name_stands_for_a_code_only_if_it_is_whole_and_means_one_airport():
    assert [reader().locate(place).name for place in ("Kazan", "пулково", "Omsk")] == ["UWKD", "ULLI", "UNOO"]
    assert reader().measure("Kazan", "Sochi") == reader().measure("UWKD", ["URSS"])
    for unsure in ("Moscow", "PER", ""):
        with pytest.raises(ValueError, match="Did you mean"):
            reader().locate(unsure)


def test_closed_airports_and_runways_change_what_is_nearest():
    closed = reader([Closure(code="UUEE"), Closure(code="UUWW", runway="06/24")])
    assert [airport["code"] for airport in closed.nearest_airports(2)] == ["UUEE", "UUWW"]
    assert closed.nearest_airports(1, open_only=True, min_runway_m=3400)[0]["code"] == "UUDD"
    assert [runway["available"] for runway in closed.get_runways(["UUWW"])["UUWW"]] == [True, False]


def test_an_airport_with_every_runway_closed_is_not_offered_as_open():
    closed = reader([Closure(code="UUEE", runway=runway.name) for runway in atlas.AIRPORTS["UUEE"].runways])
    assert closed.nearest_airports(1, open_only=True)[0]["code"] == "UUWW"


@pytest.mark.parametrize(
    ("change", "rating", "why"),
    [
        ({}, "good", None),
        ({"visibility_m": 4999}, "poor", None),
        ({"wind_ms": 12.1}, "poor", None),
        ({"gust_ms": 16}, "poor", None),
        ({"condition_ids": [500, 211]}, "poor", None),
        ({"observed_at": NOW - timedelta(minutes=31)}, "unknown", "stale"),
        ({"observed_at": NOW + timedelta(hours=1)}, "unknown", "partial"),
        ({"condition_ids": [300, 500, 600, 701, 804]}, "good", None),
        *[({"condition_ids": ids}, "unknown", "partial") for ids in ([], [0], [800, 902])],
        *[({name: None}, "unknown", "partial") for name in ("observed_at", "temp_c", "wind_ms", "visibility_m")],
    ],
)
def test_only_whole_and_fresh_weather_can_be_good(change, rating, why):
    weather = reader(UUEE=CachedWeather(reading=Reading(**CLEAR | change))).get_weather(["UUEE"])["UUEE"]
    assert (weather["rating"], weather["why_unknown"]) == (rating, why)
    assert (weather["visibility_m"] is None) == (rating == "unknown")


@pytest.mark.parametrize(
    ("later", "figures", "change"),
    [
        ({"observed_at": NOW - timedelta(minutes=20)}, ["wind_ms"], None),
        ({"observed_at": NOW - timedelta(minutes=31)}, [], "weather"),
        ({"wind_ms": 13}, [], "weather"),
        ({"wind_ms": 3}, ["temp_c"], None),
        ({"wind_ms": 3}, ["wind_ms"], "weather"),
    ],
)
def test_a_draft_is_stale_when_a_rating_or_a_figure_that_it_used_changes(later, figures, change):
    then, now = (reader(UUEE=CachedWeather(reading=Reading(**fields))) for fields in (CLEAR, CLEAR | later))
    assert find_change(then, now, [Read(function="get_weather", args=[["UUEE"]], figures=figures)]) == change


@pytest.mark.parametrize("prompt", [NativePrompt(), ConstrainedPrompt()], ids=["native", "schema"])
async def test_the_tools_fit_whole_in_the_local_models_input(prompt):
    request = (
        "Найди ближайшие открытые аэропорты с полосой не короче 2500 м и хорошей погодой, "
        "покажи маршрут до лучшего и сохрани его"
    )
    current = Exchange(text=request, state="running")
    draft = draft_of(Conversation(earlier=[], current=current, tools=TOOLS))
    # A page that is far too long stands for results that take all the room they can.
    crowded = draft_of(
        Conversation(earlier=[], current=current.model_copy(update={"snapshot": "x " * 9000}), tools=TOOLS)
    )
    assert (await fit(crowded, prompt, 1500, None)).tools == draft.tools
    assert len(draft.tools) == 4
