// The controls above the list that choose what it shows.

import { h, icon } from "./dom.js";

export class Filters {
  #topics = new Set(); // on offer: the patterns that have a label, then any other topic that has been seen
  #labels = {};

  constructor(words, commands) {
    const checkbox = (name) =>
      h("input", { type: "checkbox", change: ({ target }) => commands.filter({ [name]: target.checked }) });
    const leaveThread = () => commands.filter({ thread: null });
    const change = () => commands.filter({ topic: this.topic.value || null });
    this.topic = h("select", { "aria-label": words.topic, change }, new Option(words.allTopics, ""));
    this.showsHidden = checkbox("showsHidden");
    this.archived = checkbox("archived");
    this.back = h("button", { class: "plain back", click: leaveThread }, icon("back"), words.back);
    this.choices = [
      h("span", { class: "choice" }, this.topic, icon("down")),
      h("label", {}, this.showsHidden, words.showAll),
      h("label", {}, this.archived, words.archived),
    ];
    this.element = h("div", { class: "filters" }, this.back, ...this.choices);
  }

  draw(listing, labels) {
    const { topic, archived, thread } = listing.filter;
    this.#labels = labels;
    for (const [pattern, label] of Object.entries(labels)) this.#offer(pattern, label);
    for (const item of listing.items ?? []) if (!this.labelOf(item.topic)) this.#offer(item.topic);
    if (topic) this.#offer(topic);
    if (this.topic.value !== (topic ?? "")) this.topic.value = topic ?? "";
    this.showsHidden.checked = listing.includesHidden;
    this.showsHidden.disabled = topic !== null;
    this.archived.checked = archived;
    this.back.hidden = !thread;
    for (const choice of this.choices) choice.hidden = Boolean(thread);
  }

  // That of the most specific pattern, short of the one for everything.
  labelOf(topic) {
    const parts = topic.split(".");
    const wider = parts.map((_, depth) => `${parts.slice(0, depth).join(".")}.*`).slice(1).reverse();
    const pattern = [topic, ...wider].find((each) => Object.hasOwn(this.#labels, each));
    return pattern && this.#labels[pattern];
  }

  #offer(pattern, label = pattern) {
    if (pattern === "*" || this.#topics.has(pattern)) return;
    this.#topics.add(pattern);
    this.topic.append(new Option(label, pattern));
  }
}
