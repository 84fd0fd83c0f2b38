import { useEffect, useState } from "preact/hooks";
import type { ErrorInfo } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { sleep } from "../protocol/waiting";

/** What `load` gives, loaded afresh when `keys` change, and every `everyMs` while the tab is visible. */
export function useLoaded<Value>(load: () => Promise<Value>, keys: unknown[], everyMs?: number) {
  const [loaded, setLoaded] = useState<{ value?: Value; error?: ErrorInfo }>({});
  useEffect(() => {
    let current = true;
    async function follow() {
      do {
        if (!everyMs || !document.hidden) {
          await load().then(
            (value) => current && setLoaded({ value }),
            (cause) => current && setLoaded({ error: Failure.from(cause).info }),
          );
        }
        await sleep(everyMs ?? 0);
      } while (current && everyMs);
    }
    setLoaded({});
    void follow();
    return () => {
      current = false;
    };
  }, keys);
  return loaded;
}

/** Runs what a button asks for, and keeps its failure. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: ErrorInfo }>({});
  function run(work: () => Promise<unknown>) {
    setState({ busy: true });
    work().then(
      () => setState({}),
      (cause) => setState({ error: Failure.from(cause).info }),
    );
  }
  return { ...state, run };
}
