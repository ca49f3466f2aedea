// A file of its own, so that the page needs no inline script.
const { js, wasm } = /** @type {HTMLElement} */ (document.getElementById("boot")).dataset;
try {
  const { default: init } = await import(String(js));
  await init({ module_or_path: wasm });
} catch (error) {
  const message = document.createElement("p");
  message.className = "failure";
  message.textContent = `Headroom could not start: ${String(error)}`;
  document.body.append(message);
}

export {};
