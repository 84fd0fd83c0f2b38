// The side panel only shows the assistant, which lives in the offscreen document.
import { useEffect, useState } from "preact/hooks";
import type { Intents, View } from "../../chat/assistant";
import { remote, serviceWorker } from "../../chrome/messages";
import { type PackedView, unpacker } from "../../chrome/relay";
import { account, draft } from "../../chrome/storage";
import { AllowedSites, allowAlways } from "../../chrome/ui/allowed-sites";
import { useStored } from "../../chrome/ui/hooks";
import { TalkShortcut } from "../../chrome/ui/shortcuts";
import { SiteBar } from "../../chrome/ui/site-bar";
import { WithheldSites } from "../../chrome/ui/withheld";
import { ChatPanel } from "../../ui/chat-panel";
import { showLevel } from "../../ui/meter";
import { mount } from "../../ui/mount";
import { RecordingOptions } from "../../ui/options";
import { Button, Logo, Prose } from "../../ui/parts";
import { words } from "../../ui/words";

const REATTACH_MS = 300;

let port: chrome.runtime.Port | undefined;
const intents = remote<Intents>((call) => port?.postMessage(call));
const openSettings = () => chrome.runtime.openOptionsPage();

async function attach(show: (view?: View) => void): Promise<void> {
  await serviceWorker.startAssistant().catch(console.error);
  port = chrome.runtime.connect();
  const unpack = unpacker();
  port.onMessage.addListener((news: PackedView | number) =>
    typeof news === "number" ? showLevel(news) : show(unpack(news)),
  );
  port.onDisconnect.addListener(() => {
    port = undefined;
    show(undefined);
    setTimeout(() => attach(show), REATTACH_MS);
  });
}

function Panel() {
  const paired = useStored(account);
  const [view, setView] = useState<View>();
  const [text, setText] = useState("");
  useEffect(() => {
    void draft.get().then(setText);
    void attach(setView);
  }, []);

  function set(typed: string) {
    setText(typed);
    void draft.update(() => typed);
  }

  if (paired === null) {
    return (
      <main class="empty alone">
        <Logo />
        <h1>{words.notPairedTitle}</h1>
        <p>
          <Prose text={words.notPairedText} />
        </p>
        <Button look="primary" onClick={openSettings}>
          {words.openSetup}
        </Button>
      </main>
    );
  }
  if (!view) return null;
  return (
    <ChatPanel
      view={view}
      intents={intents}
      draft={{ text, set }}
      openSettings={openSettings}
      always={allowAlways}
      options={
        <>
          <TalkShortcut />
          <AllowedSites />
          <RecordingOptions preferences={view.preferences} prefer={intents.prefer} diagnostics="diagnostics.html" />
        </>
      }
    >
      <SiteBar />
      {paired && <WithheldSites server={paired.server} />}
    </ChatPanel>
  );
}

mount(<Panel />);
