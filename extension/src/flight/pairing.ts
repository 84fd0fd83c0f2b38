import type { ErrorInfo } from "../protocol/contracts";
import { Failure } from "../protocol/failure";
import { type Account, post } from "../protocol/http";
import { forgetAll, keep, recall } from "./kept";
import { flightWords } from "./words";

export interface Found {
  account?: Account;
  /** Why the link in the address was not taken. The account is then the one from before, if any. */
  error?: ErrorInfo;
}

/** A link that failed for any other reason stays in the address, so that a reload tries it again. */
export const isSpent = ({ code }: ErrorInfo) => code === "invite_invalid";

/** Pairs by the secret in the address, if there is one. */
export async function findAccount(): Promise<Found> {
  const secret = location.hash.slice(1);
  let error: ErrorInfo | undefined;
  if (secret) await pair(secret).catch((cause) => (error = Failure.from(cause).info));
  const account = recall("account");
  if (account && (!error || isSpent(error))) history.replaceState(null, "", location.pathname);
  return { account, error };
}

async function pair(secret: string): Promise<void> {
  const [server, known] = [location.origin, recall("account")];
  const { user } = await post(server, "/auth/invite", { secret });
  // Another user could send their own link, and then read all that is said here.
  if (known && known.user !== user && !confirm(flightWords.switchUser(known.user, user))) return;
  const { access_token: token } = await post(server, "/auth/page", { secret });
  if (known?.user !== user) forgetAll();
  keep("account", { server, user, token });
}
