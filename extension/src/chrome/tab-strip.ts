import { ToolError } from "../page/operations";
import { sleep } from "../protocol/waiting";

const WAIT_MS = { longest: 5000, poll: 50 };

/** Chrome refuses to open, close or switch tabs while the user drags one. A refused call has done nothing. */
export async function afterDragging<Result>(change: () => Promise<Result>): Promise<Result> {
  for (const began = Date.now(); Date.now() - began < WAIT_MS.longest; await sleep(WAIT_MS.poll)) {
    try {
      return await change();
    } catch (error) {
      if (!`${error}`.includes("Tabs cannot be edited right now")) throw error;
    }
  }
  throw new ToolError("page_busy", "The user is dragging a tab, so nothing was done. Try again.");
}
