// All that the element shows: the bell, its list and the banner.

import { Banner } from "./banner.js";
import { dropSecondClicks, h, icon, setText } from "./dom.js";
import { counted } from "./language.js";
import { Panel } from "./panel.js";
import { persist } from "./retry.js";

// An adopted sheet needs nothing of the page's style-src, and is there before the first paint.
const sheet = new CSSStyleSheet();
await persist(async () => {
  const response = await fetch(new URL("inbox.css", import.meta.url));
  if (!response.ok) throw new Error(`Tactful answered ${response.status}.`);
  sheet.replaceSync(await response.text());
});

export class View {
  #removing = new AbortController();

  // `commands` holds a function for each thing that a person can do.
  constructor(root, words, commands) {
    Object.assign(this, { root, words });
    this.count = h("span", { class: "count", part: "count", "aria-hidden": "true" });
    const picture = h("slot", { name: "icon" }, icon("bell"), icon("offline"));
    this.bell = h("button", { class: "bell", "aria-haspopup": "dialog", dir: words.dir }, picture, this.count);
    this.panel = new Panel(words, commands);
    this.banner = new Banner(words, commands, sheet, this.bell);
    this.announcer = h("div", { class: "unseen", "aria-live": "polite" });

    const panel = (this.bell.popoverTargetElement = this.panel.element);
    panel.addEventListener("beforetoggle", ({ newState }) => {
      if (newState === "open") this.panel.placeBy(this.bell);
      else if (panel.matches(":focus-within")) this.bell.focus(); // which browsers fail to do in a shadow tree
    });
    panel.addEventListener("toggle", () => commands.showList(this.panel.isOpen));
    dropSecondClicks([panel, this.banner.element], this.#removing.signal);
    root.adoptedStyleSheets = [sheet];
    root.append(this.bell, panel, this.announcer);
  }

  draw(session, alerts, bannerHome) {
    this.#drawBell(session);
    this.panel.draw(session, alerts);
    this.banner.draw(session, bannerHome);
  }

  place() {
    if (this.panel.isOpen) this.panel.placeBy(this.bell);
  }

  closeList() {
    if (this.panel.isOpen) this.panel.element.hidePopover();
  }

  announce(text) {
    this.announcer.replaceChildren(text);
  }

  remove() {
    this.#removing.abort();
    this.banner.remove();
    this.root.replaceChildren();
  }

  #drawBell({ unread, status }) {
    const { words, bell, count } = this;
    const isOffline = status === "lost" || status === "expired";
    setText(count, Math.min(unread, 99).toLocaleString(words.locale) + (unread > 99 ? "+" : ""));
    count.hidden = !unread;
    bell.part = isOffline ? "bell offline" : "bell";
    bell.title = isOffline ? words[status] : "";
    bell.ariaLabel = [words.title, unread && counted(words, "unread", unread), bell.title].filter(Boolean).join(", ");
  }
}
