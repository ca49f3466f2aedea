// A file of its own, so that the page needs no inline script. It is no module, so that it still
// runs, and can say what is wrong, where a sandboxed frame is refused the modules.
(() => {
  const OFFLINE_AFTER_MS = 1000;
  const files = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
  const link = location.search + location.hash;

  const theme = /[#?&]theme=(light|dark)\b/.exec(link);
  if (theme) document.documentElement.dataset.theme = theme[1];

  // The app will ask for one half of the estimator. A wrong guess only costs time.
  const half =
    /engine=(vllm|llama)/i.test(link) && /mode=serve/i.test(link) ? "engines" : "pytorch";
  if (files[half]) {
    const hint = { rel: "preload", as: "fetch", crossOrigin: "anonymous", href: files[half] };
    document.head.append(Object.assign(document.createElement("link"), hint));
  }

  // The release holds the default answer ready. It stays out of the page under any link.
  const ready = /** @type {HTMLTemplateElement | null} */ (document.getElementById("ready"));
  const isCompact = /[#?&;]embed=(true|1)\b/i.test(link);
  const placeholder = ready?.content.querySelector(isCompact ? ".ready.compact" : ".ready.page");
  placeholder?.querySelector(link ? ".summary" : ".waiting")?.remove();
  if (placeholder) document.body.append(placeholder);

  /** @param {string} text */
  function fail(text) {
    const message = document.querySelector("body > .failure") ?? document.createElement("p");
    Object.assign(message, { className: "failure", role: "alert", textContent: text });
    placeholder?.remove();
    document.body.prepend(message);
  }

  /** @param {unknown} error */
  function failIfStopped(error) {
    if (error instanceof WebAssembly.RuntimeError) fail("Headroom has stopped. Reload the page.");
  }

  async function start() {
    const binary = fetch(String(files.wasm));
    const script = import(new URL(String(files.js), document.baseURI).href);
    const [module] = await Promise.all([script, binary]);
    await module.default({ module_or_path: binary });
    // A reader of somebody's post has not asked to keep the whole site.
    if (files.worker && window === parent) setTimeout(keepOffline, OFFLINE_AFTER_MS);
  }

  // Without HTTPS or storage the page works all the same, online.
  function keepOffline() {
    navigator.serviceWorker?.register(String(files.worker)).catch(() => {});
  }

  addEventListener("error", (event) => failIfStopped(event.error));
  addEventListener("unhandledrejection", (event) => failIfStopped(event.reason));
  start().catch((error) => {
    const advice =
      window.origin === "null"
        ? "In this frame, its host must send Access-Control-Allow-Origin."
        : "Check the connection, and reload the page.";
    fail(`Headroom could not start. ${advice} (${String(error)})`);
  });
})();
