import type { Chat } from "../chat/chat";
import { RemoteCapture } from "../ingress/capture";
import { MUTED_SECONDS } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { sleep } from "../protocol/waiting";
import { type AnyCapture, Capture, type CaptureOwner } from "./capture";
import { FADING_MS } from "./echo";
import { openMicrophone, releaseMicrophone } from "./microphone";
import { DEFAULT_PREFERENCES, ingressFor, PROCESSING, type Preferences } from "./preferences";
import { localVoices, Speaker } from "./speaker";
import type { UplinkOwner } from "./uplink";

const CONNECTION_CHECK_MS = 250;
/** People let go of the key on their last syllable, which is then still on its way from the microphone. */
const AFTER_RELEASE_MS = 150;
/** A key's release can go unseen. */
const LONGEST_HOLD_MS = 120_000;

export interface VoiceOwner extends Pick<UplinkOwner, "changed" | "failed"> {
  level(level: number): void;
}

export interface VoiceView {
  /** `buffering`: the microphone is on, and speech is kept until there is a stream. */
  state: "off" | "starting" | "buffering" | "listening" | "hearing";
  /** Phrases that the server has not accepted yet. */
  unaccepted: number;
  /** The push-to-talk key is held. */
  held: boolean;
  /** An answer is being read aloud. */
  answering: boolean;
}

