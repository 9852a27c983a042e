// The reader's language: which words to use, in which direction, and how to say numbers, people and times.

import { h } from "./dom.js";
import { WORDS } from "./words.js";

const RIGHT_TO_LEFT = ["Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg"];
const UNITS = { year: 31_536_000, month: 2_592_000, week: 604_800, day: 86_400, hour: 3600, minute: 60 };

// The words for `element`, with their `locale` and `dir`. `own` replaces any of them, or brings another language.
export function wordsFor(element, own) {
  const locale = parsed(closest(element, "[lang]")?.lang);
  const known = WORDS[`${locale.language}-${locale.maximize().script}`] ?? WORDS[locale.language];
  // A `dir` that is as near as the `lang` is the page's own choice, which the inbox inherits.
  const isDirected = closest(element, "[lang], [dir]")?.hasAttribute("dir") ?? true;
  const dir = isDirected ? null : RIGHT_TO_LEFT.includes(locale.maximize().script) ? "rtl" : "ltr";
  return { ...WORDS.en, ...known, locale: known || own ? String(locale) : "en", dir, ...own };
}

export function counted(words, name, count) {
  const forms = words[name];
  const form = forms[new Intl.PluralRules(words.locale).select(count)] ?? forms.other ?? forms;
  return form.replace("#", count.toLocaleString(words.locale));
}

// "Bob", "Bob and Eve" or "Bob and 3 others", as nodes that keep each name in its own direction.
export function people(words, names, total) {
  const listed = total > 2 ? [names[0], counted(words, "others", total - 1)] : names;
  const parts = new Intl.ListFormat(words.locale).formatToParts(listed);
  return parts.map(({ type, value }) => (type === "element" ? h("bdi", {}, value) : value));
}

export function ago(words, time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? ["second", Infinity];
  return new Intl.RelativeTimeFormat(words.locale, { numeric: "auto" }).format(-Math.floor(seconds / size), unit);
}

// Also looks beyond the shadow trees that hold the element.
function closest(element, selector) {
  return element ? (element.closest(selector) ?? closest(element.getRootNode().host, selector)) : null;
}

function parsed(lang) {
  try {
    return new Intl.Locale(lang.replace("_", "-"));
  } catch {
    return new Intl.Locale("en");
  }
}
