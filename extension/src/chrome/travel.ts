// Addresses and tabs.
import { quote } from "../page/controls";
import { type ReadBack, ToolError } from "../page/operations";
import { maskCards } from "../page/secrets";
import { questions } from "../tools/questions";
import { act } from "./acting";
import { frameOf, Journey } from "./journey";
import { siteOf } from "./sites";
import { afterDragging } from "./tab-strip";
import { tabOf, type Visit } from "./visit";

/** The user must be able to read all of an address before approving it. */
const LONGEST_ADDRESS = 2000;

const arrived = async (visit: Visit): Promise<ReadBack> => ({
  actual: [],
  errors: [],
  changed: [],
  new_page: await visit.newPage(),
});

/** An address can carry anything that the model has read, so each one is shown to the user first. */
async function approvedAddress(visit: Visit, given: string): Promise<string> {
  const base = /^[/?#.]/.test(given) ? (await visit.top()) && (await visit.frame())?.url : undefined;
  const whole = base || /^[a-z][a-z\d+-]*:(?!\d)/i.test(given) ? given : `https://${given}`;
  const address = URL.canParse(whole, base) ? new URL(whole, base).href : "";
  const site = siteOf(address);
  if (!site || address.length > LONGEST_ADDRESS) {
    throw new ToolError("bad_arguments", `Give an http or https address of at most ${LONGEST_ADDRESS} characters.`);
  }
  const here = await visit.frame();
  const summary = (site === siteOf(here?.url) ? questions.open : questions.leave)(address);
  visit.requireApproval(`from ${here?.documentId} ${await digest(address)}`, { summary, site });
  return address;
}

async function digest(text: string): Promise<string> {
  return new BigUint64Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))).join("-");
}

async function move(visit: Visit, start: (tabId: number) => Promise<unknown>): Promise<ReadBack> {
  const { tabId, documentId } = visit.place;
  const journey = new Journey(tabId);
  try {
    await start(tabId);
    await journey.ended(documentId, { mayJump: true });
  } finally {
    journey.close();
  }
  await visit.settleIn(tabId);
  const failed = (await frameOf(tabId))?.errorOccurred;
  return { ...(await arrived(visit)), errors: failed ? ["The page did not load."] : [] };
}

export async function navigate(visit: Visit, given: string): Promise<ReadBack> {
  const url = await approvedAddress(visit, given);
  return move(visit, (tabId) => afterDragging(() => chrome.tabs.update(tabId, { url })));
}

export async function goBack(visit: Visit): Promise<ReadBack> {
  const frame = await visit.frame();
  // Chrome's own Back skips every page that was left without a real click, so the page's is used where there is one.
  if (siteOf(frame?.url) && !frame?.errorOccurred) return act(visit, { name: "back" });
  const nowhere = () => Promise.reject(new ToolError("not_usable", "There is no page to go back to."));
  return move(visit, (tabId) => chrome.tabs.goBack(tabId).catch(nowhere));
}

export async function openTab(visit: Visit, given: string): Promise<ReadBack> {
  await visit.openTab(await approvedAddress(visit, given));
  return arrived(visit);
}

export async function listTabs(visit: Visit): Promise<string> {
  const lines = (await chrome.tabs.query({})).flatMap(({ id, url, title = "" }) => {
    const site = siteOf(url);
    if (!site && id !== visit.place.tabId) return [];
    const shown = site && visit.mayRead(site) ? `${quote(title, maskCards)} ${site}` : "(not allowed)";
    return [`tab ${id}: ${shown}${id === visit.place.tabId ? " current" : ""}`];
  });
  return lines.join("\n");
}

export async function switchTab(visit: Visit, tabId: number): Promise<ReadBack> {
  const site = siteOf((await tabOf(tabId)).url);
  if (!site) throw new ToolError("page_closed_to_extensions");
  visit.requireSite(site);
  await afterDragging(() => chrome.tabs.update(tabId, { active: true }));
  await visit.settleIn(tabId);
  return arrived(visit);
}

export async function closeTab(visit: Visit, tabId: number): Promise<ReadBack> {
  const { url, title = "", openerTabId } = await tabOf(tabId);
  const site = siteOf(url);
  // A tab of the user's own may hold unsaved work.
  if (!visit.permit.tabs.includes(tabId)) {
    if (!site) throw new ToolError("page_closed_to_extensions");
    const namesSite = !visit.mayRead(site);
    const summary = questions.closeTab(namesSite ? site : `${quote(title, maskCards)}, ${site}`);
    visit.requireApproval(`close ${(await frameOf(tabId))?.documentId}`, { summary, namesSite });
  }
  const returns = tabId === visit.place.tabId && openerTabId !== undefined;
  if (returns) await visit.settleIn(openerTabId);
  await afterDragging(() => chrome.tabs.remove(tabId));
  const closed = { actual: [`tab ${tabId} is closed`], errors: [], changed: [] };
  return returns ? { ...closed, new_page: await visit.newPage() } : closed;
}
