/** What the probe tells the content script. The page can forge these, so they grant nothing. */
export type Signal =
  | { kind: "work"; pending: number }
  | { kind: "dialog"; text: string }
  | { kind: "opening" | "blocked"; address: string };

/**
 * Runs in the page's own world, so it can use nothing outside itself. For the length of one action it reports what a
 * content script cannot see: requests, short timers and frames that are still open, native dialogs, pop-ups and silent
 * submissions.
 */
export function probe(): void {
  const LONGEST_TIMER_MS = 600;
  const GENERATIONS = 3;
  const over = new AbortController();
  const tell = (signal: Signal) =>
    dispatchEvent(new CustomEvent("sayso:signal", { detail: JSON.stringify(signal), cancelable: true }));

  // biome-ignore lint/suspicious/noExplicitAny: the wrapped functions have nothing in common.
  function wrap(owner: any, name: string, around: (call: () => any, args: any[], self: any) => unknown): void {
    const real = owner[name];
    const through = (call: () => unknown, args: unknown[], self?: unknown) =>
      over.signal.aborted ? call() : around(call, args, self);
    const wrapper = new Proxy(real, {
      apply: (_, self, args) => through(() => Reflect.apply(real, self, args), args, self),
      construct: (_, args, kind) => through(() => Reflect.construct(real, args, kind), args) as object,
    });
    owner[name] = wrapper;
    over.signal.addEventListener("abort", () => {
      if (owner[name] === wrapper) owner[name] = real;
    });
  }

  /** Reports the timers and frames that the action set off. In a hidden tab, also runs them when they are due. */
  function followCallbacks(begin: (work: unknown) => void, end: (work: unknown) => void): void {
    const waiting = new Map<string, { due: number; hasten(): void }>();
    const drop = (key: string) => waiting.delete(key) && end(key);
    let causing = true;
    let generation = 0;
    addEventListener("sayso:caused", () => (causing = false), { signal: over.signal });

    const kinds = { setTimeout: "clearTimeout", requestAnimationFrame: "cancelAnimationFrame" } as const;
    for (const [start, stop] of Object.entries(kinds)) {
      const cancel = window[stop].bind(window);
      wrap(window, start, (call, args) => {
        const isFrame = start === "requestAnimationFrame";
        const [callback, ms, ...extra] = args;
        const delay = (!isFrame && Number(ms)) || 0;
        if (typeof callback !== "function" || delay > LONGEST_TIMER_MS) return call();
        const own = generation + 1;
        const run = (...given: unknown[]) => {
          generation = own;
          try {
            callback.apply(window, given);
          } finally {
            generation = 0;
            drop(key);
          }
        };
        args[0] = run;
        const id = call();
        const key = `${stop} ${id}`;
        const hasten = () => {
          cancel(id);
          run(...(isFrame ? [performance.now()] : extra));
        };
        waiting.set(key, { due: performance.now() + delay, hasten });
        // They do not count for ever: a page's own clock never stops. Real frames are waited for anyway.
        const caused = generation > 0 ? generation < GENERATIONS : causing;
        if (caused && (document.hidden || !isFrame)) begin(key);
        return id;
      });
    }
    for (const stop of ["clearTimeout", "clearInterval", "cancelAnimationFrame"]) {
      wrap(window, stop, (call, [id]) => {
        drop(`${stop.replace("Interval", "Timeout")} ${id}`);
        return call();
      });
    }

    const runDue = () => {
      for (const [key, { due, hasten }] of [...waiting].sort(([, a], [, b]) => a.due - b.due)) {
        try {
          if (waiting.has(key) && due <= performance.now()) hasten();
        } catch (error) {
          reportError(error);
        }
      }
    };
    addEventListener("sayso:tick", runDue, { signal: over.signal });
  }

  /** When a new animation is skipped, the page hears so at once, and not again when the tab is next drawn. */
  function finishingOnce(create: () => Animation): Animation {
    const animation = create();
    let announced = 0;
    animation.addEventListener("finish", (event) => {
      if (!event.isTrusted || announced === 0) return;
      announced--;
      event.stopImmediatePropagation();
    });
    animation.addEventListener("sayso:finished", () => {
      announced++;
      animation.dispatchEvent(new AnimationPlaybackEvent("finish"));
    });
    return animation;
  }

  function watch(): void {
    const open = new Set<unknown>();
    const count = () => over.signal.aborted || tell({ kind: "work", pending: open.size });
    const begin = (work: unknown) => open.add(work) && count();
    const end = (work: unknown) => open.delete(work) && count();

    wrap(window, "fetch", (call) => {
      const request = call();
      begin(request);
      return request.finally(() => end(request));
    });
    wrap(XMLHttpRequest.prototype, "send", (call, _, request) => {
      request.addEventListener("loadend", () => end(request));
      begin(request);
      return call();
    });
    followCallbacks(begin, end);
    wrap(Element.prototype, "animate", finishingOnce);
    wrap(window, "Animation", finishingOnce);
    for (const name of ["alert", "confirm", "prompt"]) {
      wrap(window, name, (call, [text = ""]) => {
        tell({ kind: "dialog", text: `${text}` });
        return call();
      });
    }
    // Unlike a button, this fires no event that could be cancelled.
    wrap(HTMLFormElement.prototype, "submit", (call, _, form) => {
      if (form.dispatchEvent(new Event("sayso:submit", { cancelable: true }))) call();
    });
    wrap(window, "open", (call, [url]) => {
      const address = new URL(url || "about:blank", document.baseURI).href;
      if (!tell({ kind: "opening", address })) return null;
      const opened = call();
      if (!opened) tell({ kind: "blocked", address });
      return opened;
    });
  }

  addEventListener("sayso:begin", watch, { once: true, signal: over.signal });
  addEventListener("sayso:end", () => over.abort(), { signal: over.signal });
}
