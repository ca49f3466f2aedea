import { test as base, expect } from "./fixtures.js";

export { expect };

// The model's button and its dialog, in a page or in a frame.
export class Picker {
  constructor(view) {
    this.model = view.getByRole("button", { name: "Model", exact: true });
    this.dialog = view.getByRole("dialog");
    this.search = this.dialog.getByRole("combobox");
    this.options = this.dialog.getByRole("option");
    this.alert = this.dialog.getByRole("alert");
    this.cancel = this.dialog.getByRole("button", { name: "Cancel" });
  }

  async enter(text) {
    await this.search.fill(text);
    await this.search.press("Enter");
  }

  choose(files) {
    const payload = ([name, bytes]) => ({ name, mimeType: "", buffer: Buffer.from(bytes) });
    return this.dialog.locator("[type=file]").setInputFiles(Object.entries(files).map(payload));
  }
}

export const test = base.extend({
  // Opens the page, then the dialog. `imported` gives the last config that the page was handed.
  openPicker: ({ open, page }, use) =>
    use(async (link) => {
      const calculator = await open(link);
      await page.evaluate(() => {
        const { runPart } = window;
        const watched = (set) => (key, text) => {
          if (key === "config") window.imported = text;
          return set(key, text);
        };
        window.runPart = (name, get, set, request) => runPart(name, get, watched(set), request);
      });
      const picker = new Picker(page);
      await picker.model.click();
      await expect(picker.search).toBeFocused();
      const imported = async () => {
        await expect(picker.dialog).toBeHidden();
        return JSON.parse(await page.evaluate(() => window.imported));
      };
      return { calculator, picker, imported };
    }),
});
