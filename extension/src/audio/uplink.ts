import type { Chat, Whereabouts } from "../chat/chat";
import type { Commands } from "../protocol/commands";
import type { CaptureReport, MeterReport, PhraseEnd, PhraseSpan } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { Link } from "../protocol/link";
import { sleep } from "../protocol/waiting";
import type { Boundary } from "./phrases";
import { Recording } from "./recording";
import { Stream } from "./stream";
import { PACKET_SAMPLES, type Tape } from "./tape";

const RESTART_MS = 400;
/** Codes that say that the stream broke, not that the phrase is at fault. */
const BROKEN_STREAM = ["audio_gap", "audio_backlog", "audio_dropped", "stream_not_found"];

export interface OpenPhrase {
  id: string;
  start: number;
  vocabulary: string[];
  announce(): Promise<Whereabouts>;
}

export interface ClosedPhrase extends OpenPhrase, Boundary, Pick<PhraseEnd, "answers" | "vad" | "capture_timings"> {
  samples: Int16Array;
  endedAt: number;
}

export interface UplinkOwner {
  changed(): void;
  failed(failure: Failure): void;
  /** Shows a failure that leaves the microphone on. */
  warn(failure: Failure): void;
  /** Whether the user has full recording on. */
  records(): boolean;
}

/** Streams the tape to the server, and keeps each phrase until it is accepted, through any number of streams. */
export class Uplink {
  readonly unaccepted: ClosedPhrase[] = [];
  /** Settles once the stream has been ended, or refused with nothing left to send. */
  readonly done: Promise<void>;
  #open?: OpenPhrase;
  #paused?: Boundary;
  /** What this stream has been told of the open phrase. */
  #told?: { phrase: OpenPhrase; pausedAt?: number };
  /** Where the unaccepted phrases that this stream has carried lie in it. */
  #spans = new Map<ClosedPhrase, PhraseSpan>();
  #link: Link;
  #stream?: Stream;
  #reports: (CaptureReport | MeterReport)[] = [];
  #recording?: Recording;
  #recordingsFinished: Promise<unknown> = Promise.resolve();
  #ending = false;
  #wake = () => {};

