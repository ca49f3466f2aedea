// Fetches the parts of the binary. `cargo xtask build` adds an export for each, and bundles this
// with wasm-bindgen's script.

/** @type {Map<string, Promise<unknown>>} */
const loads = new Map();

/**
 * A file is an empty module, whose custom sections hold the real ones.
 * @param {string} file
 * @param {WebAssembly.Exports} shared
 */
async function instantiate(file, shared) {
  const response = await fetch(new URL(file, import.meta.url));
  const pack = await WebAssembly.compile(await response.arrayBuffer());
  const modules = WebAssembly.Module.customSections(pack, "part");
  await Promise.all(modules.map((it) => WebAssembly.instantiate(it, { __wasm_split: shared })));
}

/**
 * What wasm_split_helpers calls. It is told of the outcome through a function in the table.
 * @param {() => WebAssembly.Exports} main
 * @param {string[]} files
 */
export function loader(main, files) {
  /** @param {string} file */
  const load = (file) => {
    if (!loads.has(file)) {
      const loading = instantiate(file, main());
      loads.set(file, loading);
      loading.catch(() => loads.delete(file));
    }
    return loads.get(file);
  };
  return async (/** @type {number} */ callback, /** @type {number} */ data) => {
    const outcomes = await Promise.allSettled(files.map(load));
    const isLoaded = outcomes.every(({ status }) => status === "fulfilled");
    /** @type {WebAssembly.Table} */ (main().__indirect_function_table).get(callback)(
      data,
      isLoaded,
    );
  };
}
