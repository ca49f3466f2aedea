// Fetches the parts of the binary. `cargo xtask build` adds an export for each, and bundles this
// with wasm-bindgen's script.

/**
 * Calls `start` once for each file, and again after a failure.
 * @template T
 * @param {(file: string) => Promise<T>} start
 * @returns {(file: string) => Promise<T>}
 */
function once(start) {
  const started = new Map();
  return (file) => {
    if (!started.has(file)) {
      started.set(file, start(file));
      started.get(file).catch(() => started.delete(file));
    }
    return started.get(file);
  };
}

// A file is an empty module, whose custom sections hold the real ones.
const compile = once(async (file) => {
  const response = await fetch(new URL(file, import.meta.url));
  const pack = new WebAssembly.Module(await response.arrayBuffer());
  const modules = WebAssembly.Module.customSections(pack, "part");
  return Promise.all(modules.map((bytes) => WebAssembly.compile(bytes)));
});

// What the first result needs is compiled while the first file is still on its way.
for (const hint of document.querySelectorAll("link[data-part]")) {
  compile(`${hint.getAttribute("data-part")}.wasm`);
}

/**
 * Returns what makes the functions that wasm_split_helpers calls. It is told of the outcome through
 * a function in the table.
 * @param {() => WebAssembly.Exports} main
 */
export function loaderFor(main) {
  const load = once(async (file) => {
    for (const part of await compile(file))
      new WebAssembly.Instance(part, { __wasm_split: main() });
  });
  return (/** @type {string[]} */ files) =>
    async (/** @type {number} */ callback, /** @type {number} */ data) => {
      const outcomes = await Promise.allSettled(files.map(load));
      const isLoaded = outcomes.every(({ status }) => status === "fulfilled");
      const table = /** @type {WebAssembly.Table} */ (main().__indirect_function_table);
      table.get(callback)(data, isLoaded);
    };
}
