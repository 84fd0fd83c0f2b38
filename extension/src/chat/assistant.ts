import { DEFAULT_PREFERENCES, type Preferences } from "../audio/preferences";
import { Voice, type VoiceView } from "../audio/voice";
import type { ChatSummary, ErrorInfo } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import type { Account } from "../protocol/http";
import { Chat, type ChatView, type Surroundings } from "./chat";

export interface ListedChat extends ChatSummary {
  /** It holds a message that the server has not taken. */
  unsent: boolean;
}

/** All that the interface shows. It is plain data, so it can cross to another document. */
export interface View {
  chat: ChatView;
  voice: VoiceView;
  preferences: Preferences;
  chats?: ListedChat[];
  /** Why the last thing that the user asked for did not happen. */
  problem?: ErrorInfo;
}

/** All that the user can ask for. */
export interface Intents {
  send(text: string, requestId?: string): void;
  cancel(requestId: string): void;
  /** Discards an unconfirmed message, or cancels an open or held one, ahead of anything that is sent next. */
  withdraw(requestId: string): void;
  decide(requestId: string, approvalId: string, approve: boolean): void;
  /** An approval's card has come into view, or has left it. */
  seeCard(approvalId: string, visible: boolean): void;
  recogniseAnyway(phraseId: string): void;
  readEarlier(): void;
  listen(): void;
  mute(): void;
  /** The push-to-talk key went down or up. */
  talk(held: boolean): void;
  /** Stops reading an answer aloud. */
  hush(): void;
  prefer(change: Partial<Preferences>): void;
  listChats(): void;
  openChat(id?: string): void;
  deleteChat(id: string): void;
  dismissProblem(): void;
}

/** What the assistant needs from the extension or web page that it runs in. */
export interface Host {
  surround(chat: Chat): Surroundings;
  changed(): void;
  opened(chatId: string): void;
  /** Erases all that is kept about a chat. */
  forget(chatId: string): void;
  microphoneBlocked(): void;
  /** The microphone's level, from 0 to 1. It changes too often to be part of the view. */
  level(level: number): void;
  /** Stores the preferences, to be given to `prefer` at the next start. */
  keep(preferences: Preferences): void;
}

interface Session {
  chat: Chat;
  voice: Voice;
}

/** The chat on show with its microphone, and the chats that were left with work still open or words unsent. */
export class Assistant implements Intents {
  #sessions = new Map<string, Session>();
  #current: Session;
  #watched = false;
  #preferences = DEFAULT_PREFERENCES;
  #chats?: ChatSummary[];
  #problem?: ErrorInfo;

