// The browser as the tools see it. Runs in the service worker.
import { type Operation, outcomeOf, ToolError } from "../page/operations";
import { sleep } from "../protocol/waiting";
import type { Browser, Permit } from "../tools/tabs";
import { act, showNumbers } from "./acting";
import { frameOf } from "./journey";
import { pageOf } from "./paging";
import { frontTab } from "./sites";
import { allowedSites } from "./storage";
import { closeTab, goBack, listTabs, navigate, openTab, switchTab } from "./travel";
import { Visit } from "./visit";

const WAIT_MS = { longest: 10_000, poll: 150 };
const NO_PERMIT: Permit = { sites: [], tabs: [], read: [], said: [] };

async function waitFor(visit: Visit, text: string, gone = false): Promise<string> {
  for (const began = Date.now(); Date.now() - began < WAIT_MS.longest; await sleep(WAIT_MS.poll)) {
    const { lines } = await visit.view({ name: "find", text });
    const found = lines.some((line) => !/^(\[e\d+\] frame |\(end of frame )/.test(line));
    if (found !== gone) return visit.look();
  }
  throw new ToolError("timed_out", `After ${WAIT_MS.longest / 1000} s the text is ${gone ? "still" : "not"} there.`);
}

async function carryOut(visit: Visit, operation: Operation): Promise<unknown> {
  switch (operation.name) {
    case "enter":
      return (await visit.top()).site;
    case "glance":
      return visit.glance();
    case "look":
      return visit.look();
    case "read_page": {
      const { address, title, lines } = await visit.view(operation);
      return `${address}\n${title}\n${pageOf(lines, operation.start ?? 0)}`;
    }
    case "find": {
      const { address, lines } = await visit.view(operation);
      return `${address}\n${lines.join("\n") || "(nothing)"}`;
    }
    case "wait_for":
      return waitFor(visit, operation.text, operation.gone);
    case "number":
      return visit.top().then(() => showNumbers(visit, operation.refs).then(() => null));
    case "navigate":
      return navigate(visit, operation.url);
    case "back":
      return goBack(visit);
    case "list_tabs":
      return listTabs(visit);
    case "open_tab":
      return openTab(visit, operation.url);
    case "switch_tab":
      return switchTab(visit, operation.tab);
    case "close_tab":
      return closeTab(visit, operation.tab);
    default:
      return act(visit, operation);
  }
}

export const pages: Browser = {
  async front() {
    const tabId = (await frontTab())?.id;
    return tabId === undefined ? undefined : { tabId, documentId: (await frameOf(tabId))?.documentId };
  },

  async perform(place, operation, permit = NO_PERMIT) {
    const always = await allowedSites.get();
    // A site that is allowed for good is not noted for the command as well, so that taking it back works at once.
    const site = permit.approved?.site;
    const sites = site && ![...always, ...permit.sites].includes(site) ? [...permit.sites, site] : permit.sites;
    const visit = new Visit(place, permit, [...always, ...sites]);
    const outcome = await outcomeOf(() => carryOut(visit, operation));
    const tabs = visit.opened === undefined ? permit.tabs : [...permit.tabs, visit.opened];
    return { ...outcome, after: { place: visit.place, sites, tabs, read: [...visit.read] } };
  },
};
