import { expect, test } from "./fixtures.js";

test("the first result needs under 200 KB of brotli", async ({ open, page }) => {
  let bytes = 0;
  page.on("response", (response) => (bytes += Number(response.headers()["content-length"])));
  await open();
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThan(200_000);
});
