// Chrome draws no frames in a hidden tab, and runs its timers once a second or once a minute. So while an action lasts
// there, the service worker keeps time for it.

/** `probe.ts` hears this too. */
export const TICK = "sayso:tick";

/** Says whether ticks are needed now. */
export function tick(): boolean {
  if (document.hidden) dispatchEvent(new Event(TICK));
  return document.hidden;
}

export function pause(ms: number): Promise<unknown> {
  const [due, signal] = [performance.now() + ms, AbortSignal.timeout(ms)];
  return new Promise((wake) => {
    signal.onabort = wake;
    addEventListener(TICK, () => performance.now() >= due && wake(null), { signal });
  });
}

/** An animation begins with a frame, and its end is announced in one. A closing menu waits for that. */
export function skip(animation: Animation): void {
  const { target } = animation.effect as KeyframeEffect;
  animation.finish();
  // Only a listener that came before the page's can stop Chrome's own `finish`. `probe.ts` adds one where it can.
  animation.dispatchEvent(new Event("sayso:finished"));
  if (!target) return;
  if (animation instanceof CSSTransition) {
    const propertyName = animation.transitionProperty;
    announceOnce(target, new TransitionEvent("transitionend", { bubbles: true, propertyName }));
  } else if (animation instanceof CSSAnimation) {
    const { animationName } = animation;
    announceOnce(target, new AnimationEvent("animationend", { bubbles: true, animationName }));
  }
}

/** Chrome's own event comes with the tab's next frame. The page would act on it again, and unwatched. */
function announceOnce(target: Element, event: Event): void {
  const drawn = new AbortController();
  const swallow = (real: Event) => real.isTrusted && real.target === target && real.stopImmediatePropagation();
  target.getRootNode().addEventListener(event.type, swallow, { capture: true, signal: drawn.signal });
  requestAnimationFrame(() => drawn.abort());
  target.dispatchEvent(event);
}
