let token = "";

/** A reply that is no success. Status 0 stands for no reply at all. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Takes the token that `cudiag open` put in the address out of it, and keeps it for this tab. */
export function adoptToken() {
  const offered = /^#token=([\w.~+/=-]+)/.exec(location.hash);
  if (offered) {
    token = offered[1];
    history.replaceState(null, "", "#/");
  }
  try {
    token = token || sessionStorage.getItem("token") || "";
    sessionStorage.setItem("token", token);
  } catch (_) {
    // Where storage is blocked, the token lasts as long as the page.
  }
}

/**
 * @param {string} method
 * @param {string} path Under /api/v1.
 * @param {object} [body]
 * @returns {Promise<Response>}
 */
export async function request(method, path, body) {
  /** @type {Record<string, string>} */
  const headers = {};
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`api/v1${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new ApiError(0, "The daemon does not answer.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail || `The daemon answered with status ${response.status}.`);
}

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export async function get(path) {
  return (await request("GET", path)).json();
}

/**
 * For a view that fetches as it draws: of several overlapping requests, only the last one made is heard.
 * @template T
 * @param {(value: T) => void} onValue
 * @param {(error: unknown) => void} onError
 * @returns {(promise: Promise<T>) => Promise<void>}
 */
export function latestOnly(onValue, onError) {
  let turns = 0;
  return (promise) => {
    const turn = ++turns;
    return promise.then(
      (value) => (turn === turns ? onValue(value) : undefined),
      (error) => (turn === turns ? onError(error) : undefined),
    );
  };
}

/** @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  return message.charAt(0).toUpperCase() + message.slice(1);
}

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
