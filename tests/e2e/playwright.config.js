import { defineConfig } from "@playwright/test";
import { launchOptions } from "./chromium.js";

export default defineConfig({
  outputDir: "../../target/playwright",
  reporter: "list",
  forbidOnly: true,
  workers: 1,
  use: { launchOptions, viewport: { width: 1280, height: 900 } },
});
