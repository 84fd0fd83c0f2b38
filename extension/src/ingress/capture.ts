import type { AnyCapture, CaptureOwner } from "../audio/capture";
import type { Chat } from "../chat/chat";
import { Run, type Transport } from "./run";

/** A capture whose phrases the server finds. Each unmute is a stream of its own. */
export class RemoteCapture implements AnyCapture {
  readonly uplink: AnyCapture["uplink"];
  #run?: Run;
  #runs: Promise<void>[] = [];
  #held = false;
  #ended = Promise.withResolvers<void>();

  constructor(
    private readonly chat: Chat,
    private readonly transport: Transport,
    private readonly owner: CaptureOwner,
  ) {
    const isStreaming = () => this.#run?.streaming ?? false;
    this.uplink = {
      unaccepted: [],
      done: this.#ended.promise.then(async () => void (await Promise.all(this.#runs))),
      get streaming() {
        return isStreaming();
      },
    };
  }

  get speaking(): boolean {
    return this.#run?.speaking ?? false;
  }

  async start(stream: MediaStream): Promise<void> {
    this.#run = new Run(this.chat, this.transport, this.owner);
    this.#run.hold(this.#held);
    this.#runs.push(this.#run.done);
    await this.#run.start(stream);
  }

  mute(): void {
    this.#run?.end();
    this.#run = undefined;
  }

  /** With the microphone still on, the silence that follows closes the phrase. */
  finishPhrase(): void {}

  hold(held: boolean): void {
    this.#held = held;
    this.#run?.hold(held);
  }

  answering(sounding: boolean): void {
    this.#run?.answering(sounding);
  }

  end(): void {
    this.mute();
    this.#ended.resolve();
  }
}
