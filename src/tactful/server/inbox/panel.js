// The list that opens under the bell.

import { h, icon, reconcile, setText } from "./dom.js";
import { listRow, updateRow } from "./rows.js";

const GAP = 8;

export class Panel {
  #topics = new Set(); // in the filter: the patterns that have a label, then any other topic that has been seen

  constructor(words, actions) {
    this.words = words;
    this.actions = actions;
    const filter = () => actions.filter({ topic: this.topic.value || null, include_hidden: this.all.checked });
    const close = { class: "round", "aria-label": words.close, click: () => this.element.hidePopover() };
    this.topic = h("select", { "aria-label": words.topic, change: filter }, new Option(words.allTopics, ""));
    this.all = h("input", { type: "checkbox", change: filter });
    this.readAll = h("button", { class: "plain", click: actions.readAll }, words.markAllRead);
    this.notice = h("p", { class: "notice", role: "status" });
    this.list = h("ul", { role: "list" });
    this.empty = h("div", { class: "empty" }, icon("check"), h("p", {}, words.empty));
    this.more = h("button", { class: "plain more", click: actions.more }, words.more);
    this.alerts = h("button", { class: "plain", click: actions.switchAlerts });
    const choice = h("span", { class: "choice" }, this.topic, icon("down"));
    this.element = h(
      "div",
      { class: "panel", part: "panel", popover: "", role: "dialog", "aria-label": words.title },
      h("div", { class: "head" }, h("h2", {}, words.title), this.readAll, h("button", close, icon("close"))),
      h("div", { class: "filters" }, choice, h("label", {}, this.all, words.showAll)),
      this.notice,
      h("div", { class: "scroller" }, this.list, this.empty, this.more),
      h("div", { class: "foot" }, this.alerts, h("slot", { name: "footer" })),
    );
  }

  get isOpen() {
    return this.element.matches(":popover-open");
  }

  // Under the bell or over it, wherever there is more room. The style sheet keeps it within the sides.
  placeBy(bell) {
    const { top, bottom, left, right } = bell.getBoundingClientRect();
    const { clientWidth } = document.documentElement;
    const isBelow = top + bottom < innerHeight;
    const { style } = this.element;
    style.insetBlock = isBelow ? `${bottom + GAP}px auto` : `auto ${innerHeight - top + GAP}px`;
    style.setProperty("--room", `${(isBelow ? innerHeight - bottom : top) - 2 * GAP}px`);
    style.setProperty("--left", left + right < clientWidth ? `${left}px` : `calc(${right}px - var(--width))`);
  }

  draw(session, alerts) {
    const { words } = this;
    const items = session.items ?? [];
    const labels = session.me?.topics ?? {};
    const create = (item) => listRow(item, labelOf(item.topic, labels), words, this.actions);
    reconcile(this.list, items, create).forEach((row, index) => updateRow(row, items[index], words));
    const unlabelled = items.filter(({ topic }) => !labelOf(topic, labels)).map(({ topic }) => [topic, topic]);
    for (const [pattern, label] of [...Object.entries(labels), ...unlabelled]) this.#offer(pattern, label);

    this.empty.hidden = session.items?.length !== 0;
    this.more.hidden = !session.hasMore;
    // Not `disabled`, which would drop the focus of whoever just pressed it.
    this.readAll.ariaDisabled = !session.unread && items.every((item) => item.read_at);
    const trouble = alerts.trouble ?? (session.hasFailed && "failed");
    setText(this.notice, words[session.status] ?? words[trouble] ?? "");
    this.alerts.hidden = !alerts.offer;
    setText(this.alerts, words[alerts.offer] ?? "");
  }

  #offer(pattern, label) {
    if (pattern === "*" || this.#topics.has(pattern)) return;
    this.#topics.add(pattern);
    this.topic.append(new Option(label, pattern));
  }
}

// That of the most specific pattern, short of the one for everything.
function labelOf(topic, labels) {
  const parts = topic.split(".");
  const wider = parts.map((_, depth) => `${parts.slice(0, depth).join(".")}.*`).slice(1).reverse();
  return [topic, ...wider].filter((pattern) => Object.hasOwn(labels, pattern)).map((pattern) => labels[pattern])[0];
}
