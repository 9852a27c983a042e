// One stream for all the tabs of a browser, which allows only six HTTP/1.1 connections to a server.
// A visible tab holds it, if there is one, and tells the others. So its visibility is the person's presence.

import { ROOT } from "./api.js";
import { follow } from "./stream.js";

const WAIT_FOR_HOLDER = 1000; // it may be frozen, and never answer

// `onEvent` also learns whether this tab is the one that should make a noise about it.
export function shareStream(api, signal, onEvent) {
  let cursor = null;
  let status = null; // the last event that says how things stand
  const take = (event, isOwn) => {
    const isBehind = event.id && cursor && BigInt(event.id) <= BigInt(cursor);
    if (event.name === "notification" && isBehind) return; // two tabs saw it during a handover
    if (event.name !== "notification") status = event;
    cursor = event.id ?? cursor;
    onEvent(event, isOwn);
  };
  if (!navigator.locks) return follow(api, signal, () => cursor, (event) => take(event, true)); // plain http://

  const name = `tactful ${ROOT} ${api.id}`;
  const others = new BroadcastChannel(name);
  let turn = null;
  let holder = null;
  const holds = () => holder === turn && !signal.aborted;
  const offer = () => others.postMessage({ name: "offer", id: cursor });

  function queue(steal) {
    turn?.abort();
    const mine = (turn = new AbortController());
    const stop = AbortSignal.any([signal, mine.signal]);
    const hold = () => {
      if (stop.aborted) return;
      holder = mine;
      if (document.hidden) offer();
      follow(api, stop, () => cursor, (event) => {
        others.postMessage(event);
        take(event, true);
      });
      return new Promise((release) => stop.addEventListener("abort", release));
    };
    navigator.locks.request(name, steal ? { steal } : { signal: stop }, hold).catch((error) => {
      if (stop.aborted) return;
      if (error.name === "AbortError") queue(false); // another tab took over
      else hold(); // locks are denied along with cookies
    });
  }

  function claim() {
    if (!document.hidden && !holds() && !signal.aborted) queue(true);
  }

  function welcome() {
    if (status) others.postMessage(status);
    if (document.hidden) offer();
  }

  others.onmessage = ({ data: event }) => {
    if (event.name === "hello") return holds() && welcome();
    if (event.name !== "offer") return take(event, false);
    cursor ??= event.id;
    claim();
  };
  document.addEventListener("visibilitychange", () => (holds() && document.hidden ? offer() : claim()), { signal });
  signal.addEventListener("abort", () => others.close());
  queue(false);
  others.postMessage({ name: "hello" });
  setTimeout(() => cursor ?? claim(), WAIT_FOR_HOLDER);
}
