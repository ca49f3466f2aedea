// A file of its own, so that the page needs no inline script.

/** @param {string} id */
const dataOf = (id) => /** @type {HTMLElement} */ (document.getElementById(id)).dataset;

/**
 * @param {DOMStringMap} files
 * @param {string} [retry] A browser remembers a failed import, so a retry needs another address.
 */
async function load({ js, wasm }, retry = "") {
  const binary = fetch(String(wasm));
  const [module] = await Promise.all([import(js + retry), binary]);
  await module.default({ module_or_path: binary });
  return module;
}

/** @param {string} text */
function fail(text) {
  const message = document.createElement("p");
  message.className = "failure";
  message.role = "alert";
  message.textContent = text;
  document.body.prepend(message);
  message.scrollIntoView({ block: "nearest" });
  return message;
}

const parts = new Map();
/** @type {HTMLElement | undefined} */
let failure;

/**
 * Runs a binary that index.html lists as `part-NAME`, fetching it on first use.
 * @param {string} name
 * @param {unknown[]} request
 */
async function runPart(name, ...request) {
  if (!parts.has(name)) parts.set(name, load(dataOf(`part-${name}`), failure && `?${Date.now()}`));
  failure?.remove();
  document.body.ariaBusy = "true";
  try {
    (await parts.get(name)).run(...request);
  } catch {
    parts.delete(name);
    failure?.remove();
    failure = fail(`The ${name} could not be loaded. Check the connection, or reload the page.`);
  }
  document.body.ariaBusy = null;
}

Object.assign(globalThis, { runPart });
await load(dataOf("boot")).catch((error) => fail(`Headroom could not start: ${String(error)}`));

export {};
