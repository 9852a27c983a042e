// Served as /inbox.js. It works in a plain script tag, and as a module, which has no currentScript.
import(document.currentScript ? new URL("inbox/element.js", document.currentScript.src).href : "./inbox/element.js");
