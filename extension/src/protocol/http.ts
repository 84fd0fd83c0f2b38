import type { Grant, GrantRequest, Invitation, InviteSecret, Pairing } from "./contracts";
import { Failure } from "./failure";

const TIMEOUT_MS = 5000;

/** Who the client is, and on which server. */
export interface Account {
  server: string;
  user: string;
  token: string;
}

interface Routes {
  "/auth/nats": [GrantRequest, Grant];
  "/auth/invite": [InviteSecret, Invitation];
  "/auth/pair": [InviteSecret, Pairing];
  "/auth/page": [InviteSecret, Pairing];
  "/auth/revoke": [object, object];
}

export interface Call {
  method: "GET" | "POST" | "DELETE";
  body?: object;
  token?: string;
  timeoutMs?: number;
}

/** Asks the edge. `read` takes a reply that is no refusal, and the time limit lasts until it has done so. */
export async function ask<Value>(
  url: URL,
  { method, body, token, timeoutMs = TIMEOUT_MS }: Call,
  read: (response: Response) => Promise<Value> = (response) => response.json(),
): Promise<Value> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), timeoutMs);
  try {
    const response = await fetch(url, {
      method,
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(body),
      credentials: "omit",
      redirect: "error",
      signal: limit.signal,
    });
    if (response.ok) return await read(response);
    const refusal = await response.json();
    // A proxy in front of a stopped edge answers too, but not with one of Sayso's errors.
    throw typeof refusal?.code === "string" ? new Failure(refusal, response.status) : Failure.local("offline");
  } catch (error) {
    throw error instanceof Failure ? error : Failure.local("offline");
  } finally {
    clearTimeout(timer);
  }
}

export function post<Path extends keyof Routes>(
  server: string,
  path: Path,
  body: Routes[Path][0],
  token?: string,
): Promise<Routes[Path][1]> {
  return ask(new URL(path, server), { method: "POST", body, token });
}

/** A server that cannot be reached must not keep anyone from disconnecting. */
export async function giveUpToken({ server, token }: Account): Promise<void> {
  await post(server, "/auth/revoke", {}, token).catch(() => {});
}

export interface PairingLink {
  server: string;
  secret: string;
}

/** Reads `<edge>/welcome#<secret>`. */
export function parsePairingLink(link: string): PairingLink {
  const url = URL.canParse(link.trim()) ? new URL(link.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.pathname !== "/welcome" || url.hash.length < 2) {
    throw Failure.local("link_invalid");
  }
  return { server: url.origin, secret: url.hash.slice(1) };
}
