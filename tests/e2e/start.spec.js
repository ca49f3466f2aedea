// The moments before the binary runs, and what the page says when it never does.
import { expect, test } from "./fixtures.js";

// Holds requests back until the function that it returns is called.
async function hold(page, pattern) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(pattern, (route) => released.then(() => route.continue()));
  return release;
}

test("the default answer shows before the binary, and is the app's own", async ({ page, site }) => {
  const release = await hold(page, /main\.wasm/);
  await page.goto(site.url, { waitUntil: "commit" });
  const summary = page.locator(".summary");
  const parts = ["h2", ".comparison", ".legend"].map((part) => summary.locator(part));
  const said = () => Promise.all(parts.map((part) => part.textContent()));
  await expect(summary.locator("svg:visible", { hasText: "capacity" })).toHaveCount(1);
  const [before, place] = [await said(), await summary.boundingBox()];
  release();
  await expect(page.locator("#verdict")).toContainText("Fits");
  await expect(summary).toHaveCount(1);
  expect(await said()).toEqual(before);
  const { y, height } = await summary.boundingBox();
  expect(Math.abs(y - place.y) + Math.abs(height - place.height)).toBeLessThan(4);
});

for (const link of ["#model=gpt2", "#embed=true"]) {
  test(`${link} says that it is being worked out, with no figure`, async ({ page, site }) => {
    const release = await hold(page, /main\.wasm/);
    await page.goto(site.url + link, { waitUntil: "commit" });
    await expect(page.getByText(/^Working (it )?out/)).toBeVisible();
    expect(await page.locator("body").innerText()).not.toMatch(/\d/);
    release();
    await expect(page.locator("#verdict")).toContainText("Fits");
    await expect(page.getByText(/^Working (it )?out/)).toHaveCount(0);
  });
}

for (const link of ["#model=gpt2&gpus=1", "?model=gpt2&gpus=1", "#mode=serve&engine=vllm&gpus=1"]) {
  test(`no other answer is ever in the page under ${link}`, async ({ open, page }) => {
    await page.addInitScript(() => {
      window.shown = new Set();
      const note = () => window.shown.add(document.querySelector(".summary h2")?.textContent);
      const changes = { childList: true, characterData: true, subtree: true };
      new MutationObserver(note).observe(document, changes);
    });
    const verdict = await (await open(link)).verdict.textContent();
    const shown = await page.evaluate(() => [...window.shown]);
    expect(shown.filter((text) => /\w/.test(text ?? ""))).toEqual([verdict]);
  });
}

test("a change of engine waits for that engine's code", async ({ open, page }) => {
  const release = await hold(page, /engines\.wasm/);
  const calculator = await open("#mode=serve", { whole: false });
  await page.getByLabel("Engine").selectOption("vllm");
  await expect(calculator.verdict).toContainText("has not arrived yet");
  release();
  await expect(page.locator(".comparison")).toContainText("vLLM starts");
  await expect(page.locator("#bars .legend")).toContainText("Spare cache");
});

test("sets that come before the code are answered in order", async ({ page, site, host }) => {
  const release = await hold(page, /(report|engines)\.wasm/);
  await page.goto(host.framing(`${site.url}#embed=true`), { waitUntil: "commit" });
  const verdict = page.frameLocator("iframe").locator("#verdict");
  await expect(verdict).toContainText("Fits");
  for (const link of ["mode=serve&engine=vllm&gpus=2", "gpus=3"]) {
    await page.evaluate((link) => frames[0].postMessage({ type: "headroom:set", link }, "*"), link);
  }
  await expect(verdict).toContainText("3 H100s");
  release();
  const reports = () => page.evaluate(() => window.messages.flatMap((it) => it.report ?? []));
  await expect.poll(reports).toHaveLength(3);
  const told = (await reports()).map(({ link, error }) => error ?? link.match(/gpus=\d/)[0]);
  expect(told).toEqual(["gpus=8", "gpus=2", "gpus=3"]);
});

test.describe("when a file is refused", () => {
  test.use({ expected: /Failed to load resource|main\.wasm/ });

  test("the page says that it could not start", async ({ page, site }) => {
    await page.route(/main\.wasm/, (route) => route.abort());
    await page.goto(site.url);
    await expect(page.getByRole("alert")).toContainText("could not start. Check the connection");
  });

  test("the verdict stands without the details, which come with the next edit", async ({
    open,
    page,
  }) => {
    await page.route(/details\.wasm/, (route) => route.abort());
    const calculator = await open("", { whole: false });
    await expect(page.locator(".failure")).toContainText("could not be loaded");
    await page.unrouteAll();
    await calculator.slider("Batch").press("ArrowRight");
    await expect(page.getByRole("tablist")).toBeVisible();
    await expect(page.locator(".failure")).toHaveCount(0);
  });
});

test.describe("without scripts", () => {
  test.use({ javaScriptEnabled: false });

  test("the page says that it needs them @chromium", async ({ page, site }) => {
    await page.goto(site.url);
    expect(await page.locator("body").innerText()).toContain("needs JavaScript");
  });
});
