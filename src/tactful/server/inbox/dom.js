// Building elements. Text only ever becomes text nodes: nothing here parses markup.

const ICONS = {
  bell: "M6 10a6 6 0 0 1 12 0c0 4 1.2 5.8 2 7H4c.8-1.2 2-3 2-7Zm4 10.5h4",
  check: "m5 12.5 4.5 4.5L19 7.5",
  close: "m6.5 6.5 11 11m0-11-11 11",
  down: "m5 9 7 7 7-7",
  pin: "M9 4h6l-.5 6 3 4h-11l3-4L9 4Zm3 10v6",
  info: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18Zm0-10v5m0-8v.1",
  warning: "M12 4 2.5 20h19L12 4Zm0 6.5v4m0 2.7v.1",
  critical: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3L8.3 3ZM12 7.5V13m0 3.3v.1",
};

// A function among the attributes listens to the event of that name.
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

// Rewriting the same words would make a screen reader repeat them.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A link that could run a script is no link.
export function safeLink(link) {
  if (!link || !URL.canParse(link, document.baseURI)) return null;
  const url = new URL(link, document.baseURI);
  return ["https:", "http:", "mailto:", "tel:"].includes(url.protocol) ? url.href : null;
}

// Keeps the elements of items that stay, so that focus and scrolling survive an update.
export function reconcile(parent, items, create) {
  const old = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  const ids = new Set(items.map((item) => item.id));
  for (const [id, child] of old) if (!ids.has(id)) child.remove();
  let next = parent.firstElementChild;
  return items.map((item) => {
    const child = old.get(item.id) ?? create(item);
    child.dataset.id = item.id;
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
    return child;
  });
}
