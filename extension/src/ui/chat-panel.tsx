import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Intents, View } from "../chat/assistant";
import type { Always } from "./approval";
import { ChatList } from "./chat-list";
import "./chat.css";
import { Composer, type Draft } from "./composer";
import { Options } from "./options";
import { Button, IconButton, Logo, Problem, Prose } from "./parts";
import { Turns } from "./turn";
import { words } from "./words";

const NEAR_END_PX = 40;

interface Props {
  view: View;
  intents: Intents;
  draft: Draft;
  openSettings(): void;
  always?: Always;
  /** More sections for the settings. */
  options?: ComponentChildren;
  /** Shown under the header. */
  children?: ComponentChildren;
}

const latestQuestion = ({ chat }: Pick<View, "chat">) =>
  chat.turns.findLast(({ state }) => state === "waiting")?.approval?.approval_id;

type Screen = "conversation" | "chats" | "settings";

export function ChatPanel({ view, intents, draft, openSettings, always, options, children }: Props) {
  const [screen, setScreen] = useState<Screen>("conversation");
  const title = view.chat.turns.find(({ text }) => text)?.text || words.newChat;
  const asking = latestQuestion(view);
  useLayoutEffect(() => {
    if (asking) setScreen("conversation");
  }, [asking]);

  function toggle(next: Screen) {
    if (next === "chats" && screen !== next) intents.listChats();
    setScreen(screen === next ? "conversation" : next);
  }

  function open(id?: string) {
    intents.openChat(id);
    setScreen("conversation");
  }

  /** A web page shows its connection among the children. */
  function showConnection() {
    setScreen("conversation");
    openSettings();
  }

  // Not on the panel's own element: the focus falls to the body when a pressed button goes.
  useEffect(() => {
    function leaveOnEscape({ key }: KeyboardEvent) {
      if (key !== "Escape") return;
      intents.hush();
      setScreen("conversation");
    }
    addEventListener("keydown", leaveOnEscape);
    return () => removeEventListener("keydown", leaveOnEscape);
  }, [intents]);

  return (
    <div class="panel" data-connection={view.chat.connection}>
      <header>
        <IconButton
          icon={screen === "chats" ? "back" : "chats"}
          label={words.chats}
          expanded={screen === "chats"}
          onClick={() => toggle("chats")}
        />
        <h1>{screen === "conversation" ? title : words[screen]}</h1>
        <IconButton icon="plus" label={words.newChat} onClick={() => open()} />
        <IconButton
          icon={screen === "settings" ? "close" : "settings"}
          label={words.settings}
          expanded={screen === "settings"}
          onClick={() => toggle("settings")}
        />
      </header>
      {screen === "conversation" && children}
      {view.preferences.record && (
        <p class="notice recording" role="status">
          {words.recording.on}{" "}
          <Button onClick={() => intents.prefer({ record: false })}>{words.recording.turnOff}</Button>
        </p>
      )}
      <Notices view={view} openSettings={showConnection} />
      {screen === "chats" && <ChatList view={view} intents={intents} open={open} />}
      {screen === "settings" && (
        <Options preferences={view.preferences} prefer={(change) => intents.prefer(change)}>
          {options}
          <section>
            <h2>{words.server}</h2>
            <Button onClick={showConnection}>{words.connection}</Button>
          </section>
        </Options>
      )}
      {screen === "conversation" && (
        <Conversation key={view.chat.id} view={view} intents={intents} draft={draft} always={always} />
      )}
      {view.problem && (
        <div class="last-problem">
          <Problem error={view.problem}>
            <Button onClick={() => intents.dismissProblem()}>{words.dismiss}</Button>
          </Problem>
        </div>
      )}
      {/* A microphone that is on always shows. */}
      {(screen === "conversation" || view.voice.state !== "off") && (
        <Composer view={view} intents={intents} draft={draft} />
      )}
    </div>
  );
}

function Notices({ view, openSettings }: Pick<Props, "view" | "openSettings">) {
  const { connection, status } = view.chat;
  const known = connection === "online" ? status : undefined;
  return (
    <div role="status">
      {connection === "connecting" && <p class="notice late">{words.connecting}</p>}
      {connection === "offline" && <p class="notice">{words.offline}</p>}
      {connection === "revoked" && (
        <p class="notice">
          {words.revoked} <Button onClick={openSettings}>{words.pairAgain}</Button>
        </p>
      )}
      {known?.recogniser === false && <p class="notice">{words.noRecogniser}</p>}
      {known?.model === false && <p class="notice">{words.noModel}</p>}
    </div>
  );
}

function Conversation({
  view: { chat },
  intents,
  draft,
  always,
}: Pick<Props, "view" | "intents" | "draft" | "always">) {
  const scroller = useRef<HTMLElement>(null);
  const following = useRef(true);
  const lastId = chat.turns.at(-1)?.request_id;
  useLayoutEffect(() => {
    following.current = true;
  }, [lastId, latestQuestion({ chat })]);
  useLayoutEffect(() => {
    if (following.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [chat.turns.at(-1), chat.turns.at(-2), chat.turns.find(({ state }) => state === "running")]);

  // A notice, the meter or a longer draft takes room from the conversation.
  useLayoutEffect(() => {
    const box = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() => following.current && box.scrollTo({ top: box.scrollHeight }));
    observer.observe(box);
    return () => observer.disconnect();
  }, []);

  function noteScroll() {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};
    following.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  }

  return (
    <main ref={scroller} onScroll={noteScroll}>
      {chat.hasEarlier && <Button onClick={() => intents.readEarlier()}>{words.earlier}</Button>}
      {chat.turns.length === 0 && (
        <div class="empty">
          <Logo />
          <h2>{words.emptyTitle}</h2>
          <p>{words.emptyText}</p>
          {words.examples.map((example) => (
            <Button key={example} onClick={() => draft.set(example)}>
              {example}
            </Button>
          ))}
          {chat.status?.notice && (
            <p class="card">
              <Prose text={chat.status.notice} />
            </p>
          )}
        </div>
      )}
      <div role="log" aria-label={words.conversation}>
        <Turns turns={chat.turns} intents={intents} always={always} workflowsUrl={chat.status?.workflows_url} />
      </div>
    </main>
  );
}
