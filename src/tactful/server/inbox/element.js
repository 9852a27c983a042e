// <tactful-inbox token="…">: a bell, its list, and the banner.

import { Alerts } from "./alerts.js";
import { Banner } from "./banner.js";
import { h, icon, setText } from "./dom.js";
import { Panel } from "./panel.js";
import { Session } from "./session.js";
import { wordsFor } from "./words.js";

// An adopted sheet needs nothing of the page's style-src, and is there before the first paint.
const sheet = new CSSStyleSheet();
sheet.replaceSync(await (await fetch(new URL("inbox.css", import.meta.url))).text());

class TactfulInbox extends HTMLElement {
  static observedAttributes = ["token"];
  #session = null;
  #view = null;
  #alerts = null;
  #attached = null;
  #toldUnread = null;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [sheet];
  }

  get token() {
    return this.getAttribute("token");
  }

  set token(value) {
    if (value) this.setAttribute("token", value);
    else this.removeAttribute("token");
  }

  get unread() {
    return this.#session?.unread ?? 0;
  }

  // For signing out: this browser gets no more pushes.
  async unsubscribe() {
    await this.#alerts?.switch(false);
    this.#draw();
  }

  connectedCallback() {
    if (Object.hasOwn(this, "token")) { // set before the element was defined
      const { token } = this;
      delete this.token;
      this.token = token;
    }
    this.#attached = new AbortController();
    const { signal } = this.#attached;
    const place = () => this.#view?.panel.isOpen && this.#view.panel.placeBy(this.#view.bell);
    addEventListener("resize", place, { signal });
    addEventListener("scroll", place, { signal, capture: true, passive: true });
    addEventListener("pagehide", () => this.#session?.close(), { signal });
    addEventListener("pageshow", (event) => event.persisted && this.#start(), { signal });
    this.#start();
  }

  disconnectedCallback() {
    this.#attached.abort();
    this.#attached = null;
    this.#stop();
  }

  attributeChangedCallback(name, before, after) {
    if (this.#attached && before !== after) this.#start();
  }

  #stop() {
    this.#session?.close();
    this.#view?.banner.remove();
    this.shadowRoot.replaceChildren();
    this.#session = this.#view = null;
  }

  // A new token may be another person's, so nothing of the last one stays on screen.
  async #start() {
    this.#stop();
    if (!this.token) return;
    const alerts = (this.#alerts = new Alerts());
    const session = (this.#session = new Session(this.token, {
      onChange: () => this.#draw(),
      onArrival: (arrived, isOwn) => this.#announce(arrived, isOwn),
      onExpiry: () => this.#tell("expired"),
    }));
    this.#view = this.#build(session, alerts);
    this.#draw();
    if (!(await session.start())) return;
    await alerts.attach(session.api, session.me, this.getAttribute("service-worker"));
    this.#draw();
  }

  #build(session, alerts) {
    const words = wordsFor(this.closest("[lang]")?.lang, this.words);
    const actions = {
      mark: (state, item) => session.mark(state, [item]),
      readAll: () => session.readAll(),
      filter: (filter) => session.list(filter),
      more: () => session.listMore(),
      open: (item) => this.#open(item),
      switchAlerts: () => alerts.switch().then(() => this.#draw()),
    };
    const count = h("span", { class: "count", part: "count", "aria-hidden": "true" });
    const picture = h("slot", { name: "icon" }, icon("bell"));
    const bell = h("button", { class: "bell", part: "bell", "aria-haspopup": "dialog" }, picture, count);
    const panel = new Panel(words, actions);
    const banner = new Banner(words, actions, sheet, document.getElementById(this.getAttribute("banner") ?? ""));
    const announcer = h("div", { class: "unseen", "aria-live": "polite" });
    bell.popoverTargetElement = panel.element;
    panel.element.addEventListener("beforetoggle", ({ newState }) => {
      if (newState === "open") {
        panel.placeBy(bell);
        session.list();
      } else {
        session.stopListing();
        if (panel.element.matches(":focus-within")) bell.focus(); // which browsers fail to do in a shadow tree
      }
    });
    this.shadowRoot.append(bell, panel.element, announcer, ...(banner.holder ? [] : [banner.element]));
    return { words, bell, count, panel, banner, announcer };
  }

  #draw() {
    if (!this.#view) return;
    const { words, bell, count, panel, banner } = this.#view;
    const { unread, pins } = this.#session;
    const number = (value) => value.toLocaleString(words.locale);
    setText(count, unread > 99 ? `${number(99)}+` : number(unread));
    count.hidden = !unread;
    bell.ariaLabel = unread ? `${words.title}, ${words.unread.replace("#", number(unread))}` : words.title;
    panel.draw(this.#session, this.#alerts);
    if (banner.draw(pins)) bell.focus({ preventScroll: true });
    if (unread !== this.#toldUnread) this.#tell("unread", { unread: (this.#toldUnread = unread) });
  }

  #announce(arrived, isOwn) {
    const isWanted = this.#tell("notification", arrived);
    if (arrived.inbox === "shown") this.#view?.announcer.replaceChildren(arrived.item.title);
    if (isWanted && isOwn && arrived.desktop) this.#alerts.popUp(arrived.item, (item) => this.#open(item));
    if (isWanted && isOwn && arrived.sound) this.#alerts.chime();
  }

  // Returns whether the browser should follow the link.
  #open(item) {
    this.#session?.mark("read", [item]);
    if (this.#view?.panel.isOpen) this.#view.panel.element.hidePopover();
    return this.#tell("open", { item });
  }

  #tell(name, detail) {
    const options = { detail, bubbles: true, composed: true, cancelable: true };
    return this.dispatchEvent(new CustomEvent(`tactful-${name}`, options));
  }
}

if (!customElements.get("tactful-inbox")) customElements.define("tactful-inbox", TactfulInbox);
