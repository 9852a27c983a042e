// What a notification says and offers, in the list and on the banner alike.

import { h, Rows, safeLink, setAttribute, setText, showText } from "./dom.js";

export class Content {
  item = null;
  #isExpanded = false;

  constructor(words, commands) {
    this.words = words;
    this.link = h("a", { class: "link", ...following((event) => commands.open(event, this.item)) });
    this.plainTitle = h("span");
    this.title = h("p", { class: "title", dir: "auto" });
    this.body = h("p", { class: "body", dir: "auto" });
    this.expand = h("button", { class: "plain expand", hidden: "", click: () => this.#toggle() });
    const links = h("span", { class: "links" });
    const follow = (event, action) => commands.open(event, this.item, action);
    this.links = new Rows(links, (_, index) => index, () => new ActionLink(follow));
    const acknowledge = () => commands.acknowledge(this.item);
    this.acknowledge = h("button", { class: "action acknowledge", part: "action", click: acknowledge });
    this.actions = h("div", { class: "actions" }, this.acknowledge, links);
    this.element = h("div", { class: "text" }, this.title, this.body, this.expand, this.actions);
  }

  draw(item) {
    this.item = item;
    const href = safeLink(item.link);
    const title = href ? this.link : this.plainTitle;
    setAttribute(this.link, "href", href);
    setText(title, item.title);
    if (!title.parentNode) this.title.replaceChildren(title);
    showText(this.body, item.body);
    const actions = item.actions.filter((action) => safeLink(action.link));
    this.links.draw(actions);
    showText(this.acknowledge, item.can_acknowledge && this.words.acknowledge);
    this.actions.hidden = !item.can_acknowledge && !actions.length;
  }

  // Measures all the texts before it changes any, which takes one layout and not one for each.
  static offerToExpand(contents) {
    const isCut = (text) => text.scrollHeight > text.clientHeight + 4; // tall letters overhang a line a little
    const needs = contents.map((each) => each.#isExpanded || isCut(each.title) || isCut(each.body));
    contents.forEach((each, index) => each.#drawExpand(needs[index]));
  }

  // Only this button changes a row's height. If focus or hover did, the row below would move away from under a click.
  #toggle() {
    this.#isExpanded = this.element.classList.toggle("expanded");
    this.#drawExpand(true);
  }

  #drawExpand(isNeeded) {
    this.expand.ariaExpanded = this.#isExpanded;
    showText(this.expand, isNeeded && (this.#isExpanded ? this.words.collapse : this.words.expand));
  }
}

// One of an event's `actions`.
class ActionLink {
  constructor(follow) {
    const listeners = following((event) => follow(event, this.action));
    this.element = h("a", { class: "action", part: "action", dir: "auto", ...listeners });
  }

  draw(action) {
    this.action = action;
    setAttribute(this.element, "href", safeLink(action.link));
    setText(this.element, action.label);
  }
}

// A link is followed with the left or the middle button.
function following(listener) {
  return { click: listener, auxclick: (event) => event.button === 1 && listener(event) };
}
