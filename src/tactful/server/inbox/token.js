// One person's token through its renewals.

import { identify, Refused } from "./api.js";
import { pause, persist } from "./retry.js";

const USUAL_RENEWAL = 1500; // one that takes no longer goes unnoticed
const LONGEST_PAUSE = 30_000;

// Raises `valid` when a token has been checked, `expired` until the page gives one that works,
// `late` when that takes long, and `foreign` if the page gives that of another person or tenant.
export class Token extends EventTarget {
  me = null;
  validity = AbortSignal.abort(); // ends when the token is refused or replaced
  isRefused = false;
  isLate = false; // there has been no valid token for a while
  isInDoubt = false; // the page gave a token a while ago, and it may be somebody else's
  #value = null;
  #closed;
  #validity = null;
  #asking = null;
  #timers = {};

  constructor(closed) {
    super();
    this.#closed = closed;
  }

  get isValid() {
    return !this.validity.aborted;
  }

  async replace(given) {
    const value = (this.#value = given.trim());
    this.isRefused = false;
    this.#invalidate();
    this.#setUnlessAccepted("isInDoubt");
    const isCurrent = () => value === this.#value && !this.isValid && !this.#closed.aborted;
    const check = () => identify(value).catch((error) => (error instanceof Refused ? null : Promise.reject(error)));
    const me = await persist(() => isCurrent() && check());
    if (!isCurrent()) return;
    if (!me) this.refuse(value);
    else if (this.me && (me.id !== this.me.id || me.tenant !== this.me.tenant)) this.#raise("foreign");
    else this.#accept(me);
  }

  refuse(value) {
    if (value !== this.#value) return;
    this.isRefused = true;
    this.#invalidate();
    if (!this.#asking) this.#askForAnother();
  }

  async whenValid(signal) {
    while (!this.isValid) {
      signal.throwIfAborted();
      await new Promise((resolve) => {
        this.addEventListener("valid", resolve, { once: true, signal });
        signal.addEventListener("abort", resolve);
      });
    }
    return this.#value;
  }

  #accept(me) {
    Object.values(this.#timers).forEach((timer) => clearTimeout(timer));
    this.#timers = {};
    this.#asking = null;
    this.#validity = new AbortController();
    this.validity = AbortSignal.any([this.#closed, this.#validity.signal]);
    Object.assign(this, { me, isLate: false, isInDoubt: false });
    this.#raise("valid");
  }

  #invalidate() {
    this.#validity?.abort();
    if (this.isLate) this.#raise("late");
    this.#setUnlessAccepted("isLate");
  }

  #setUnlessAccepted(flag) {
    this.#timers[flag] ??= setTimeout(() => {
      this[flag] = true;
      this.#raise("late");
    }, USUAL_RENEWAL);
  }

  // The pauses go on growing while the page answers with tokens that are refused too.
  async #askForAnother() {
    const round = (this.#asking = Symbol());
    for (let asked = 0; this.#asking === round && !this.#closed.aborted; asked++) {
      if (this.isRefused) this.#raise("expired");
      await pause(Math.min(2000 * 2 ** asked, LONGEST_PAUSE));
    }
  }

  #raise(name) {
    if (!this.#closed.aborted) this.dispatchEvent(new Event(name));
  }
}
