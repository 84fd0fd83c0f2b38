"""Whether weather is good. What is missing, partial or stale is unknown."""

from contracts.flight import Reading, Weather, WeatherGap
from contracts.settings import Settings
from store.flight import CachedWeather, Situation

MIN_VISIBILITY_M = 5000
MAX_WIND_MS = 12
MAX_GUST_MS = 15
MAX_AGE_SECONDS = 1800
# OpenWeather's condition ids: thunderstorms; heavy and freezing rain; heavy snow and sleet; dust, fog, ash and squalls.
_HAZARDS = {*range(200, 300), 502, 503, 504, 511, 522, 602, 611, 612, 613, 622, *range(731, 800)}
# Drizzle; lighter rain and snow; mist, smoke and haze, which the visibility judges; clear sky and clouds.
_HARMLESS = {*range(300, 322), 500, 501, 520, 521, 531, 600, 601, 615, 616, 620, 621, 701, 711, 721, *range(800, 805)}
# A reading dated further ahead than clocks differ has no age that can be trusted.
_CLOCK_SLACK_SECONDS = 300


def weather_at(code: str, situation: Situation, settings: Settings) -> Weather:
    """As it stood when the situation was read."""
    if settings.openweather_key is None:
        return _unknown("no_key")
    cached = situation.weather.get(code, CachedWeather())
    reading = cached.reading
    if reading is None:
        return _unknown(cached.failure or "missing")
    age = (situation.taken_at - reading.observed_at).total_seconds() if reading.observed_at else None
    if age is None or age < -_CLOCK_SLACK_SECONDS:
        return _unknown("partial", reading)
    age_min = int(max(age, 0) // 60)
    if age > MAX_AGE_SECONDS:
        return _unknown("stale", reading, age_min)
    # Gusts are reported only when there are some, and a calm has no direction.
    if reading.visibility_m is None or reading.wind_ms is None or reading.temp_c is None or not reading.condition_ids:
        return _unknown("partial", reading, age_min)
    if set(reading.condition_ids) - _HARMLESS - _HAZARDS:
        return _unknown("partial", reading, age_min)
    is_good = (
        reading.visibility_m >= MIN_VISIBILITY_M
        and reading.wind_ms <= MAX_WIND_MS
        and (reading.gust_ms or 0) <= MAX_GUST_MS
        and _HAZARDS.isdisjoint(reading.condition_ids)
    )
    return Weather(rating="good" if is_good else "poor", gap=None, age_min=age_min, reading=reading)


def _unknown(gap: WeatherGap, reading: Reading | None = None, age_min: int | None = None) -> Weather:
    return Weather(rating="unknown", gap=gap, age_min=age_min, reading=reading)
