// The server that these scripts came from, called with a recipient's token.

export const ROOT = new URL("..", import.meta.url);

export class Api {
  #token;
  #signal;
  #onRefused;

  constructor(token, signal, onRefused) {
    this.#token = token;
    this.#signal = signal;
    this.#onRefused = onRefused;
  }

  // Learns whose token it is, and so must come first.
  async me() {
    const me = await (await this.#fetch("me")).json();
    this.id = me.id;
    return me;
  }

  async inbox(query) {
    return (await this.#own("inbox", query)).json();
  }

  async stream(query, signal) {
    return (await this.#own("stream", query, { signal })).body;
  }

  // A change outlives the page, since following a link is what marks it as read.
  change(method, path, fields) {
    return this.#own(path, {}, { method, body: JSON.stringify(fields), keepalive: true, signal: null });
  }

  #own(path, query, options) {
    const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
    return this.#fetch(`recipients/${encodeURIComponent(this.id)}/${path}?${given}`, options);
  }

  async #fetch(path, options = {}) {
    const headers = { Authorization: `Bearer ${this.#token}` };
    if (options.body) headers["Content-Type"] = "application/json";
    const url = new URL(`v1/${path}`, ROOT);
    const response = await fetch(url, { headers, credentials: "omit", signal: this.#signal, ...options });
    if (response.ok) return response;
    if ([401, 403].includes(response.status) && !this.#signal.aborted) this.#onRefused();
    throw new Error(`Tactful answered ${response.status}: ${await response.text()}`);
  }
}

// Repeats `attempt` until it succeeds, with pauses that grow and are spread, so a restart causes no stampede.
export async function persist(attempt, signal) {
  for (let failures = 0; !signal.aborted; failures++) {
    try {
      return await attempt();
    } catch {
      await pause(Math.min(500 * 2 ** failures, 15_000));
    }
  }
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds * (0.5 + Math.random())));
}
