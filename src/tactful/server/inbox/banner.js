// Pinned notifications, until they are dismissed.

import { h, reconcile } from "./dom.js";
import { pinRow } from "./rows.js";

const SHOWN = 3; // the next moves up when one is dismissed

export class Banner {
  // It goes into `home`, an element of the page. Without one, it floats at the foot of the window.
  constructor(words, actions, sheet, home) {
    this.create = (item) => pinRow(item, words, actions);
    this.element = h("section", { class: "banner", part: "banner", "aria-label": words.pinned, hidden: "" });
    if (home) {
      this.holder = home.appendChild(h("div"));
      this.holder.attachShadow({ mode: "open" }).append(this.element);
      this.holder.shadowRoot.adoptedStyleSheets = [sheet];
    } else {
      this.element.popover = "manual"; // the top layer, where no ancestor clips it
    }
  }

  // Returns whether that took the focus away.
  draw(pins) {
    const { element } = this;
    const hadFocus = element.matches(":focus-within");
    reconcile(element, pins.slice(0, SHOWN), this.create);
    element.hidden = !pins.length;
    if (element.popover && element.isConnected) element.togglePopover(pins.length > 0);
    return hadFocus && !element.matches(":focus-within");
  }

  remove() {
    this.holder?.remove();
  }
}
