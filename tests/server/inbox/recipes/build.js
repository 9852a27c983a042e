// Bundles the manual's recipes, which lie in the current folder, each into a page that shows it.

import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";
import { compileScript, parse } from "vue/compiler-sfc";

const PROPS = `{ firstToken: location.hash.slice(1), navigate: (link) => (document.title = link) }`;
const PAGES = {
  react: `
    import { createElement, StrictMode } from "react";
    import { createRoot } from "react-dom/client";
    import { Inbox } from "./ReactInbox.tsx";
    createRoot(document.querySelector("main")).render(createElement(StrictMode, {}, createElement(Inbox, ${PROPS})));`,
  vue: `
    import { createApp } from "vue";
    import Inbox from "./VueInbox.ts";
    createApp(Inbox, ${PROPS}).mount("main");`,
};

const compilerOptions = { isCustomElement: (tag) => tag === "tactful-inbox" };
const { descriptor } = parse(readFileSync("VueInbox.vue", "utf8"), { templateParseOptions: compilerOptions });
const compiled = compileScript(descriptor, { id: "inbox", inlineTemplate: true, templateOptions: { compilerOptions } });
writeFileSync("VueInbox.ts", compiled.content);

for (const [name, contents] of Object.entries(PAGES)) {
  buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, jsx: "automatic", outfile: `${name}.js` });
}
