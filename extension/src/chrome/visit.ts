// One operation's access to the browser. Every read of a page and every action on one passes its checks.
import {
  type Glance,
  NeedsApproval,
  outcomeOf,
  type Question,
  type Reading,
  ToolError,
  type View,
} from "../page/operations";
import { questions } from "../tools/questions";
import type { Permit, Place } from "../tools/tabs";
import { type Doc, inDocument, renumberAfter } from "./documents";
import { readWithFrames } from "./frames";
import { frameOf, Journey } from "./journey";
import { siteOf } from "./sites";
import { afterDragging } from "./tab-strip";

const MOST_REDIRECTS = 3;
const NOT_YET_ALLOWED = "This site is not allowed yet. Call look to ask the user.";

export const tabOf = (tabId: number) => chrome.tabs.get(tabId).catch(() => Promise.reject(new ToolError("tab_closed")));

export class Visit {
  /** The sites whose content this operation hands out. */
  readonly read = new Set<string>();
  /** A tab that it opened. */
  opened?: number;

  constructor(
    /** Where the command is. It moves only by the command's own doing. */
    public place: Place,
    readonly permit: Permit,
    private readonly allowed: string[],
  ) {}

  /** Whether the site's content may be handed out, which it is then taken to be. */
  mayRead(site: string): boolean {
    if (this.allowed.includes(site)) this.read.add(site);
    return this.allowed.includes(site);
  }

  requireSite(site: string): void {
    if (this.mayRead(site)) return;
    throw new NeedsApproval({
      summary: questions.site(site),
      fingerprint: crypto.randomUUID(),
      needs_hand: false,
      site,
    });
  }

  /** `about` is what the answer depends on, apart from the call's own arguments. */
  requireApproval(about: string, question: Omit<Question, "fingerprint" | "needs_hand">): void {
    if (this.permit.approved?.fingerprint === about) return;
    throw new NeedsApproval({ ...question, fingerprint: about, needs_hand: false });
  }

  /** The tab's top frame, if it still holds the command's document. */
  async frame(): Promise<chrome.webNavigation.GetFrameResultDetails | null> {
    const frame = await frameOf(this.place.tabId);
    if (!frame) await tabOf(this.place.tabId);
    if (frame?.documentId !== this.place.documentId) throw new ToolError("page_changed");
    return frame;
  }

  /** The command's document, if it may be used. */
  async top(): Promise<Doc> {
    const { tabId } = this.place;
    const [frame, tab] = await Promise.all([this.frame(), tabOf(tabId)]);
    const site = siteOf(frame?.url);
    if (!frame || !site || frame.errorOccurred) throw new ToolError("page_closed_to_extensions");
    this.requireSite(site);
    // A script that is sent to a frozen tab waits there until the tab is shown.
    if (tab.frozen && !tab.active) {
      throw new ToolError("page_busy", `Chrome froze the tab, so nothing was done. Wake it with switch_tab ${tabId}.`);
    }
    return { tabId, frameId: 0, documentId: frame.documentId, site };
  }

  async view(reading: Reading): Promise<View> {
    try {
      return await readWithFrames(await this.top(), reading, (site) => this.mayRead(site));
    } catch (error) {
      await this.frame();
      throw error;
    }
  }

  async glance(): Promise<Glance> {
    const { address, title, lines } = await this.view({ name: "glance" });
    return { address, snapshot: [title, ...lines].join("\n") };
  }

  async look(): Promise<string> {
    const { address, snapshot } = await this.glance();
    return `${address}\n${snapshot}`;
  }

  /** The page after an action. What was done stays done, so a page that cannot be read is no failure of the call. */
  async newPage(): Promise<string> {
    const seen = await outcomeOf(() => this.look());
    return "result" in seen ? seen.result : "error" in seen ? seen.error.message : NOT_YET_ALLOWED;
  }

  /** Moves the command to the document that this tab has arrived at, once that has loaded. */
  async settleIn(tabId: number): Promise<void> {
    if (tabId !== this.place.tabId) await renumberAfter(this.place.tabId, tabId);
    const journey = new Journey(tabId);
    try {
      for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        const documentId = (await frameOf(tabId))?.documentId;
        this.place = { tabId, documentId };
        const arrival = await outcomeOf(async () => inDocument<boolean>(await this.top(), { name: "arrive" }));
        const leaving = "result" in arrival && arrival.result;
        if (leaving) await journey.ended(documentId);
        if ((await frameOf(tabId))?.documentId === documentId) return;
      }
    } finally {
      journey.close();
    }
  }

  /** Moves the command into a tab that it has just opened. */
  async followInto(tabId: number): Promise<void> {
    this.opened = tabId;
    const journey = new Journey(tabId);
    await journey.ended(undefined).finally(() => journey.close());
    await this.settleIn(tabId);
  }

  /** The new tab comes to the front only if the user is watching the one that opens it. */
  async openTab(url: string): Promise<void> {
    const { id: openerTabId, windowId, active, index } = await tabOf(this.place.tabId);
    const tab = await afterDragging(() => chrome.tabs.create({ url, openerTabId, windowId, active, index: index + 1 }));
    await this.followInto(tab.id as number);
  }
}
