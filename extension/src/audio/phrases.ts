import { VAD_RULES } from "../protocol/contracts";

export const FRAME_MS = (1000 * VAD_RULES.frame_samples) / VAD_RULES.analysis_rate;
export const framesIn = (ms: number) => Math.ceil(ms / FRAME_MS);
export const isSpeech = (probability: number) => probability >= VAD_RULES.continue_probability;

/** `start` is included; `end` and `last_speech` are not. */
export interface Boundary {
  start: number;
  end: number;
  last_speech: number;
  reason: "pause" | "mute" | "limit" | "answer";
}

/** Finds phrases in one probability of speech a frame. The server's finder passes the same test vectors. */
export class PhraseFinder {
  /** While the push-to-talk key is held, a pause does not end a phrase. */
  held = false;
  /** The frame at which speech last began, and whether the key was held then. */
  onset = { frame: 0, held: false };
  readonly #limit: number;
  readonly #preRoll: number;
  #position = 0;
  #longerPreRoll?: number;
  #previousEnd = 0;
  #lastSpeech = 0;
  #speechNeeded = 0;
  /** The open phrase's frames, with zeros for its pre-roll. */
  #open?: number[];

  constructor(phraseSeconds: number) {
    this.#limit = Math.max(2, Math.floor((phraseSeconds * 1000) / FRAME_MS));
    this.#preRoll = Math.min(framesIn(VAD_RULES.pre_roll_ms), Math.floor(this.#limit / 2));
  }

  /** No phrase still to come starts before this frame. */
  get earliest(): number {
    if (this.#open) return this.#position - this.#open.length;
    const preRoll = this.held ? this.#preRoll : (this.#longerPreRoll ?? this.#preRoll);
    return Math.max(this.#previousEnd, this.#position - preRoll);
  }

  /** Whether a phrase that opened now would include all that `limitReach` has left. */
  get reachesAll(): boolean {
    return this.earliest === this.#previousEnd;
  }

  /** Whether enough has been said for the open phrase to count. */
  get speaking(): boolean {
    return this.#open !== undefined && this.#open.filter(isSpeech).length >= this.#speechNeeded;
  }

  /** The open phrase so far, once the speaker has been silent for long enough that it may be whole. */
  get paused(): Boundary | undefined {
    if (this.#position - this.#lastSpeech < framesIn(VAD_RULES.pause_ms) || !this.speaking) return undefined;
    return { start: this.earliest, end: this.#position, last_speech: this.#lastSpeech, reason: "pause" };
  }

  /** No later phrase includes more than this many of the frames pushed so far. */
  limitReach(frames: number): void {
    this.#previousEnd = Math.max(this.#previousEnd, this.#position - frames);
  }

  /** The pre-roll of a phrase that the next frame opens. */
  extendReach(frames: number): void {
    this.#longerPreRoll = Math.min(frames, Math.floor(this.#limit / 2));
  }

  push(probability: number): Boundary | undefined {
    if (!this.#open && probability >= VAD_RULES.start_probability) {
      this.#open = Array(this.#position - this.earliest).fill(0);
      this.#speechNeeded = framesIn(VAD_RULES.min_speech_ms);
      this.onset = { frame: this.#position, held: this.held };
    }
    this.#position++;
    this.#longerPreRoll = undefined;
    if (!this.#open) return undefined;
    this.#open.push(probability);
    if (isSpeech(probability)) this.#lastSpeech = this.#position;
    const silent = this.#position - this.#lastSpeech >= framesIn(VAD_RULES.silence_ms);
    const full = this.#open.length >= this.#limit;
    if (silent && (full || !this.held || !this.speaking)) return this.#close("pause");
    return full ? this.#cut(this.#open) : undefined;
  }

  /** The audio has stopped, or a spoken answer has cut into it. */
  finish(reason: "mute" | "answer" = "mute"): Boundary | undefined {
    this.#longerPreRoll = undefined;
    return this.#close(reason);
  }

  #close(reason: Boundary["reason"]): Boundary | undefined {
    const { earliest: start, speaking } = this;
    this.#open = undefined;
    if (!speaking) return undefined;
    this.#previousEnd = this.#position;
    return { start, end: this.#position, last_speech: this.#lastSpeech, reason };
  }

  /** Ends a phrase that reached the limit at the quietest frame of its last tenth. The rest stays open. */
  #cut(heard: number[]): Boundary {
    const start = this.earliest;
    const kept = heard.lastIndexOf(Math.min(...heard.slice(-Math.ceil(heard.length / 10)))) + 1;
    const spoken = heard.slice(0, kept).findLastIndex(isSpeech) + 1 || kept;
    this.#open = heard.slice(kept);
    this.#speechNeeded = 1;
    this.#previousEnd = start + kept;
    return { start, end: start + kept, last_speech: start + spoken, reason: "limit" };
  }
}
