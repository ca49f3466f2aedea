// Times a first visit. The cases take turns, so that a busy moment slows them all alike.
import { readFileSync } from "node:fs";
import { LARGE, finish, host, newPage, peer, print, quantile, site } from "./rig.js";

const LOADS = 7;
const SLOW = {
  offline: false,
  latency: 60,
  downloadThroughput: 9e6 / 8,
  uploadThroughput: 9e6 / 8,
};
const config = readFileSync(new URL("../fixtures/traced/configs/gemma-2-2b.json", import.meta.url));

// Runs in each frame. A mark is set after the first frame that shows its figure against a capacity.
function watch(isPeer) {
  const hasFigure = (selector) =>
    /[\d.]+ (of [\d.]+ GiB|GB \/ \d+ GB)/.test(document.querySelector(selector)?.textContent);
  const selectors = isPeer
    ? { result: "#root", live: "#root" }
    : { result: ".summary", live: "#verdict" };
  window.marks = {};
  const observer = new MutationObserver(() => {
    for (const [mark, selector] of Object.entries(selectors)) {
      if (!hasFigure(selector)) continue;
      delete selectors[mark];
      const set = () => (window.marks[mark] = performance.timeOrigin + performance.now());
      requestAnimationFrame(() => scheduler.postTask(set, { priority: "user-blocking" }));
    }
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true });
}

async function load(url, isThrottled) {
  const page = await newPage();
  await page.addInitScript(watch, url === peer);
  const session = await page.context().newCDPSession(page);
  await session.send("Network.enable");
  if (isThrottled) {
    await session.send("Network.emulateNetworkConditions", SLOW);
    await session.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  }
  await page.goto(url);
  const app = page.frames().at(-1);
  const marks = await app.waitForFunction(() => window.marks.live && window.marks, 0, {
    polling: 200,
  });
  const { result, live } = await marks.jsonValue();
  const start = await page.evaluate(() => performance.timeOrigin);
  await page.close();
  return [result - start, live - start];
}

const cases = [
  ["page", site.url],
  ["link to 131,072 GPUs", `${site.url}#${LARGE}`],
  ["link with a config", `${site.url}#${new URLSearchParams({ config })}`],
  ["link to vLLM", `${site.url}#mode=serve&engine=vllm`],
  ["embed", host.framing(`${site.url}#embed=true`)],
  ["a plain page", host.posting('<p class="summary" id="verdict">1 of 2 GiB</p>')],
  ...(peer ? [["peer", peer]] : []),
].map(([name, url]) => ({ name, url, runs: [] }));

// The first round warms the browser, and is not counted.
for (let round = 0; round <= LOADS; round++) {
  for (const { url, runs } of cases) {
    const times = [...(await load(url, true)), ...(await load(url, false))];
    if (round > 0) runs.push(times);
  }
}

const median = ({ runs }, column) =>
  quantile(
    runs.map((run) => run[column]),
    0.5,
  );
console.log("First visit, median ms: first result and sliders respond, at 9 Mbit/s, 60 ms and a");
console.log("quarter of the CPU; the same unthrottled; the first two as % of the peer's");
for (const one of cases) {
  const shares = [0, 1].map((at) => peer && (100 * median(one, at)) / median(cases.at(-1), at));
  print([...[0, 1, 2, 3].map((column) => median(one, column)), ...shares], one.name);
}
await finish();
