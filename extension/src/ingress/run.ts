import type { CaptureOwner } from "../audio/capture";
import { Microphone } from "../audio/microphone";
import { showsAs } from "../audio/readings";
import { Stream } from "../audio/stream";
import { PACKET_SAMPLES, Tape } from "../audio/tape";
import type { Chat } from "../chat/chat";
import { type IceServer, type IngressReady, type IngressStart, WEBRTC_RATE } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { Link } from "../protocol/link";
import { Peer } from "./peer";
import { IngressSocket, type News } from "./socket";

export type Transport = IngressStart["transport"];

/** While WebRTC carries the audio, the tape keeps this much more than the longest drop. */
const SPARE_SECONDS = 4;
/** The change to WebRTC may clip a few milliseconds, so it waits for this long under the level of speech. */
const QUIET = { level: 0.01, seconds: 0.3 };

/**
 * The microphone from on to off, with the server finding the phrases.
 *
 * Audio goes as packets until WebRTC is connected, and again from where WebRTC broke off, so none is lost either way.
 */
export class Run {
  readonly done: Promise<void>;
  speaking = false;
  #byHand = false;
  #socket = new IngressSocket();
  #stream = new Stream("", this.#socket);
  #tape = new Tape();
  #link: Link;
  #microphone: Microphone;
  #track?: MediaStreamTrack;
  #peer?: Peer;
  /** Where on the tape WebRTC took over, for as long as it carries the audio. */
  #peerSince?: number;
  #admitted = false;
  #ending = false;
  #loudUntil = 0;
  #beganAt = Date.now();
  #keptSamples = Number.POSITIVE_INFINITY;
  #capability?: string;