/** One chat's speech: the microphone button, the push-to-talk key and spoken answers. */
export class Voice {
  #switch: "off" | "starting" | "on" = "off";
  #presses = 0;
  #capture?: AnyCapture;
  /** The current capture, and ended ones that still have speech to deliver. */
  #captures = new Set<AnyCapture>();
  #mutedTimer?: ReturnType<typeof setTimeout>;
  #connectionCheck?: ReturnType<typeof setInterval>;
  #hold?: { handsFree: boolean; timer: ReturnType<typeof setTimeout> };
  #preferences = DEFAULT_PREFERENCES;
  /** When the last answer will have faded. */
  #faded?: Promise<unknown>;
  #speaker = new Speaker((sounding) => {
    if (!sounding) this.#faded = sleep(FADING_MS);
    if (this.#switch !== "off") this.#capture?.answering(sounding);
    this.owner.changed();
  });

  constructor(
    private readonly chat: Chat,
    private readonly owner: VoiceOwner,
  ) {}

  get view(): VoiceView {
    const unaccepted = [...this.#captures].reduce((sum, { uplink }) => sum + uplink.unaccepted.length, 0);
    return { state: this.#state, unaccepted, held: this.#hold !== undefined, answering: this.#speaker.sounding };
  }

  get #state(): VoiceView["state"] {
    if (this.#switch !== "on") return this.#switch;
    if (this.#capture?.speaking) return "hearing";
    return this.#capture?.uplink.streaming && this.chat.connection === "online" ? "listening" : "buffering";
  }

  get busy(): boolean {
    return this.#captures.size > 0;
  }

  /** A microphone that is on is opened again if the change concerns it. */
  async prefer(preferences: Preferences): Promise<void> {
    const differs = (name: keyof Preferences) => preferences[name] !== this.#preferences[name];
    const newStream = differs("record") || ingressFor(preferences) !== ingressFor(this.#preferences);
    const reopen = this.#switch !== "off" && (newStream || differs("deviceId") || PROCESSING.some(differs));
    this.#preferences = preferences;
    // The browser loads its voices only after it has been asked for them once.
    if (preferences.speakAnswers) localVoices();
    else this.hush();
    if (newStream) this.close();
    if (!reopen) return;
    this.mute();
    await this.listen();
  }

  /** Reads an answer aloud, if the user wants that and is not talking. */
  answer(text: string): void {
    const talking = this.#hold || this.#switch === "starting" || this.#capture?.speaking;
    // A phrase with no outcome yet may be half a sentence, and its rest would be taken for the answer's echo.
    const pausing = this.view.unaccepted > 0 || this.chat.transcript.turns.some(({ state }) => state === "recognising");
    if (this.#preferences.speakAnswers && !talking && !pausing) this.#speaker.say(text);
  }

  hush(): void {
    this.#speaker.hush();
  }

  /** Push-to-talk: all that is said until the key is let go is one phrase. */
  async talk(held: boolean): Promise<void> {
    if (!held && !this.#hold) return;
    clearTimeout(this.#hold?.timer);
    const timer = setTimeout(() => this.#letGo(), held ? LONGEST_HOLD_MS : AFTER_RELEASE_MS);
    this.#hold = { handsFree: this.#hold?.handsFree ?? this.#switch !== "off", timer };
    if (!held) return;
    this.hush();
    this.#capture?.hold(true);
    this.owner.changed();
    await this.listen();
  }

  async listen(): Promise<void> {
    if (this.#switch !== "off") return;
    const press = ++this.#presses;
    clearTimeout(this.#mutedTimer);
    this.hush();
    this.#turn("starting");
    try {
      const { link } = this.chat;
      // A microphone that opens now knows of no answer, and would take its last sounds for the user.
      await Promise.all([link.tried, this.#hold ? undefined : this.#faded]);
      if (link.refusal || !link.grant) throw link.refusal ?? Failure.local("offline");
      const stream = await openMicrophone(this.#preferences);
      if (press !== this.#presses) return releaseMicrophone(stream);
      this.#capture ??= this.#newCapture(link.grant.limits.phrase_seconds);
      this.#capture.hold(this.#hold !== undefined);
      await this.#capture.start(stream);
      if (press !== this.#presses) return;
      this.#watchConnection(link.grant.limits.audio_drop_seconds);
      this.#turn("on");
    } catch (error) {
      this.mute();
      throw error;
    }
  }

  mute(): void {
    if (this.#switch === "off") return;
    this.#presses++;
    clearTimeout(this.#hold?.timer);
    this.#hold = undefined;
    clearInterval(this.#connectionCheck);
    this.#capture?.mute();
    this.#mutedTimer = setTimeout(() => this.close(), MUTED_SECONDS * 1000);
    this.#turn("off");
  }

  /** Mutes, and frees the server's slot as soon as it can. */
  close(): void {
    this.mute();
    clearTimeout(this.#mutedTimer);
    this.#capture?.end();
    this.#capture = undefined;
  }

  #letGo(): void {
    if (!this.#hold?.handsFree) {
      this.mute();
      return;
    }
    this.#hold = undefined;
    this.#capture?.finishPhrase();
    this.#capture?.hold(false);
    this.owner.changed();
  }

  /** Nobody should go on talking to a server that is not there. What was said is kept, and sent when it is back. */
  #watchConnection(dropSeconds: number): void {
    const began = Date.now();
    let streamedAt = began;
    this.#connectionCheck = setInterval(() => {
      const streaming = this.#capture?.uplink.streaming;
      if (streaming) streamedAt = Date.now();
      if (streaming && this.chat.connection === "online") return;
      const connectedAt = Math.min(streamedAt, Math.max(this.chat.answeredAt, began));
      if (Date.now() - connectedAt < dropSeconds * 1000) return;
      this.close();
      this.owner.failed(Failure.local("audio_dropped"));
    }, CONNECTION_CHECK_MS);
  }

  #newCapture(phraseSeconds: number): AnyCapture {
    const owner: CaptureOwner = {
      changed: this.owner.changed,
      level: (level) => this.owner.level(level),
      vocabulary: () => this.#preferences.vocabulary,
      records: () => this.#preferences.record,
      userSpoke: () => this.hush(),
      warn: this.owner.failed,
      failed: (failure) => {
        if (capture === this.#capture) this.close();
        this.owner.failed(failure);
      },
    };
    const ingress = ingressFor(this.#preferences);
    const capture: AnyCapture =
      ingress === "browser"
        ? new Capture(this.chat, phraseSeconds, owner)
        : new RemoteCapture(this.chat, ingress, owner);
    this.#captures.add(capture);
    void capture.uplink.done.then(() => {
      this.#captures.delete(capture);
      this.owner.changed();
    });
    return capture;
  }

  #turn(position: "off" | "starting" | "on"): void {
    this.#switch = position;
    this.chat.listening = position !== "off";
    this.owner.changed();
  }
}
