import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const onPath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

// With no path, Playwright uses its own build.
export const launchOptions = {
  executablePath: process.env.CHROMIUM ?? onPath,
  // Playwright would otherwise hide Chromium's limit on rewriting the address.
  ignoreDefaultArgs: ["--disable-ipc-flooding-protection"],
};
