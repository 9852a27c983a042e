// What one person sees and does. It keeps the state, and knows nothing of how that is drawn.

import { Api } from "./api.js";
import { Listing } from "./listing.js";
import { persist } from "./retry.js";
import { shareStream } from "./tabs.js";
import { Token } from "./token.js";

const MOST_PINS = 1000;
const MARKS_AT_ONCE = 1000; // a request that outlives its page may hold 64 KiB

export class Session {
  unread = 0;
  pins = [];
  hasFailed = false;
  #closing = new AbortController();
  #connection = "connecting";
  #isLoading = false;
  #isStale = false;

  constructor({ onChange, onArrival }) {
    const { signal } = this.#closing;
    this.onChange = () => signal.aborted || onChange();
    this.onArrival = onArrival;
    this.token = new Token(signal);
    this.api = new Api(this.token);
    this.listing = new Listing(this.api);
    const follow = () => shareStream(this.api, this.token, signal, (event, isOwn) => this.#take(event, isOwn));
    this.token.addEventListener("valid", follow, { once: true });
    this.token.addEventListener("valid", () => this.#load());
    this.token.addEventListener("late", () => {
      if (this.token.isInDoubt) this.#forget();
      this.onChange();
    });
  }

  // "connecting", "live", "lost" or "expired".
  get status() {
    if (!this.token.isLate) return this.#connection;
    return this.token.isRefused ? "expired" : "lost";
  }

  close() {
    this.#closing.abort();
  }

  // Takes a function that changes the listing.
  list(change) {
    change(this.listing);
    this.onChange();
    this.#load();
  }

  // A row that stands for a thread is marked whole, but one unread notification is enough to make it unread.
  mark(state, item) {
    return this.#act(async () => {
      const isWhole = item.count > 1 && state !== "unread";
      const unread = state === "read" || null;
      await this.#markIds(state, isWhole ? await this.listing.idsOf(item, { unread }) : [item.id]);
    });
  }

  readAll() {
    return this.#act(async () => this.#markIds("read", await this.listing.unreadIds()));
  }

  acknowledge(item) {
    return this.#act(async () => {
      await this.api.change("POST", "acknowledge", { item: item.id });
      await this.#markIds("read", [item.id]);
    });
  }

  async #markIds(state, ids) {
    for (let start = 0; start < ids.length; start += MARKS_AT_ONCE) {
      await this.api.change("POST", "mark", { state, ids: ids.slice(start, start + MARKS_AT_ONCE) });
    }
  }

  async #act(change) {
    this.hasFailed = await change().then(() => false, () => true);
    this.onChange();
    this.#load();
  }

  #take({ name, data }, isOwn) {
    if (name === "notification") {
      if (data.inbox) this.listing.extend(1); // or it would push the last row out from under its reader
      return this.onArrival(data, isOwn);
    }
    if (name === "state") {
      if (this.#connection === "lost") this.hasFailed = false;
      if (!this.token.isInDoubt) this.unread = data.unread;
      this.#load();
    }
    this.#connection = name === "lost" ? "lost" : "live";
    this.onChange();
  }

  #forget() {
    Object.assign(this, { unread: 0, pins: [] });
    this.listing.narrow({});
  }

  // The server's word replaces ours after every change, one load at a time.
  async #load() {
    this.#isStale = true;
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#isStale && this.token.isValid) {
      this.#isStale = false;
      await persist(() => Promise.all([this.#loadPins(), this.listing.load()]), this.token.validity);
      this.onChange();
    }
    this.#isLoading = false;
  }

  async #loadPins() {
    ({ items: this.pins, unread: this.unread } = await this.api.inbox({ pinned: true, limit: MOST_PINS }));
  }
}
