import { sleep } from "../protocol/waiting";

const WAIT_MS = { begin: 400, commit: 10_000, poll: 20 };

export const frameOf = (tabId: number, frameId = 0) =>
  chrome.webNavigation.getFrame({ tabId, frameId }).catch(() => null);

/** Follows where an action takes a tab, or one frame of it. */
export class Journey {
  /** A tab that the page opened. */
  openedTab?: number;
  /** Whether a navigation has begun. */
  begun = false;
  /** Whether the address has changed within the same document. */
  #jumped = false;
  #underWay = new Set<number>();
  #stops: (() => void)[] = [];

  constructor(
    private readonly tabId: number,
    frameId = 0,
  ) {
    const { onBeforeNavigate, onCommitted, onErrorOccurred, onCreatedNavigationTarget } = chrome.webNavigation;
    type Step = { tabId: number; frameId: number };
    const isOwn = (step: Step) => step.tabId === tabId && (step.frameId === 0 || step.frameId === frameId);
    this.#listen(onBeforeNavigate, (step: Step) => {
      if (!isOwn(step)) return;
      this.begun = true;
      this.#underWay.add(step.frameId);
    });
    const end = (step: Step) => isOwn(step) && this.#underWay.delete(step.frameId);
    this.#listen(onCommitted, end);
    this.#listen(onErrorOccurred, end);
    const { onReferenceFragmentUpdated, onHistoryStateUpdated } = chrome.webNavigation;
    for (const event of [onReferenceFragmentUpdated, onHistoryStateUpdated]) {
      this.#listen(event, (step: Step) => (this.#jumped ||= isOwn(step)));
    }
    this.#listen(onCreatedNavigationTarget, (target: { sourceTabId: number; tabId: number }) => {
      if (target.sourceTabId === tabId) this.openedTab = target.tabId;
    });
  }

  /**
   * Waits until the frame holds another document, or it is clear that none is coming, as after a download. With
   * `mayJump`, a move within the document is all that was asked for. `isLive` is asked if Chrome lists no such frame.
   */
  async ended(
    from: string | undefined,
    { frameId = 0, mayJump = false, isLive = async (): Promise<boolean> => true } = {},
  ): Promise<void> {
    for (const began = Date.now(); ; await sleep(WAIT_MS.poll)) {
      const [frame, tab] = await Promise.all([
        frameOf(this.tabId, frameId),
        chrome.tabs.get(this.tabId).catch(() => {}),
      ]);
      const waited = Date.now() - began;
      // A new tab starts with a blank document.
      const moved = frame
        ? frame.documentId !== from && (from !== undefined || /^http/.test(frame.url))
        : frameId !== 0 && !(await isLive());
      const idle =
        this.#underWay.size === 0 && !tab?.pendingUrl && (waited > WAIT_MS.begin || (mayJump && this.#jumped));
      if (!tab || moved || idle || waited > WAIT_MS.commit) return;
    }
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }

  #listen<Listener>(
    event: { addListener(it: Listener): void; removeListener(it: Listener): void },
    it: Listener,
  ): void {
    event.addListener(it);
    this.#stops.push(() => event.removeListener(it));
  }
}
