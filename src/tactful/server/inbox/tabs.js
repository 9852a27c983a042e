// One stream for all the tabs of a browser, which allows only six HTTP/1.1 connections to a server.
// A visible tab holds it, if there is one, and tells the others. So its visibility is the person's presence.

import { ROOT } from "./api.js";
import { follow } from "./stream.js";

const WAIT_FOR_HOLDER = 1000; // it may be frozen, and never answer
const ALERT_MEMORY = 30_000;

// `onEvent` also learns whether this tab is the one that should make a noise about it.
// Only a tab with a valid token holds the stream. The others go on listening, so a renewal misses nothing.
export function shareStream(api, token, signal, onEvent) {
  const place = { cursor: null, openTab: null };
  let status = null; // the last event that says how things stand
  const take = (event, isOwn) => {
    const isBehind = event.id && place.cursor && BigInt(event.id) <= BigInt(place.cursor);
    if (event.name === "notification" && isBehind) return; // two tabs saw it during a handover
    if (event.name !== "notification") status = event;
    place.cursor = event.id ?? place.cursor;
    onEvent(event, isOwn);
  };
  const withEachToken = (start) => {
    token.addEventListener("valid", start);
    start();
  };
  const followAlone = () => follow(api, token.validity, place, (event) => take(event, true));
  if (!navigator.locks) return withEachToken(followAlone); // plain http://

  const name = JSON.stringify(["tactful", ROOT, token.me.id, token.me.tenant]);
  const others = new BroadcastChannel(name);
  let turn = null;
  let holder = null;
  const holds = () => holder === turn && token.isValid;
  const offer = () => others.postMessage({ name: "offer", id: place.cursor });

  function queue(steal) {
    turn?.abort();
    const mine = (turn = new AbortController());
    const stop = AbortSignal.any([token.validity, mine.signal]);
    const hold = () => {
      if (stop.aborted) return;
      holder = mine;
      if (document.hidden) offer();
      follow(api, stop, place, (event) => {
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
    if (!document.hidden && !holds() && token.isValid) queue(true);
  }

  function welcome() {
    if (status) others.postMessage(status);
    if (document.hidden) offer();
  }

  others.onmessage = ({ data: event }) => {
    if (event.name === "hello") return holds() && welcome();
    if (event.name !== "offer") return take(event, false);
    place.cursor ??= event.id;
    claim();
  };
  document.addEventListener("visibilitychange", () => (holds() && document.hidden ? offer() : claim()), { signal });
  signal.addEventListener("abort", () => others.close());
  withEachToken(() => {
    queue(false);
    others.postMessage({ name: "hello" });
    setTimeout(() => place.cursor ?? claim(), WAIT_FOR_HOLDER);
  });
}

// The streams of different tenants may bring the same item. The first tab to ask for it may alert.
export function onceInBrowser(item, alert) {
  if (!navigator.locks) return alert();
  const alertIfFirst = (lock) => lock && (alert(), new Promise((release) => setTimeout(release, ALERT_MEMORY)));
  navigator.locks.request(`tactful ${ROOT} ${item.id}`, { ifAvailable: true }, alertIfFirst).catch(alert);
}
