// What one token sees and does. It keeps the state, and knows nothing of how that is drawn.

import { Api, persist } from "./api.js";
import { shareStream } from "./tabs.js";

const PAGE = 20;
const LARGEST_PAGE = 1000;

export class Session {
  status = "connecting"; // then "live", "lost" or "expired"
  me = null;
  unread = 0;
  pins = [];
  items = null; // loaded only while the list is open
  hasMore = false;
  hasFailed = false;
  filter = { topic: null, include_hidden: false };
  #wanted = 0;
  #stop = new AbortController();
  #isLoading = false;
  #isStale = false;

  constructor(token, { onChange, onArrival, onExpiry }) {
    this.onChange = () => this.#stop.signal.aborted || onChange();
    this.onArrival = onArrival;
    this.api = new Api(token, this.#stop.signal, () => {
      this.status = "expired";
      this.onChange();
      this.close();
      onExpiry();
    });
  }

  // Resolves to whether it got through before it was closed.
  async start() {
    const { signal } = this.#stop;
    this.me = await persist(() => this.api.me(), signal);
    if (signal.aborted) return false;
    shareStream(this.api, signal, (event, isOwn) => this.#take(event, isOwn));
    this.#load();
    return true;
  }

  close() {
    this.#stop.abort();
  }

  list(filter = {}) {
    Object.assign(this.filter, filter);
    this.#wanted = PAGE;
    this.#load();
  }

  listMore() {
    this.#wanted += PAGE;
    this.#load();
  }

  stopListing() {
    this.#wanted = 0;
  }

  mark(state, items) {
    return this.#act(() => this.api.change("POST", "mark", { state, ids: items.map((item) => item.id) }));
  }

  // By id, since a bare mark would also stop the emails of topics that never show in the inbox.
  readAll() {
    return this.#act(async () => {
      for await (const page of this.#pages({ ...this.filter, unread: true }, Infinity)) {
        await this.api.change("POST", "mark", { state: "read", ids: page.items.map((item) => item.id) });
      }
    });
  }

  #take({ name, data }, isOwn) {
    if (name === "notification") return this.onArrival(data, isOwn);
    this.status = name === "lost" ? "lost" : "live";
    if (name === "state") {
      this.unread = data.unread;
      this.#load();
    }
    this.onChange();
  }

  async #act(change) {
    this.hasFailed = await change().then(() => false, () => true);
    this.onChange();
    this.#load();
  }

  // The server's word replaces ours after every change, one load at a time.
  async #load() {
    this.#isStale = true;
    if (this.#isLoading || !this.me) return;
    this.#isLoading = true;
    while (this.#isStale) {
      this.#isStale = false;
      await persist(() => Promise.all([this.#loadPins(), this.#loadItems()]), this.#stop.signal);
      this.onChange();
    }
    this.#isLoading = false;
  }

  async #loadPins() {
    ({ items: this.pins, unread: this.unread } = await this.api.inbox({ pinned: true, limit: PAGE }));
  }

  async #loadItems() {
    if (!this.#wanted) return;
    const pages = [];
    for await (const page of this.#pages({ ...this.filter }, this.#wanted)) pages.push(page);
    this.items = pages.flatMap((page) => page.items);
    this.hasMore = pages.at(-1).cursor !== null;
  }

  async *#pages(query, count) {
    let cursor;
    for (let left = count; left > 0 && cursor !== null; left -= LARGEST_PAGE) {
      const page = await this.api.inbox({ ...query, cursor, limit: Math.min(left, LARGEST_PAGE) });
      cursor = page.cursor;
      yield page;
    }
  }
}
