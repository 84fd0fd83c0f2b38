import "leaflet/dist/leaflet.css";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Assistant } from "../chat/assistant";
import type { ErrorInfo } from "../protocol/contracts";
import { type Account, giveUpToken } from "../protocol/http";
import { ChatPanel } from "../ui/chat-panel";
import { showLevel } from "../ui/meter";
import { IngressChoice, RecordingOptions } from "../ui/options";
import { Button, Logo, Problem, Prose } from "../ui/parts";
import { words } from "../ui/words";
import { MapFeed } from "./feed";
import "./flight.css";
import { forgetAll, keep, recall } from "./kept";
import { MapView } from "./map-view";
import { type Found, findAccount, isSpent } from "./pairing";
import { flightWords } from "./words";

export function FlightPage() {
  const [found, setFound] = useState<Found>();
  useEffect(() => void findAccount().then(setFound), []);
  if (!found) return null;
  if (found.account) return <Planner account={found.account} linkError={found.error} />;
  return (
    <main class="empty alone">
      <Logo />
      <h1>{flightWords.title}</h1>
      {found.error && <LinkProblem error={found.error} />}
      <p>
        <Prose text={flightWords.notPaired} />
      </p>
    </main>
  );
}

function LinkProblem({ error }: { error: ErrorInfo }) {
  return (
    <Problem error={error}>
      {!isSpent(error) && <Button onClick={() => location.reload()}>{words.tryAgain}</Button>}
    </Problem>
  );
}

function startAssistant(account: Account, changed: () => void) {
  const feeds = new Map<string, MapFeed>();
  // A tab keeps its own chat through a reload, and a new tab takes the latest.
  const assistant = new Assistant(account, recall("chat", sessionStorage) ?? recall("chat"), {
    surround(chat) {
      const feed = new MapFeed(chat, changed);
      feeds.set(chat.id, feed);
      return feed;
    },
    changed,
    opened(id) {
      for (const storage of [sessionStorage, localStorage]) keep("chat", id, storage);
    },
    forget: (id) => feeds.delete(id),
    // A tab shows the browser's own prompt, and the chat explains a refusal.
    microphoneBlocked() {},
    level: showLevel,
    keep: (preferences) => keep("preferences", preferences),
  });
  assistant.prefer({ ingress: "webrtc", ...recall("preferences") });
  assistant.watched = true;
  return { assistant, feeds };
}

function Planner({ account, linkError }: { account: Account; linkError?: ErrorInfo }) {
  const [, redraw] = useState({});
  const [text, set] = useState("");
  const [connection, showConnection] = useState<{ linkError?: ErrorInfo } | undefined>(linkError && { linkError });
  const { assistant, feeds } = useMemo(() => startAssistant(account, () => redraw({})), [account]);
  const { view } = assistant;
  const feed = feeds.get(view.chat.id);
  const choices = { preferences: view.preferences, prefer: assistant.prefer.bind(assistant) };
  useEffect(() => feed?.followCommands());
  return (
    <div class="flight">
      <section class="chart" aria-label={flightWords.title}>
        {feed?.atlas && feed.state && (
          <MapView key={view.chat.id} account={account} feed={feed} atlas={feed.atlas} state={feed.state} />
        )}
      </section>
      <ChatPanel
        view={view}
        intents={assistant}
        draft={{ text, set }}
        openSettings={() => showConnection({})}
        options={
          <>
            <IngressChoice {...choices} />
            <RecordingOptions {...choices} diagnostics="/diagnostics" />
          </>
        }
      >
        {connection && <Connection account={account} {...connection} close={() => showConnection(undefined)} />}
      </ChatPanel>
    </div>
  );
}

function Connection({ account, linkError, close }: { account: Account; linkError?: ErrorInfo; close(): void }) {
  async function disconnect() {
    await giveUpToken(account);
    forgetAll();
    location.reload();
  }
  return (
    <div class="card connection">
      {linkError && <LinkProblem error={linkError} />}
      {linkError && <p>{flightWords.linkNotTaken}</p>}
      <p>
        {words.connectedAs(account.user)} <code>{account.server}</code>
      </p>
      <p>
        <a href="/welcome">{words.installTitle}</a>
      </p>
      <div class="buttons">
        <Button onClick={disconnect}>{words.disconnect}</Button>
        <Button onClick={close}>{words.dismiss}</Button>
      </div>
    </div>
  );
}
