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

test("audio that waited for the connection is sent behind word of the answer that sounded in it", async () => {
  const sent = await sentAfter("sounding", (socket) => {
    for (const number of [1, 2]) socket.publishAudio(Uint8Array.of(number));
    socket.answering(true);
    for (const number of [3, 4]) socket.publishAudio(Uint8Array.of(number));
    socket.answering(false);
    socket.publishAudio(Uint8Array.of(5));
  });
  expect(sent).toEqual([2, true, 3, 4, false, 5]);
});

test("a drop is tried for 8 s, and then ends the stream as ingress_dropped", async () => {
  vi.useFakeTimers();
  const connections: { onmessage?(event: { data: string }): void }[] = [];
  const connect = () => {
    const connection = { send() {}, close() {}, onmessage: undefined };
    connections.push(connection);
    return connection;
  };
  vi.stubGlobal("WebSocket", new Proxy(class {}, { construct: connect }));
  const failed = vi.fn();
  new IngressSocket().run("", {} as IngressStart, 8000, () => {}).catch(({ info }) => failed(info.code));
  connections[0]?.onmessage?.({ data: JSON.stringify({ type: "ready", ticket: "ticket", last_seq: 0 }) });
  await vi.advanceTimersByTimeAsync(7900);
  expect(connections.length).toBeGreaterThan(1);
  expect(failed).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(200);
  expect(failed).toHaveBeenCalledWith("ingress_dropped");
  vi.useRealTimers();
});
