import type { MeterReading, MeterReport } from "../protocol/contracts";
import { FRAME_MS } from "./phrases";

/** A meter spans this many decibels below full scale. */
const DECIBELS = 55;
/** Reports overlap, since the server keeps only the latest. */
const REPORT = { every: 16, frames: 48 };

/** Where an RMS level stands on a meter, from 0 to 1. */
export const showsAs = (level: number) => Math.max(0, 1 + (20 * Math.log10(level)) / DECIBELS);

/** The detector's latest frames, for the diagnostics' monitor. */
export class Readings {
  #latest: MeterReading[] = [];
  #frames = 0;

  /** Returns a report when one is due. */
  add(level: number, probability: number, speaking: boolean): MeterReport | undefined {
    const share = (value: number) => Math.min(1, Number(value.toFixed(4)));
    const at_ms = ++this.#frames * FRAME_MS;
    this.#latest = this.#latest.slice(1 - REPORT.frames);
    this.#latest.push({ at_ms, level: share(level), probability: share(probability), speaking });
    return this.#frames % REPORT.every === 0 ? { action: "meter", readings: this.#latest } : undefined;
  }
}
