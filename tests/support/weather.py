"""A loopback stand-in for OpenWeather's current weather and map tiles, and for a tile server."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from activities.flight.atlas import AIRPORTS
from contracts.bundle import WEB_PAGES

KEY = "0123456789abcdef-weather-key"
FOG = {"weather": [{"id": 741, "main": "Fog", "description": "fog", "icon": "50d"}], "visibility": 400}
HANG = "hang"
_CODES = {(airport.lat, airport.lon): code for code, airport in AIRPORTS.items()}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class WeatherServer:
    """The sky is clear everywhere, except as `reports[code]` says.

    That is an HTTP status, HANG, or fields to replace; one that is None is left out. `status` answers every request.
    """

    def __init__(self):
        self.reports = {}
        self.status = None
        self.asked = []
        self.tiles = []
        self.picture = (WEB_PAGES / "icon-128.png").read_bytes()
        self._closing = threading.Event()

    def __enter__(self):
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                address = urlsplit(self.path)
                if not (response := respond(address.path, dict(parse_qsl(address.query)))):
                    return
                status, body = response
                is_picture = isinstance(body, bytes)
                self.send_response(status)
                self.send_header("Content-Type", "image/png" if is_picture else "application/json")
                self.end_headers()
                self.wfile.write(body if is_picture else json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        """With a rate limit that lets every reading be fetched at once."""
        addresses = {"openweather_url": self.url, "openweather_tiles_url": self.url}
        return addresses | {"openweather_key": KEY, "openweather_calls_per_minute": 6000}

    def _respond(self, path, query):
        is_tile = path.endswith(".png")
        code = None if is_tile else _CODES[float(query["lat"]), float(query["lon"])]
        (self.tiles if is_tile else self.asked).append(code or path)
        report = self.status or self.reports.get(code, {})
        if query.get("appid") != KEY:
            return 401, {"cod": 401, "message": "Invalid API key."}
        if report == HANG:
            self._closing.wait()
            return None
        if isinstance(report, int):
            return report, {"cod": report, "message": f"Refused for {KEY}."}
        if is_tile:
            return 200, self.picture
        clear = {
            "coord": {"lat": float(query["lat"]), "lon": float(query["lon"])},
            "weather": [{"id": 800, "main": "Clear", "description": "clear sky", "icon": "01d"}],
            "main": {"temp": 12.5 if query.get("units") == "metric" else 285.65, "pressure": 1015, "humidity": 60},
            "visibility": 10000,
            "wind": {"speed": 4.1, "deg": 250},
            "clouds": {"all": 0},
            "dt": int(time.time()) - 200,
            "cod": 200,
        }
        return 200, {name: value for name, value in (clear | report).items() if value is not None}
