// Holds no state: Chrome stops it whenever it likes.
import { eraseBook } from "../../chrome/documents";
import { carryOut, isOwnPage, TALK_KEY, type WorkerCalls } from "../../chrome/messages";
import { pages } from "../../chrome/pages";

const talkKey = new BroadcastChannel(TALK_KEY);

const calls: WorkerCalls = {
  ...pages,

  startAssistant: () =>
    navigator.locks.request("offscreen", async () => {
      const open = await chrome.runtime.getContexts({ contextTypes: ["OFFSCREEN_DOCUMENT"] });
      if (open.length > 0) return;
      await chrome.offscreen.createDocument({
        url: "offscreen.html",
        reasons: ["USER_MEDIA", "WORKERS", "IFRAME_SCRIPTING"],
        justification: "Listens to the microphone and carries out commands while the panel is closed.",
      });
    }),

  async askForMicrophone() {
    await chrome.tabs.create({ url: "setup.html#microphone" });
  },

  async showListening(listening) {
    await chrome.action.setBadgeBackgroundColor({ color: "#dc2626" });
    await chrome.action.setBadgeText({ text: listening ? "●" : "" });
  },
};

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  if (isOwnPage(sender)) {
    void Promise.resolve(carryOut(calls, message)).then(respond);
    return true;
  }
  // A web page can only offer its own server. The user decides, in the extension's page.
  if (typeof message.offer === "string" && message.offer.startsWith(`${sender.origin}/`) && sender.tab?.id) {
    const url = chrome.runtime.getURL(`setup.html#offer=${encodeURIComponent(message.offer)}`);
    void chrome.tabs.update(sender.tab.id, { url });
  }
  return false;
});

chrome.commands.onCommand.addListener(async (_, tab) => {
  // Chrome lets the panel open only before the first await.
  if (tab) chrome.sidePanel.open({ windowId: tab.windowId }).catch(() => {});
  await calls.startAssistant();
  talkKey.postMessage("pressed");
});

chrome.tabs.onRemoved.addListener(eraseBook);
// A tab that Chrome unloads gets a new id.
chrome.tabs.onReplaced.addListener((_, formerId) => eraseBook(formerId));

chrome.runtime.onInstalled.addListener(async () => {
  await chrome.sidePanel.setPanelBehavior({ openPanelOnActionClick: true });
  // The welcome page is usually open already, and content scripts only reach pages that load later.
  const bridge = chrome.runtime.getManifest().content_scripts?.[0];
  for (const { id } of await chrome.tabs.query({ url: bridge?.matches })) {
    if (id) chrome.scripting.executeScript({ target: { tabId: id }, files: bridge?.js ?? [] }).catch(() => {});
  }
});
