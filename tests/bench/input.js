// Times an input, from its event until every text is set and every chart in view is drawn. The cases
// take turns, so that a busy moment slows them all alike.
import { LARGE, finish, host, newPage, peer, print, quantile, site } from "./rig.js";

const ROUNDS = 5;
const INPUTS = 200;
// Tall enough to show the open tab, with the limits in it.
const TALL = 1600;

// Runs in the page. Both apps answer within the event's own task, in microtasks.
async function drag(input, { inputs, values }) {
  const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
  let hasChanged;
  const observer = new MutationObserver(() => (hasChanged = true));
  observer.observe(document.body, { childList: true, characterData: true, subtree: true });
  const times = [];
  for (let step = 1; step <= inputs; step++) {
    // The browser delivers a drag's events at the start of a frame.
    await new Promise(requestAnimationFrame);
    hasChanged = false;
    const start = performance.now();
    setValue.call(input, values?.[step % values.length] ?? step % (Number(input.max) + 1));
    input.dispatchEvent(new Event("input", { bubbles: true }));
    for (let turn = 0; turn < 50; turn++) await null;
    if (hasChanged) times.push(performance.now() - start);
  }
  if (times.length < inputs * 0.9) throw new Error(`only ${times.length} inputs changed the page`);
  return times;
}

async function openPeer() {
  const page = await newPage();
  await page.goto(peer);
  await page.getByRole("button", { name: /^Simulator/ }).click();
  const input = page.locator("input[min='128'][step='128']");
  return { page, input, values: [1024, 2048, 4096, 8192, 16384, 32768] };
}

async function openOurs(slider, link, height) {
  const [page, url] = [await newPage(height), `${site.url}#${link}`];
  await page.goto(link.includes("embed") ? host.framing(url) : url);
  return { page, input: page.frames().at(-1).getByRole("slider", { name: slider }) };
}

const cases = [
  ["Sequence", "model=llama-3.1-8b"],
  ["Sequence", "model=llama-3.1-8b", TALL],
  ["Parameters", "gpus=64"],
  ["Sequence", LARGE],
  ["Sequence", LARGE, TALL],
  ["Sequence", `${LARGE}&framework=torchtitan&tp=8&pp=16&batch=16`, TALL],
  ["GPU count", "model=qwen3-30b-a3b&strategy=zero1"],
  ["Batch", "model=gemma-3-1b&tuning=lora&precision=amp-bf16"],
  ["Sequence", "mode=serve&model=llama-3.1-405b&gpus=16"],
  ["Batch", "mode=serve&engine=vllm&model=kimi-k2.5&gpus=16&gpu=h200", TALL],
  ["Sequence", "mode=serve&engine=llama.cpp&model=kimi-k2.5&gpus=4", TALL],
  ["Sequence", "embed=true"],
].map(([slider, link, height]) => ({
  name: `${slider}${height ? ", limits in view" : ""}: ${link}`,
  open: () => openOurs(slider, link, height),
  times: [],
}));
if (peer) cases.unshift({ name: "Sequence: the peer", open: openPeer, times: [] });

for (let round = 0; round < ROUNDS; round++) {
  for (const { open, times } of cases) {
    const { page, input, values } = await open();
    await page.waitForLoadState("networkidle");
    times.push(...(await input.evaluate(drag, { inputs: INPUTS, values })));
    await page.close();
  }
}

console.log("Input to drawn page, ms: median; 95th percentile; the median as % of the peer's");
for (const { name, times } of cases) {
  const median = quantile(times, 0.5);
  print(
    [median, quantile(times, 0.95), peer && (100 * median) / quantile(cases[0].times, 0.5)],
    name,
  );
}
await finish();