  constructor(
    private readonly chat: Chat,
    private readonly tape: Tape,
    private readonly sampleRate: number,
    private readonly owner: UplinkOwner,
  ) {
    this.#link = new Link(
      chat.account,
      { session_id: chat.id, role: "audio" },
      {
        state: () => this.#dropStream(),
        event: ({ kind, data }) => {
          if (kind === "stopped" && data.stream_id === this.#stream?.id) this.#dropStream();
          if (kind === "recording_stopped") owner.warn(new Failure(data.error));
        },
      },
    );
    this.done = this.#run().finally(() => {
      this.#finishRecording();
      void this.#recordingsFinished.then(() => this.#link.close());
    });
  }

  get streaming(): boolean {
    return this.#stream !== undefined;
  }

  /** Sends what has been added to the tape. */
  sendNewAudio(): void {
    this.#pump();
  }

  openPhrase(phrase: OpenPhrase): void {
    this.#open = phrase;
    this.#pump();
  }

  /** The open phrase so far if the speaker has paused, and nothing if not. */
  pause(paused: Boundary | undefined): void {
    const changed = paused?.last_speech !== this.#paused?.last_speech;
    this.#paused = paused;
    if (changed) this.#pump();
  }

  closePhrase(phrase: ClosedPhrase): void {
    this.#open = this.#paused = this.#told = undefined;
    this.unaccepted.push(phrase);
    this.#pump();
    this.#wake();
  }

  report(report: CaptureReport | MeterReport): void {
    this.#reports.push(report);
    this.#pump();
  }

  /** Ends the stream once every phrase has been accepted. */
  end(): void {
    this.#ending = true;
    this.#wake();
  }

  get #finished(): boolean {
    return this.chat.closed.aborted || (this.#ending && this.unaccepted.length === 0);
  }

  async #run(): Promise<void> {
    await this.#link.tried;
    while (!this.#finished) {
      try {
        if (!this.#stream) await this.#start();
        await this.#deliverNext();
      } catch (error) {
        const failure = Failure.from(error);
        this.#dropStream();
        if (!failure.passing && !BROKEN_STREAM.includes(failure.info.code)) {
          this.owner.failed(failure);
          // Speech that was cut off by a dropped connection waits for a free slot.
          if (failure.info.code !== "server_busy") return;
        }
        await sleep(RESTART_MS);
      }
    }
    this.#pump();
    if (this.#stream) await this.#link.request("end", { last_seq: this.#stream.lastSeq }).catch(() => {});
  }

  async #start(): Promise<void> {
    const ui_capability = this.chat.link.grant?.capability;
    if (!ui_capability) throw Failure.local("offline");
    const record = this.owner.records();
    const ready = await this.#link.request("start", {
      audio_protocol: 3,
      segmentation: "browser_vad",
      sample_rate: this.sampleRate,
      channels: 1,
      format: "pcm16le",
      ui_capability,
      record,
    });
    this.#recording = record ? new Recording(ready.stream_id, this.#link) : undefined;
    this.#stream = new Stream(ready.stream_id, {
      publishAudio: (packet) => {
        this.#recording?.add(packet);
        this.#link.publishAudio(packet);
      },
    });
    this.owner.changed();
  }

  /** Sends all that is due. It waits for no reply, so that a slow one holds up neither audio nor hints. */
  #pump(): void {
    const stream = this.#stream;
    if (!stream) return;
    try {
      for (const phrase of this.unaccepted) {
        if (this.#spans.has(phrase)) continue;
        // The server holds only a stream's last minute, so a backlog goes one phrase at a time.
        if (phrase !== this.unaccepted[0] && stream.cursor + PACKET_SAMPLES < phrase.end) return;
        stream.send(phrase.start, phrase.samples);
        this.#spans.set(phrase, spanOf(stream, phrase, phrase));
      }
      const from = Math.max(stream.cursor, this.tape.start);
      const waiting = this.tape.end - from;
      // A boundary must not wait for its last packet to fill.
      const atBoundary = this.#ending || this.#paused?.last_speech !== this.#told?.pausedAt;
      const due = atBoundary ? waiting : waiting - (waiting % PACKET_SAMPLES);
      stream.send(from, this.tape.read(from, from + due));
    } catch {
      this.#dropStream();
      return;
    }
    for (const report of this.#reports.splice(0)) this.#link.request("audio_archive", report).catch(() => {});
    if (this.#open) this.#hint(stream, this.#open);
  }

  /** Hints let the server decode early and join an unfinished sentence. `phrase_end` is enough without them. */
  #hint(stream: Stream, phrase: OpenPhrase): void {
    const send = (hint: Commands["phrase"][0]) => this.#link.request("phrase", hint).catch(() => {});
    const [told, paused, phrase_id] = [this.#told, this.#paused, phrase.id];
    if (told?.phrase !== phrase) send({ type: "phrase_start", phrase_id, start_sample: stream.sampleAt(phrase.start) });
    const toldPause = told?.phrase === phrase ? told.pausedAt : undefined;
    this.#told = { phrase, pausedAt: paused?.last_speech };
    if (toldPause === paused?.last_speech) return;
    if (toldPause !== undefined) send({ type: "phrase_resume", phrase_id });
    if (paused) send({ type: "phrase_pause", ...spanOf(stream, phrase, paused) });
  }

  async #deliverNext(): Promise<void> {
    this.#pump();
    const [phrase] = this.unaccepted;
    if (!this.#stream || this.#finished) return;
    if (!phrase) return this.#woken();
    const { context_id } = await phrase.announce();
    const span = this.#spans.get(phrase);
    if (!span) return;
    try {
      const { request_id } = await this.#link.request("phrase", {
        type: "phrase_end",
        ...span,
        reason: phrase.reason,
        context_id,
        answers: phrase.answers,
        age_ms: Math.max(Date.now() - phrase.endedAt, 0),
        vad: phrase.vad,
        capture_timings: phrase.capture_timings,
      });
      this.chat.transcript.accepted(request_id, phrase.id);
    } catch (error) {
      const failure = Failure.from(error);
      if (failure.passing || BROKEN_STREAM.includes(failure.info.code)) throw failure;
      this.owner.failed(failure);
    }
    this.#spans.delete(phrase);
    this.unaccepted.shift();
    this.owner.changed();
  }

  #woken(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #finishRecording(): void {
    this.#recordingsFinished = Promise.all([this.#recordingsFinished, this.#recording?.finish()]);
    this.#recording = undefined;
  }

  #dropStream(): void {
    this.#finishRecording();
    this.#stream = this.#told = undefined;
    this.#spans.clear();
    this.owner.changed();
    this.#wake();
  }
}

function spanOf(stream: Stream, { id, vocabulary }: OpenPhrase, { start, end, last_speech }: Boundary): PhraseSpan {
  return {
    phrase_id: id,
    start_sample: stream.sampleAt(start),
    end_sample: stream.sampleAt(end),
    last_speech_sample: stream.sampleAt(last_speech),
    last_seq: stream.lastSeq,
    vocabulary,
  };
}
