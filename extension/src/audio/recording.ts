import type { Commands } from "../protocol/commands";
import { MAX_CHUNK_BYTES, SEQUENCE_BYTES, type SentPacket } from "../protocol/contracts";
import { sha256Hex } from "../protocol/digest";
import type { Link } from "../protocol/link";
import { untilAnswered } from "../protocol/waiting";

const PATIENCE_MS = 30_000;

/** Tells the server what a recorded stream was sent, so that it can check its copy. No audio is sent twice. */
export class Recording {
  #chunk = new Uint8Array(MAX_CHUNK_BYTES);
  #filled = 0;
  #packets: SentPacket[] = [];
  #totals = { chunks: 0, packets: 0, bytes: 0 };
  #told: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly stream_id: string,
    private readonly link: Pick<Link, "request">,
  ) {}

  add(packet: Uint8Array): void {
    const pcm = packet.subarray(SEQUENCE_BYTES);
    if (this.#filled + pcm.length > MAX_CHUNK_BYTES) this.#closeChunk();
    this.#chunk.set(pcm, this.#filled);
    this.#filled += pcm.length;
    this.#totals.bytes += pcm.length;
    this.#packets.push({ seq: ++this.#totals.packets, bytes: pcm.length, sent_mono_ms: performance.now() });
  }

  /** For a stream that has ended or broken. The server's verdict is shown in the archive. */
  async finish(): Promise<void> {
    this.#closeChunk();
    const { packets, bytes } = this.#totals;
    await this.#tell(async () => ({ action: "finish", stream_id: this.stream_id, packets, bytes }));
  }

  #closeChunk(): void {
    const [pcm, packets, last_seq] = [this.#chunk.slice(0, this.#filled), this.#packets, this.#totals.packets];
    if (packets.length === 0) return;
    const place = { chunk_index: this.#totals.chunks++, first_seq: last_seq - packets.length + 1, last_seq };
    [this.#filled, this.#packets] = [0, []];
    void this.#tell(async () => {
      const sha256 = await sha256Hex(pcm);
      return { action: "manifest", stream_id: this.stream_id, ...place, bytes: pcm.length, sha256, packets };
    });
  }

  /** In order. One that does not get through leaves its chunk unverified. */
  #tell(make: () => Promise<Commands["audio_archive"][0]>): Promise<unknown> {
    const giveUp = AbortSignal.timeout(PATIENCE_MS);
    this.#told = this.#told
      .then(make)
      .then((report) => untilAnswered(() => this.link.request("audio_archive", report), giveUp))
      .catch(() => {});
    return this.#told;
  }
}
