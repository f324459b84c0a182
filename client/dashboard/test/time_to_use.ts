// For test/bench/dashboard_cost.cc: prints how long a view takes from its address to being drawn.
// Arguments: the dashboard's printed address, then for each view a title, a fragment and a selector.
import { LAPTOP, launchBrowser } from "./browser";

const RUNS = 5;

async function main([address = "", ...views]: string[]): Promise<void> {
  const browser = await launchBrowser();
  const context = await browser.newContext({ viewport: LAPTOP });
  const first = await context.newPage();
  await first.goto(address);
  await first.waitForSelector("main");
  await first.close();
  while (views.length > 0) {
    const [title = "", fragment = "", selector = ""] = views.splice(0, 3);
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) {
      const page = await context.newPage();
      await page.goto(new URL(fragment, address).href);
      const time = await page.evaluate(async (wanted) => {
        while (!document.querySelector(wanted)) await new Promise(requestAnimationFrame);
        // By the next frame, this one has been painted.
        await new Promise(requestAnimationFrame);
        return performance.now();
      }, selector);
      times.push(Math.round(time));
      await page.close();
    }
    times.sort((a, b) => a - b);
    console.log(`${title}: median ${times[RUNS >> 1] ?? 0} ms, of ${times.join(", ")}`);
  }
  await browser.close();
}

void main(process.argv.slice(2));
