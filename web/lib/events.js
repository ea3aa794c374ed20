import { request } from "./api.js";

/**
 * Reads the daemon's server-sent events until they end. EventSource cannot send the token, so this uses fetch.
 * A hidden tab lets its stream go, since a browser allows only six connections to one host.
 * @param {(name: string, data: {step?: string, error?: string}) => void} onEvent
 */
export async function readEvents(onEvent) {
  const { body } = await request("GET", "/events");
  if (!body) return;
  const reader = body.getReader();
  const letGo = () => document.hidden && reader.cancel();
  document.addEventListener("visibilitychange", letGo);
  try {
    const decoder = new TextDecoder();
    let unread = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const blocks = (unread + decoder.decode(chunk.value, { stream: true })).split("\n\n");
      unread = blocks.pop() || "";
      for (const block of blocks) {
        const name = /^event: ?(.*)/m.exec(block);
        const data = /(?:^|\n)data: ?([^\n]*)/.exec(block);
        if (name && data) onEvent(name[1], JSON.parse(data[1]));
      }
    }
  } finally {
    document.removeEventListener("visibilitychange", letGo);
  }
}
