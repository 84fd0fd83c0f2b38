const STORE = /(^|\.)chrome(webstore)?\.google\.com\.?$/;

/** The origin of an ordinary web page. Chrome closes every other kind, and its own store, to extensions. */
export function siteOf(address: string | undefined): string | undefined {
  if (!address || !/^https?:/.test(address)) return undefined;
  const { origin, hostname } = new URL(address);
  return STORE.test(hostname) ? undefined : origin;
}

/** The tab that the user is looking at; or, if that is the panel opened as a tab, the one before it. */
export async function frontTab(): Promise<chrome.tabs.Tab | undefined> {
  const panels = await chrome.runtime.getContexts({
    contextTypes: ["TAB"],
    documentUrls: [chrome.runtime.getURL("panel.html")],
  });
  const tabs = await chrome.tabs.query({ currentWindow: true });
  const others = tabs.filter((tab) => !panels.some(({ tabId }) => tabId === tab.id));
  return others.find((tab) => tab.active) ?? others.sort((a, b) => (b.lastAccessed ?? 0) - (a.lastAccessed ?? 0))[0];
}
