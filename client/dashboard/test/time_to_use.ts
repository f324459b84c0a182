// For test/bench/dashboard_cost.cc: times views from their address until every panel is drawn.
// Arguments: the dashboard's printed address; "tab" or "window" for what each run opens; the number
// of runs; and for each view a fragment and a selector of something that it must show.
// It prints "ms" and the time of each run.
import { setTimeout as sleep } from "node:timers/promises";
import { LAPTOP, launchBrowser } from "./browser";

/** For what Chromium goes on doing after it has opened a window. */
const SETTLING_MS = 1500;

async function timeUntil(selector: string): Promise<number> {
  const isDrawn = () =>
    document.querySelector(selector) && !document.querySelector("[aria-busy=true]");
  while (!isDrawn()) {
    if (performance.now() > 50_000) throw new Error(`${location.hash} lacks ${selector}`);
    await new Promise(requestAnimationFrame);
  }
  // By the next frame, this one has been painted.
  await new Promise(requestAnimationFrame);
  return Math.round(performance.now());
}

async function main([address = "", opens, runs, ...views]: string[]): Promise<void> {
  const browser = await launchBrowser();
  try {
    const context = await browser.newContext({ viewport: LAPTOP });
    const first = await context.newPage();
    await first.goto(address);
    await first.waitForSelector("main");
    await (opens === "tab" ? first.goto("about:blank") : first.close());
    await sleep(SETTLING_MS);
    while (views.length > 0) {
      const [fragment = "", selector = ""] = views.splice(0, 2);
      for (let run = 0; run < Number(runs); run++) {
        const page = await context.newPage();
        await page.goto(new URL(fragment, address).href, { waitUntil: "commit" });
        console.log("ms", await page.evaluate(timeUntil, selector));
        await page.close();
      }
    }
  } finally {
    await browser.close();
  }
}

void main(process.argv.slice(2));
