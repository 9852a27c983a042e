// Served as /inbox.js. It works in a plain script tag, and as a module, which has no currentScript.
// Browsers keep this file, so a page that is loaded while the server is down gets its bell when the server is back.
// A copy on the application's own origin does that for a first visit too, and names the server in `data-server`.
(async (script) => {
  const root = script?.dataset.server?.replace(/\/?$/, "/") ?? script?.src;
  const element = root ? new URL("inbox/element.js", new URL(root, document.baseURI)).href : "./inbox/element.js";
  for (let failures = 0; ; failures++) {
    try {
      return await import(failures ? `${element}?attempt=${failures}` : element); // a URL that failed may stay failed
    } catch (error) {
      if (!failures) console.warn("Tactful's inbox could not be loaded, and is tried again.", error);
      const pause = Math.min(500 * 2 ** failures, document.hidden ? 15_000 : 3000);
      await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random())));
    }
  }
})(document.currentScript);