  constructor(
    private readonly account: Account,
    chatId: string | undefined,
    private readonly host: Host,
  ) {
    this.#current = this.#session(chatId ?? crypto.randomUUID());
    host.opened(this.#current.chat.id);
  }

  get view(): View {
    const { chat, voice } = this.#current;
    return {
      chat: chat.view,
      voice: voice.view,
      preferences: this.#preferences,
      chats: this.#listed,
      problem: this.#problem,
    };
  }

  /** The server does not list a chat whose every message is unsent, and there must be a way back to it. */
  get #listed(): ListedChat[] | undefined {
    const unsent = new Map<string, ChatSummary>();
    for (const [session_id, { chat }] of this.#sessions) {
      const turn = chat.transcript.turns.find(({ state }) => state === "unsent");
      if (turn) unsent.set(session_id, { session_id, title: turn.text });
    }
    if (!this.#chats && unsent.size === 0) return undefined;
    const known = this.#chats ?? [];
    const onlyHere = [...unsent.values()].filter((own) => !known.some((chat) => chat.session_id === own.session_id));
    return [...onlyHere, ...known].map((chat) => ({ ...chat, unsent: unsent.has(chat.session_id) }));
  }

  set watched(watched: boolean) {
    this.#watched = watched;
    for (const { chat } of this.#sessions.values()) {
      chat.watched = watched && chat === this.#current.chat;
      if (!chat.watched) chat.cards.hideAll();
    }
  }

  send(text: string, requestId?: string): void {
    this.hush();
    this.#attempt(this.#current.chat.send(text, requestId));
  }

  cancel(requestId: string): void {
    this.#attempt(this.#current.chat.cancel(requestId));
  }

  withdraw(requestId: string): void {
    this.#attempt(this.#current.chat.withdraw(requestId));
  }

  decide(requestId: string, approvalId: string, approve: boolean): void {
    this.#attempt(this.#current.chat.decide(requestId, approvalId, approve));
  }

  seeCard(approvalId: string, visible: boolean): void {
    this.#current.chat.cards.seen(approvalId, visible);
  }

  recogniseAnyway(phraseId: string): void {
    this.#attempt(this.#current.chat.recogniseAnyway(phraseId));
  }

  readEarlier(): void {
    this.#attempt(this.#current.chat.readEarlier());
  }

  listen(): void {
    this.#attempt(this.#current.voice.listen());
  }

  mute(): void {
    this.#current.voice.mute();
  }

  talk(held: boolean): void {
    const talking = this.#current.voice.talk(held);
    if (held) this.#attempt(talking);
  }

  hush(): void {
    this.#current.voice.hush();
  }

  prefer(change: Partial<Preferences>): void {
    this.#preferences = { ...this.#preferences, ...change };
    this.host.keep(this.#preferences);
    this.#attempt(this.#current.voice.prefer(this.#preferences));
  }

  listChats(): void {
    this.#attempt(this.#readChats());
  }

  openChat(id: string = crypto.randomUUID()): void {
    this.#current.voice.close();
    this.hush();
    this.#current = this.#sessions.get(id) ?? this.#session(id);
    void this.#current.voice.prefer(this.#preferences);
    this.watched = this.#watched;
    this.host.opened(id);
    this.dismissProblem();
  }

  deleteChat(session_id: string): void {
    const deleted = this.#current.chat.link.request("delete_chat", { session_id });
    this.#attempt(deleted.then(() => this.#wipe(session_id)));
  }

  dismissProblem(): void {
    this.#problem = undefined;
    this.#changed();
  }

  close(): void {
    for (const id of this.#sessions.keys()) this.#end(id);
  }

  async #readChats(): Promise<void> {
    const { link } = this.#current.chat;
    await link.tried;
    this.#chats = (await link.request("chats", {})).chats;
    this.host.changed();
  }

  #session(id: string): Session {
    const changed = () => this.#changed();
    const chat = new Chat(this.account, id, {
      surround: this.host.surround,
      changed,
      gone: () => this.#wipe(id),
      failed: (failure) => this.#report(failure),
      answered: (text) => session === this.#current && voice.answer(text),
    });
    const voice: Voice = new Voice(chat, {
      changed,
      failed: (failure) => this.#report(failure),
      level: this.host.level,
    });
    const session: Session = { chat, voice };
    this.#sessions.set(id, session);
    return session;
  }

  #changed(): void {
    for (const [id, session] of this.#sessions) {
      if (session !== this.#current && !session.chat.busy && !session.voice.busy) this.#end(id);
    }
    this.host.changed();
  }

  #end(id: string): void {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    session?.chat.close();
    session?.voice.hush();
    session?.voice.close();
  }

  #wipe(id: string): void {
    this.#end(id);
    this.#chats = this.#chats?.filter((chat) => chat.session_id !== id);
    this.host.forget(id);
    if (id === this.#current.chat.id) this.openChat();
    this.host.changed();
  }

  #attempt(work: Promise<unknown>): void {
    this.dismissProblem();
    work.catch((error) => this.#report(Failure.from(error)));
  }

  #report({ info }: Failure): void {
    this.#problem = info;
    if (info.code === "microphone_blocked") this.host.microphoneBlocked();
    this.host.changed();
  }
}
