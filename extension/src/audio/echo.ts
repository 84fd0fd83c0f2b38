import { VAD_RULES } from "../protocol/contracts";
import { type Boundary, framesIn, isSpeech, type PhraseFinder } from "./phrases";

/** Speech heard this soon after an answer begins is taken for the answer itself, coming from loudspeakers. */
const LEARNING_FRAMES = framesIn(1500);
/** The sound goes on after the browser has stopped it: in buffers, over Bluetooth and in the room. */
export const FADING_MS = 400;
const FADING_FRAMES = framesIn(FADING_MS);
/** Silero notices speech this much after its first sound. */
const LEAD_FRAMES = framesIn(200);
const LOUDER_THAN_ECHO = 2;
/** An answer is stopped late if the detector lags, so unbroken speech reaches back past the pre-roll. */
const REACH_FRAMES = framesIn(3000);
/** After this much quiet, what came before may have been the answer, and what follows the user. */
const BREAK_FRAMES = framesIn(200);

/**
 * Keeps one spoken answer from being taken for the user. The browser's echo cancellation does not hear system voices.
 *
 * No phrase starts until the answer has faded. If the microphone did not hear the answer, that phrase reaches back to
 * where the user broke in. If it did, or if that is too far back, all is ignored until the next silence. A phrase that
 * the answer cuts into closes as `answer`.
 */
export class EchoGuard {
  #age = 0;
  #stoppedAt = Number.POSITIVE_INFINITY;
  #echoLevel = 0;
  #quiet = 0;
  #userFrames = 0;
  #brokeOff = false;
  #over = false;

  answerStopped(): void {
    this.#stoppedAt = this.#age;
  }

  /** Gives the finder a frame, as silence if it may be the answer's. `interrupts`: the user talks over the answer. */
  push(finder: PhraseFinder, probability: number, level: number): { phrase?: Boundary; interrupts?: boolean } {
    if (this.#age - this.#stoppedAt >= FADING_FRAMES) {
      const opensWhole = finder.reachesAll && probability >= VAD_RULES.start_probability;
      this.#over ||= this.#silent || (this.#echoLevel === 0 && (this.#userFrames === 0 || opensWhole));
    }
    if (this.#over) return { phrase: finder.push(probability) };
    const speech = isSpeech(probability);
    const learning = ++this.#age <= LEARNING_FRAMES;
    this.#quiet = speech ? 0 : this.#quiet + 1;
    if (speech && learning) this.#echoLevel = Math.max(this.#echoLevel, level);
    if (speech && !learning && level > this.#echoLevel * LOUDER_THAN_ECHO) this.#userFrames++;
    if (this.#silent) this.#userFrames = 0;
    this.#brokeOff ||= this.#age > this.#stoppedAt && this.#quiet >= BREAK_FRAMES;
    const cutInto = speech ? finder.finish("answer") : undefined;
    const phrase = finder.push(0) ?? cutInto;
    if (!this.#brokeOff) finder.extendReach(REACH_FRAMES);
    if (this.#echoLevel > 0) finder.limitReach(0);
    else if (this.#userFrames === 0) finder.limitReach(LEAD_FRAMES);
    return { phrase, interrupts: this.#userFrames >= framesIn(VAD_RULES.min_speech_ms) };
  }

  get #silent(): boolean {
    return this.#quiet >= framesIn(VAD_RULES.silence_ms);
  }
}
