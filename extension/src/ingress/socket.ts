import { encodeJson } from "../protocol/commands";
import type * as wire from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { sleep } from "../protocol/waiting";

const RECONNECT_MS = 300;
/** The server acknowledges twice a second, so a socket that is silent for this long is dead. */
const SILENT_MS = 2000;
/** Unlike 1000, this does not tell the server that the client has left. */
const RECONNECTING = 4000;

type Typed<Message extends { type?: string }> = Message & Required<Pick<Message, "type">>;
export type News =
  | Typed<wire.IngressReady>
  | Typed<wire.IngressAck>
  | Typed<wire.IngressAnswer>
  | Typed<wire.IngressInterrupted>
  | Typed<wire.PhraseStart>
  | Typed<wire.PhraseAccepted>;
type Control =
  | wire.IngressOffer
  | wire.IngressSwitch
  | wire.IngressRenewal
  | wire.IngressHold
  | wire.IngressSpeaker
  | wire.PhraseDetails
  | wire.IngressEnd;
type Piece = { packet: Uint8Array; held: boolean; sounding?: boolean };

/** One stream on `/audio/ws`, through any number of connections. Packets are kept until they are acknowledged. */
export class IngressSocket {
  #live?: WebSocket;
  #ticket?: string;
  #acknowledged = 0;
  #kept: Piece[] = [];
  #held = false;
  /** What this connection was last told of the key and the speaker. */
  #told: Partial<Omit<Piece, "packet">> = {};
  /** Whether an answer is being read aloud. It is unset until the first, since a WebRTC stream refuses the word. */
  #sounding?: boolean;

  get connected(): boolean {
    return this.#live !== undefined;
  }

  publishAudio(packet: Uint8Array): void {
    const piece = { packet, held: this.#held, sounding: this.#sounding };
    this.#kept.push(piece);
    this.#send(piece);
  }

  /** Whether the push-to-talk key is held. Audio that is sent again keeps the position that the key had then. */
  hold(held: boolean): void {
    this.#held = held;
    this.#tellHeld(held);
  }

  /** Each packet goes behind word of this, so no delay can let an answer be heard unmarked. */
  answering(sounding: boolean): void {
    this.#sounding = sounding;
  }

  /** It is lost if there is no connection: `ready` is the time to say it again. */
  tell(message: Control): void {
    this.#live?.send(encodeJson(message));
  }

  /** Resolves when the stream has ended as asked, and rejects with the reason for any other end. */
  async run(url: string, start: wire.IngressStart, dropMs: number, hear: (news: News) => void): Promise<void> {
    let heardAt = Date.now();
    for (let left = dropMs; left > 0; left = heardAt + dropMs - Date.now()) {
      const stopped = await this.#converse(url, start, left, (news) => {
        heardAt = Date.now();
        hear(news);
      });
      if (stopped?.error?.code === "audio_dropped") break;
      if (stopped?.error) throw new Failure(stopped.error);
      if (stopped) return;
      await sleep(Math.min(RECONNECT_MS, heardAt + dropMs - Date.now()));
    }
    throw Failure.local("ingress_dropped");
  }

  #send({ packet, held, sounding }: Piece): void {
    this.#tellHeld(held);
    if (sounding !== undefined && sounding !== this.#told.sounding) this.tell({ type: "speaker", sounding });
    this.#told.sounding = sounding;
    this.#live?.send(packet as Uint8Array<ArrayBuffer>);
  }

  #tellHeld(held: boolean): void {
    if (held !== this.#told.held) this.tell({ type: "hold", held });
    this.#told.held = held;
  }

  #converse(url: string, start: wire.IngressStart, patienceMs: number, hear: (news: News) => void) {
    const { promise, resolve } = Promise.withResolvers<wire.IngressStopped | undefined>();
    const socket = new WebSocket(url);
    const ticket = this.#ticket;
    const leave = (stopped?: wire.IngressStopped) => {
      clearTimeout(watchdog);
      socket.onmessage = socket.onclose = null;
      socket.close(RECONNECTING);
      this.#live = undefined;
      resolve(stopped);
    };
    // The first stream waits while the server loads its detector.
    let watchdog = setTimeout(leave, ticket ? Math.min(patienceMs, SILENT_MS) : patienceMs);
    socket.onopen = () => socket.send(encodeJson(ticket ? { type: "resume", ticket } : start));
    socket.onclose = () => leave();
    socket.onmessage = ({ data }) => {
      const message: News | Typed<wire.IngressStopped> = JSON.parse(data);
      if (message.type === "stopped") return leave(message);
      clearTimeout(watchdog);
      watchdog = setTimeout(leave, SILENT_MS);
      if (message.type === "ready" || message.type === "ack") {
        this.#kept.splice(0, message.last_seq - this.#acknowledged);
        this.#acknowledged = message.last_seq;
      }
      if (message.type === "ready") {
        [this.#live, this.#ticket, this.#told] = [socket, message.ticket, {}];
        for (const piece of this.#kept) this.#send(piece);
        this.#tellHeld(this.#held);
      }
      hear(message);
    };
    return promise;
  }
}
