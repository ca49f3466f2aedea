// Times the built site in Chromium: `cargo xtask bench`.
import { readFileSync } from "node:fs";
import { chromium } from "@playwright/test";
import { launchOptions } from "../e2e/chromium.js";
import { serveHost, serveSite } from "../e2e/server.js";

const LOADS = 7;
const INPUTS = 200;
const SLOW = {
  offline: false,
  latency: 60,
  downloadThroughput: 9e6 / 8,
  uploadThroughput: 9e6 / 8,
};
const config = readFileSync(new URL("../fixtures/traced/configs/gemma-2-2b.json", import.meta.url));
const LARGE = "model=llama-3.1-405b&gpus=131072&precision=mixed&checkpointing=true";

const site = await serveSite();
const host = await serveHost();
// In one process with its host, a frame is throttled along with it.
const args = ["--disable-site-isolation-trials", "--disable-features=IsolateSandboxedIframes"];
const browser = await chromium.launch({ ...launchOptions, args });

const quantile = (times, share) =>
  times.toSorted((a, b) => a - b)[Math.floor(times.length * share)].toFixed(1);

// Runs in each frame: notes when a canvas was last drawn on.
function watchDrawing() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  CanvasRenderingContext2D.prototype.fillText = function (...text) {
    window.lastDrawn = performance.now();
    window.firstDrawn ??= performance.timeOrigin + window.lastDrawn;
    fillText.apply(this, text);
  };
}

async function load(url, throttled) {
  const page = await browser.newPage({
    viewport: { width: 1280, height: 900 },
    deviceScaleFactor: 2,
  });
  await page.addInitScript(watchDrawing);
  if (throttled) {
    const session = await page.context().newCDPSession(page);
    await session.send("Network.enable");
    await session.send("Network.emulateNetworkConditions", SLOW);
    await session.send("Emulation.setCPUThrottlingRate", { rate: 4 });
  }
  await page.goto(url);
  const app = page.frames().at(-1);
  const drawn = await (await app.waitForFunction(() => window.firstDrawn)).jsonValue();
  return { page, app, milliseconds: drawn - (await page.evaluate(() => performance.timeOrigin)) };
}

// From the input event until every chart is drawn and every text set.
async function drag(slider, inputs) {
  const times = [];
  for (let step = 1; step <= inputs; step++) {
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    const start = performance.now();
    slider.value = step % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"));
    // The app's effects are microtasks, so they have all run after these.
    for (let turn = 0; turn < 50; turn++) await null;
    if (window.lastDrawn < start) throw new Error("nothing was drawn");
    times.push(performance.now() - start);
  }
  return times;
}

console.log("First chart, cold, median ms: unthrottled; 9 Mbit/s, 60 ms and a quarter of the CPU");
for (const [name, url] of [
  ["page", site.url],
  ["link", `${site.url}#${LARGE}`],
  ["link with a config", `${site.url}#${new URLSearchParams({ config })}`],
  ["embed", host.framing(`${site.url}#embed=true`)],
]) {
  const medians = [];
  for (const throttled of [false, true]) {
    const times = [];
    while (times.length < LOADS) {
      const { page, milliseconds } = await load(url, throttled);
      times.push(milliseconds);
      await page.close();
    }
    medians.push(quantile(times, 0.5).padStart(8));
  }
  console.log(...medians, name);
}

console.log("Input to drawn charts, ms: median; 95th percentile");
for (const [slider, link] of [
  ["Sequence", "model=llama-3.1-8b"],
  ["Parameters", "gpus=64"],
  ["Sequence", LARGE],
  ["GPU count", "model=qwen3-30b-a3b&strategy=zero1"],
  ["Batch", "model=gemma-3-1b&tuning=lora&precision=amp-bf16"],
  ["Sequence", "mode=serve&model=llama-3.1-405b&gpus=16"],
  ["Batch", "mode=serve&engine=vllm&model=kimi-k2.5&gpus=16&gpu=h200"],
  ["Sequence", "mode=serve&engine=llama.cpp&model=kimi-k2.5&gpus=4"],
  ["Sequence", "mode=serve&engine=llama.cpp&model=llama-3.1-405b&gpus=16"],
  ["Sequence", "embed=true"],
]) {
  const url = `${site.url}#${link}`;
  const { page, app } = await load(link.includes("embed") ? host.framing(url) : url, false);
  const times = await app.getByRole("slider", { name: slider }).evaluate(drag, INPUTS);
  console.log(
    ...[0.5, 0.95].map((share) => quantile(times, share).padStart(8)),
    `${slider}: ${link}`,
  );
  await page.close();
}

await browser.close();
site.close();
host.close();
