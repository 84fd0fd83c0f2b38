import { expect, test, vi } from "vitest";
import { IngressSocket } from "../src/ingress/socket";
import type { IngressStart } from "../src/protocol/contracts";

// Node 20 lacks it.
Promise.withResolvers ??= <Value>() => {
  const parts = {} as PromiseWithResolvers<Value>;
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};

/** What is sent once the connection is ready: each packet's first byte, and this field of each message. */
async function sentAfter(field: string, whileAway: (socket: IngressSocket) => void) {
  const sent: unknown[] = [];
  const connection = {
    send: (data: string | Uint8Array) => sent.push(typeof data === "string" ? JSON.parse(data)[field] : data[0]),
    close() {},
    onmessage(_: { data: string }) {},
  };
  vi.stubGlobal("WebSocket", new Proxy(class {}, { construct: () => connection }));
  const socket = new IngressSocket();
  const running = socket.run("", {} as IngressStart, 1000, () => {});
  whileAway(socket);
  for (const type of ["ready", "stopped"]) connection.onmessage({ data: JSON.stringify({ type, last_seq: 1 }) });
  await running;
  return sent.filter((value) => value !== undefined);
}

test("audio that waited for the connection is sent with the key as it was then", async () => {
  const sent = await sentAfter("held", (socket) => {
    socket.hold(true);
    for (const number of [1, 2]) socket.publishAudio(Uint8Array.of(number));
    socket.hold(false);
    socket.publishAudio(Uint8Array.of(3));
    socket.hold(true);
  });
  expect(sent).toEqual([true, 2, false, 3, true]);
});

test("the marks of a spoken answer go before the audio that waited, each after the last", async () => {
  const sent = await sentAfter("from_sample", (socket) => {
    for (const number of [1, 2]) socket.publishAudio(Uint8Array.of(number));
    for (const sounding of [true, false]) socket.markSpeaker(sounding, 500);
  });
  expect(sent).toEqual([500, 501, 2]);
});
