// The Leaflet map. Whatever it shows goes in as text, never as HTML.
import * as L from "leaflet";
import type { Airport, Atlas, FlightRoute, MapState, Position } from "../protocol/contracts";
import type { Account } from "../protocol/http";
import { isOpen } from "./feed";
import { arrangeLabels } from "./labels";
import { eastward, outline, WEST } from "./outline";
import { EdgeTiles } from "./tiles";
import { cityOf, flightWords as words } from "./words";

// The wording and the link are OpenWeather's terms.
const WEATHER_CREDIT =
  'Weather data provided by <a href="https://openweathermap.org/" target="_blank" rel="noreferrer">OpenWeather</a>';
const ZOOM = { first: 4, results: 5.5, detail: 6 };
const NUDGE_DEGREES = 0.25;
const NUDGES: Record<string, [lat: number, lon: number]> = {
  ArrowUp: [1, 0],
  ArrowDown: [-1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export interface ChartListener {
  moved(position: Position): void;
  picked(code?: string): void;
  tilesFailed(): void;
}

const placeOf = ({ lat, lon }: Position) => L.latLng(lat, eastward(lon));

function element(className: string, text = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent: text });
}

function icon(className: string, size: number, ...parts: HTMLElement[]): L.DivIcon {
  const html = element("label");
  html.append(...parts);
  return L.divIcon({ className, html, iconSize: [size, size] });
}

function line({ path }: FlightRoute, className: string): L.Polyline {
  const start = path[0]?.[1] ?? 0;
  const points = path.map(([lat = 0, lon = 0]) => L.latLng(lat, lon + eastward(start) - start));
  return L.polyline(points, { className, interactive: false });
}

export class Chart {
  #map: L.Map;
  #airports = new Map<Airport, { marker: L.Marker; state: HTMLElement; detail: HTMLElement }>();
  #aircraft = L.marker([0, 0], {
    icon: icon("aircraft", 34, element("wings")),
    draggable: true,
    title: words.aircraft,
    zIndexOffset: 2000,
  });
  #results = L.featureGroup();
  #drawn = "";
  #weather?: L.Layer;
  #dragging = false;

  constructor(
    box: HTMLElement,
    atlas: Atlas,
    centre: Position,
    private readonly account: Account,
    private readonly listener: ChartListener,
  ) {
    const maxBounds = L.latLngBounds([5, WEST], [84, 225]);
    const map = L.map(box, { minZoom: 2, maxZoom: 11, zoomSnap: 0.5, maxBounds });
    this.#map = map;
    map.on("click", () => listener.picked());
    map.setView(placeOf(centre), ZOOM.first);
    map.on("moveend", () => {
      box.classList.toggle("near", map.getZoom() >= ZOOM.detail);
      this.#arrangeLabels();
    });
    map.createPane("land").style.zIndex = "100";
    outline("land").addTo(map);
    map.attributionControl.setPrefix("Leaflet").addAttribution("OurAirports, Natural Earth");
    if (atlas.has_weather) map.attributionControl.addAttribution(WEATHER_CREDIT);
    if (atlas.has_tiles) this.#tiles("base", { attribution: element("", atlas.tiles_credit).innerHTML }).addTo(map);
    for (const airport of atlas.airports) this.#addAirport(airport);
    this.#results.addTo(map);
    this.#addAircraft();
  }

  show(state: MapState): void {
    const stops = [state.route, state.draft].flatMap((route) => route?.waypoints ?? []);
    const found = new Set([...state.points, ...stops].map(({ name }) => name));
    for (const [airport, parts] of this.#airports) {
      const open = isOpen(state, airport.code);
      const rating = state.weather[airport.code]?.rating ?? "unknown";
      const usable = airport.runways.filter(({ name }) => isOpen(state, airport.code, name));
      const longest = Math.max(0, ...usable.map(({ length_m }) => length_m));
      parts.state.textContent = open ? words.open : words.closed;
      parts.detail.textContent = `${cityOf(airport)} · ${longest} ${words.metres} · ${words.ratings[rating]}`;
      parts.marker.setZIndexOffset(found.has(airport.code) ? 1000 : open ? 0 : 500);
      Object.assign(parts.marker.getElement()?.dataset ?? {}, { open, rating, found: found.has(airport.code) });
    }
    if (!this.#dragging) this.#aircraft.setLatLng(placeOf(state.position));
    this.#drawResults(state);
    this.#arrangeLabels();
  }

  showWeather(layer: string): void {
    this.#weather?.remove();
    // Each tile is a request to OpenWeather, so none is fetched during a drag or for a close zoom.
    const options = { zIndex: 2, maxNativeZoom: 6, updateWhenIdle: true, className: "weather-layer" };
    this.#weather = layer ? this.#tiles(layer, options).addTo(this.#map) : undefined;
  }

  remove(): void {
    this.#map.remove();
  }

  #arrangeLabels(): void {
    const markers = [...this.#airports.values()].map(({ marker }) => marker);
    markers.sort((a, b) => (b.options.zIndexOffset ?? 0) - (a.options.zIndexOffset ?? 0));
    const [aircraft, ...airports] = [this.#aircraft, ...markers].flatMap((marker) => marker.getElement() ?? []);
    if (aircraft) arrangeLabels(airports, aircraft);
  }

  #tiles(layer: string, options: L.GridLayerOptions): L.GridLayer {
    return new EdgeTiles(this.account, layer, options).on("tileerror", () => this.listener.tilesFailed());
  }

  #addAirport(airport: Airport): void {
    const [state, detail] = [element("state"), element("detail")];
    const look = icon("airport", 12, element("code", airport.code), state, detail);
    const marker = L.marker(placeOf(airport), { icon: look, title: airport.name, riseOnHover: true });
    marker.on("click", () => this.listener.picked(airport.code));
    marker.on("keypress", ({ originalEvent }) => originalEvent.key === "Enter" && this.listener.picked(airport.code));
    marker.addTo(this.#map).getElement()?.setAttribute("data-code", airport.code);
    this.#airports.set(airport, { marker, state, detail });
  }

  #addAircraft(): void {
    const aircraft = this.#aircraft.addTo(this.#map);
    const report = () => {
      const { lat, lng } = aircraft.getLatLng().wrap();
      this.listener.moved({ lat: Math.max(-85, Math.min(85, lat)), lon: lng });
    };
    aircraft.on("dragstart", () => (this.#dragging = true));
    aircraft.on("dragend", () => {
      this.#dragging = false;
      report();
    });
    aircraft.on("keydown", ({ originalEvent }) => {
      const nudge = NUDGES[originalEvent.key];
      if (!nudge) return;
      L.DomEvent.stop(originalEvent);
      const { lat, lng } = aircraft.getLatLng();
      aircraft.setLatLng([lat + nudge[0] * NUDGE_DEGREES, lng + nudge[1] * NUDGE_DEGREES]);
      report();
    });
  }

  #drawResults({ points, route, draft, plan }: MapState): void {
    const drawn = JSON.stringify([points, route, draft, plan]);
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;
    this.#results.clearLayers();
    for (const [name, shown] of Object.entries({ route: draft ? null : route, plan: plan?.route, draft })) {
      if (shown) this.#results.addLayer(line(shown, name));
    }
    for (const point of points) {
      this.#results.addLayer(L.circleMarker(placeOf(point), { radius: 9, className: "point", interactive: false }));
    }
    const bounds = this.#results.getBounds();
    if (bounds.isValid()) this.#map.fitBounds(bounds, { padding: [130, 130], maxZoom: ZOOM.results, animate: false });
  }
}
