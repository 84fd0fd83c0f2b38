import type { Opening } from "../chat/cards";
import type { Chat } from "../chat/chat";
import { Failure } from "../protocol/failure";
import type { FromDetector, Onset, ToDetector } from "./detector";
import { Microphone } from "./microphone";
import { Readings, showsAs } from "./readings";
import { Tape } from "./tape";
import { type OpenPhrase, Uplink, type UplinkOwner } from "./uplink";

/** More speech than this is not kept for a server that takes none of it. */
const MOST_UNACCEPTED = 8;
/** The meter is told of every second frame. */
const METER_FRAMES = 2;

export interface CaptureOwner extends UplinkOwner {
  vocabulary(): string[];
  /** From 0 to 1. */
  level(level: number): void;
  userSpoke(): void;
}

/** What the microphone button needs, whether the browser or the server finds the phrases. */
export interface AnyCapture
  extends Pick<Capture, "speaking" | "start" | "mute" | "finishPhrase" | "hold" | "answering" | "end"> {
  uplink: Pick<Uplink, "unaccepted" | "streaming" | "done">;
}

/** One run of the microphone, short mutes included: its audio goes to the tape, the detector and the server. */
export class Capture {
  readonly uplink: Uplink;
  #tape = new Tape();
  #detector = new Worker("detector.js");
  #microphone: Microphone;
  #phrase?: OpenPhrase & { opening: Opening };
  #frames = 0;
  #readings = new Readings();
  /** How many mutes and key releases the detector has yet to reach. Each may close a phrase. */
  #mutesAhead = 0;
  #detectorFailed = false;
  #ending = false;

  constructor(
    private readonly chat: Chat,
    phraseSeconds: number,
    private readonly owner: CaptureOwner,
  ) {
    this.#microphone = new Microphone(
      (samples) => this.#hear(samples),
      () => owner.failed(Failure.local("microphone_unavailable")),
    );
    const { sampleRate } = this.#microphone;
    this.uplink = new Uplink(chat, this.#tape, sampleRate, owner);
    this.#detector.onmessage = ({ data }) => this.#detected(data);
    this.#detector.onerror = () => this.#detected({ type: "failed" });
    this.#tell({ type: "start", sampleRate, phraseSeconds });
    void this.uplink.done.then(() => {
      this.#detector.terminate();
      this.#microphone.close();
    });
  }

  get speaking(): boolean {
    return this.#phrase !== undefined;
  }

  async start(stream: MediaStream): Promise<void> {
    await this.#microphone.start(stream);
    this.uplink.report({ action: "settings", success: true, ...this.#microphone.settings });
  }

  mute(): void {
    this.#microphone.stop();
    this.finishPhrase();
  }

  finishPhrase(): void {
    this.#mutesAhead++;
    this.#tell({ type: "finish" });
  }

  /** Whether the push-to-talk key is held. */
  hold(held: boolean): void {
    this.#tell({ type: "hold", held });
  }

  /** Whether an answer is being read aloud. */
  answering(sounding: boolean): void {
    this.#tell({ type: "answer", sounding });
  }

  /** After a mute: ends the stream once all that was said has been accepted. */
  end(): void {
    this.#ending = true;
    if (this.#mutesAhead === 0 || this.#detectorFailed || this.chat.closed.aborted) this.uplink.end();
  }

  #tell(message: ToDetector): void {
    this.#detector.postMessage(message);
  }

  #hear(samples: Int16Array): void {
    this.#tape.append(samples);
    this.#tell({ type: "audio", samples });
    this.uplink.sendNewAudio();
  }

  #detected(message: FromDetector): void {
    switch (message.type) {
      case "progress":
        if (message.speaking && !this.#phrase) this.#beginPhrase(message.earliest, message.onset);
        this.uplink.pause(message.paused);
        this.#tape.dropBefore(message.earliest);
        this.#measure(message);
        break;
      case "interrupted":
        this.owner.userSpoke();
        break;
      case "phrase":
        this.#endPhrase(message);
        break;
      case "finished":
        this.#mutesAhead--;
        break;
      case "failed":
        this.#detector.terminate();
        this.#detectorFailed = true;
        this.owner.failed(Failure.local("detector_failed"));
    }
    if (this.#ending) this.end();
  }

  #measure({ level, probability, speaking }: FromDetector & { type: "progress" }): void {
    if (++this.#frames % METER_FRAMES === 0) this.owner.level(showsAs(level));
    const report = this.#readings.add(level, probability, speaking);
    if (report && this.uplink.streaming) this.uplink.report(report);
  }

  #beginPhrase(start: number, onset: Onset) {
    const id = crypto.randomUUID();
    // The detector runs behind the microphone, by seconds while it loads.
    const at = Date.now() - ((this.#tape.end - onset.sample) * 1000) / this.#microphone.sampleRate;
    const announce = this.chat.surroundings.begin(id);
    this.#phrase = { id, start, announce, vocabulary: this.owner.vocabulary(), opening: { at, byHand: onset.held } };
    this.uplink.openPhrase(this.#phrase);
    // The snapshot is taken while the user speaks. If that fails, it is tried again at the phrase's end.
    announce().catch(() => {});
    this.owner.userSpoke();
    this.owner.changed();
    return this.#phrase;
  }

  #endPhrase({ boundary, onset, computeMs, vad }: FromDetector & { type: "phrase" }): void {
    const phrase = this.#phrase ?? this.#beginPhrase(boundary.start, onset);
    this.uplink.closePhrase({
      ...phrase,
      ...boundary,
      answers: this.chat.answeredBy(phrase.opening),
      samples: this.#tape.read(boundary.start, boundary.end),
      endedAt: Date.now(),
      vad,
      capture_timings: { vad_ms: computeMs },
    });
    this.#phrase = undefined;
    if (this.uplink.unaccepted.length >= MOST_UNACCEPTED) this.owner.failed(Failure.local("speech_piled_up"));
    this.owner.changed();
  }
}