  constructor(
    private readonly chat: Chat,
    private readonly transport: Transport,
    private readonly owner: CaptureOwner,
  ) {
    this.#link = new Link(
      chat.account,
      { session_id: chat.id, role: "audio" },
      { state() {}, event: ({ kind, data }) => kind === "recording_stopped" && owner.warn(new Failure(data.error)) },
    );
    this.#microphone = new Microphone(
      (samples) => this.#hear(samples),
      () => owner.failed(Failure.local("microphone_unavailable")),
      transport === "webrtc" ? WEBRTC_RATE : undefined,
    );
    this.done = this.#run()
      .catch((error) => owner.failed(Failure.from(error)))
      .finally(() => {
        for (const part of [this.#microphone, this.#peer, this.#link]) part?.close();
        this.speaking = false;
      });
  }

  get streaming(): boolean {
    return this.#socket.connected;
  }

  async start(stream: MediaStream): Promise<void> {
    this.#track = stream.getAudioTracks()[0];
    await this.#microphone.start(stream);
  }

  hold(held: boolean): void {
    this.#byHand = held;
    this.#socket.hold(held);
  }

  answering(sounding: boolean): void {
    this.#socket.answering(sounding);
  }

  end(): void {
    this.#microphone.stop();
    this.#ending = true;
    this.#pump();
  }

  async #run(): Promise<void> {
    await this.#link.tried;
    const [grant, ui] = [this.#link.grant, this.chat.link.grant];
    if (!grant || !ui) throw this.#link.refusal ?? Failure.local("offline");
    const { client_id, capability, limits } = grant;
    const sample_rate = this.#microphone.sampleRate;
    this.#keptSamples = (limits.audio_drop_seconds + SPARE_SECONDS) * sample_rate;
    const access = { client_id, capability, ui_capability: ui.capability };
    await this.#socket.run(
      new URL(grant.ingress_url, this.chat.account.server).href.replace(/^http/, "ws"),
      { type: "start", transport: this.transport, sample_rate, record: this.owner.records(), ...access },
      limits.audio_drop_seconds * 1000,
      (news) => this.#receive(news),
    );
  }

  #hear(samples: Int16Array): void {
    if (this.#tape.end === 0) this.#beganAt = Date.now();
    this.#tape.append(samples);
    const level = Math.hypot(...samples) / Math.sqrt(samples.length) / 32768;
    if (this.#tape.end % (3 * PACKET_SAMPLES) === 0) this.owner.level(showsAs(level));
    if (level > QUIET.level) this.#loudUntil = this.#tape.end;
    this.#pump();
  }

  #pump(): void {
    const [tape, stream] = [this.#tape, this.#stream];
    if (this.#peerSince !== undefined) {
      tape.dropBefore(tape.end - this.#keptSamples);
      if (this.#ending) this.#socket.tell({ type: "use", transport: "websocket" });
      return;
    }
    const from = Math.min(Math.max(stream.cursor, tape.start), tape.end);
    const switching = this.#canSwitch();
    if (this.#ending || switching || tape.end - from >= PACKET_SAMPLES) stream.send(from, tape.read(from, tape.end));
    tape.dropBefore(stream.cursor);
    if (this.#ending) this.#socket.tell({ type: "end" });
    if (switching && this.#track) {
      this.#peerSince = tape.end;
      this.#socket.tell({ type: "use", transport: "webrtc" });
      void this.#peer?.send(this.#track).catch(console.error);
    }
  }

  #canSwitch(): boolean {
    const quiet = this.#tape.end - this.#loudUntil >= QUIET.seconds * WEBRTC_RATE;
    return Boolean(this.#peer?.connected) && this.streaming && quiet && !this.speaking && !this.#ending;
  }

  #receive(news: News): void {
    switch (news.type) {
      case "ready":
        this.#greet(news);
        break;
      case "answer":
        void this.#peer?.accept(news.sdp).catch(console.error);
        break;
      case "ack":
        this.#renew();
        if (news.webrtc_ended_after !== null) this.#leavePeer(news.webrtc_ended_after);
        return;
      case "interrupted":
        this.owner.userSpoke();
        break;
      case "phrase_start":
        void this.#describe(news.phrase_id, news.start_sample).catch(console.error);
        break;
      case "phrase_accepted":
        this.speaking = false;
        this.chat.transcript.accepted(news.request_id, news.phrase_id);
    }
    this.owner.changed();
  }

  #greet({ ice_servers }: IngressReady): void {
    this.#capability = undefined;
    this.speaking = false;
    // What WebRTC delivered during the drop is unknown, and giving it up makes the server say.
    if (this.#peerSince !== undefined) this.#socket.tell({ type: "use", transport: "websocket" });
    this.#pump();
    if (this.#admitted) return;
    this.#admitted = true;
    const report = { action: "settings", success: true, ...this.#microphone.settings } as const;
    this.#link.request("audio_archive", report).catch(() => {});
    if (this.transport === "webrtc" && !this.#ending) void this.#offer(ice_servers).catch(console.error);
  }

  async #offer(servers: IceServer[]): Promise<void> {
    this.#peer = new Peer(servers);
    this.#socket.tell({ type: "offer", sdp: await this.#peer.offer() });
  }

  #renew(): void {
    const capability = this.#link.grant?.capability;
    if (capability && capability !== this.#capability) this.#socket.tell({ type: "renew", capability });
    this.#capability = capability;
  }

  #leavePeer(delivered: number): void {
    this.#peer?.close();
    if (this.#peerSince === undefined) return;
    this.#stream.cursor = this.#peerSince + delivered;
    this.#peerSince = undefined;
    this.#pump();
  }

  async #describe(phrase_id: string, startSample: number): Promise<void> {
    this.speaking = true;
    this.owner.userSpoke();
    const opening = { at: this.#beganAt + (startSample * 1000) / this.#microphone.sampleRate, byHand: this.#byHand };
    const [vocabulary, answers] = [this.owner.vocabulary(), this.chat.answeredBy(opening)];
    const { context_id } = await this.chat.surroundings.begin(phrase_id)();
    this.#socket.tell({ type: "details", phrase_id, context_id, vocabulary, answers });
  }
}
