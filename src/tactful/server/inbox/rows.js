// One notification, in the list and on the banner.

import { h, icon, safeLink, setText } from "./dom.js";

const UNITS = { year: 31_536_000, month: 2_592_000, week: 604_800, day: 86_400, hour: 3600, minute: 60 };

export function listRow(item, topicLabel, words, actions) {
  const isUnread = () => row.classList.contains("unread");
  const toggle = () => actions.mark(isUnread() ? "read" : "unread", item);
  const readOnClick = (event) => isUnread() && !event.target.closest("a, button") && toggle();
  const time = h("time", { datetime: item.created_at, title: new Date(item.created_at).toLocaleString(words.locale) });
  const row = h(
    "li",
    { class: `item ${item.severity}`, part: "item", click: readOnClick },
    h("span", { class: "sign", role: "img", "aria-label": words[item.severity] }, icon(item.severity)),
    text(item, actions, h("p", { class: "meta" }, topicLabel && h("bdi", {}, topicLabel), time)),
    h("button", { class: "round toggle", click: toggle, "aria-describedby": `title-${item.id}` }, icon("check")),
  );
  row.querySelector(".title").id = `title-${item.id}`;
  return row;
}

export function updateRow(row, item, words) {
  row.classList.toggle("unread", !item.read_at);
  const toggle = row.querySelector(".toggle");
  toggle.title = toggle.ariaLabel = item.read_at ? words.markUnread : words.markRead;
  setText(row.querySelector("time"), ago(item.created_at, words.locale));
}

export function pinRow(item, words, actions) {
  const dismiss = { class: "round", title: words.dismiss, click: () => actions.mark("dismissed", item) };
  return h(
    "div",
    { class: `pin ${item.severity}`, part: "pin" },
    h("span", { class: "sign" }, icon(item.severity === "info" ? "pin" : item.severity)),
    text(item, actions),
    h("button", { ...dismiss, "aria-label": `${words.dismiss}: ${item.title}` }, icon("close")),
  );
}

function text(item, actions, meta) {
  const href = safeLink(item.link);
  const open = (event) => event.button < 2 && !actions.open(item) && event.preventDefault();
  const title = href ? h("a", { href, click: open, auxclick: open }, item.title) : item.title;
  return h(
    "div",
    { class: "text" },
    h("p", { class: "title", dir: "auto" }, title),
    item.body && h("p", { class: "body", dir: "auto" }, item.body),
    meta,
  );
}

function ago(time, locale) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? ["second", Infinity];
  return new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(-Math.floor(seconds / size), unit);
}
