// A slider wakes only part of the page. What it leaves asleep must have had nothing to change.
import { expect, test } from "./fixtures.js";

test.use({ viewport: { width: 1280, height: 2400 } });

const openFolds = (page) =>
  page.locator("details").evaluateAll((folds) => folds.forEach((fold) => (fold.open = true)));

function shown() {
  const visible = (selector) =>
    [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  return {
    text: document.body.innerText,
    values: visible("input, select").map((input) => [input.id, input.value, input.checked]),
  };
}

for (const link of [
  "#model=llama-3.1-8b",
  "#model=qwen3-30b-a3b&tuning=lora&framework=deepspeed&gpus=2",
  "#mode=serve&engine=vllm&model=qwen3-32b&gpus=2",
  "#mode=serve&engine=llama.cpp&model=gemma-3-1b&gpus=1",
]) {
  test(`after each slider, the page is as its link would open: ${link} @chromium`, async ({
    open,
    page,
    context,
  }) => {
    await open(link);
    await openFolds(page);
    const sliders = await page.getByRole("slider").all();
    expect(sliders.length).toBeGreaterThanOrEqual(4);
    for (const slider of sliders) {
      const before = page.url();
      await slider.press((await slider.inputValue()) === "0" ? "ArrowRight" : "ArrowLeft");
      await expect(page).not.toHaveURL(before);
      const fresh = await context.newPage();
      await fresh.goto(page.url());
      await expect(fresh.getByRole("tablist")).toBeAttached();
      await openFolds(fresh);
      await expect(async () => {
        expect(await page.evaluate(shown)).toEqual(await fresh.evaluate(shown));
      }).toPass({ timeout: 15_000 });
      await fresh.close();
    }
  });
}
