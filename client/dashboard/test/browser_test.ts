// The dashboard in headless Chromium, against real JVMs with planted faults.
// With JVMTAP_SCREENSHOTS set to a directory, it leaves a picture of each view there.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, afterEach, before, describe, it } from "node:test";
import { isDeepStrictEqual } from "node:util";
import type { Browser, Locator, Page } from "playwright-core";
import { describeAccess } from "./access";
import { LAPTOP, launchBrowser } from "./browser";
import { addressOf, eventually, PATIENCE_MS, Rig, type Child } from "./rig";

const MARKUP = "<script>alert()</script>";
const LABEL_MARKUP = "<img src=x>";
const TABS = ["Overview", "Locks", "Memory", "GC", "Safepoints", "Counters", "Events"];

const rig = new Rig();
const complaints: string[] = [];
let browser: Browser;
let dashboard: Child;
let page: Page;
/** The daemon's TCP address, where nobody is an admin. */
let readOnly = "";

async function newPage(): Promise<Page> {
  const context = await browser.newContext({ viewport: LAPTOP });
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("console", (message) => complaints.push(message.text()));
  context.on("weberror", (error) => complaints.push(error.error().stack ?? ""));
  context.on("dialog", (dialog) => complaints.push(`dialog: ${dialog.message()}`));
  context.on("request", (request) => {
    if (!/^(http:\/\/127\.0\.0\.1:|data:|file:)/.test(request.url()))
      complaints.push(request.url());
  });
  return context.newPage();
}

const panel = (name: string, on = page) => on.getByRole("region", { name, exact: true });
const link = (name: string) => page.getByRole("link", { name, exact: true });
const button = (name: string) => page.getByRole("button", { name, exact: true });
const rows = (within: Locator) => within.locator("tbody tr");
const frame = (within: Locator, name: string) => within.locator(`g[name^="${name}"]`).first();
const shows = (locator: Locator, text: string | RegExp) =>
  locator.filter({ hasText: text }).first().waitFor();
const settled = (on = page) => on.locator("main:has(.panel):not(:has([aria-busy=true]))").waitFor();
const viewOf = (key: string) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(key);

async function open(jvm?: string, tab?: string): Promise<void> {
  await page.goto(`${addressOf(dashboard).origin}/#refresh=1s`);
  await panel("JVMs").waitFor();
  // It comes with the second survey, and moves the table down.
  await panel("Unreachable daemons").waitFor();
  if (jvm) await link(jvm).click();
  if (tab) await link(tab).click();
}

async function pictures(name: string): Promise<void> {
  for (const other of ["Dark", "Light"]) {
    await settled();
    const theme = await page.locator("html").getAttribute("data-theme");
    assert.equal(theme, other === "Dark" ? "light" : "dark");
    const dir = process.env.JVMTAP_SCREENSHOTS;
    if (dir) await page.screenshot({ path: `${dir}/${name}-${theme}.png`, fullPage: true });
    await button(other).click();
    await button(other).waitFor({ state: "detached" });
  }
}

void describe("the dashboard", () => {
  before(async () => {
    const daemon = await (await rig.daemon("", ["--listen", "127.0.0.1:0"])).said("API on port");
    readOnly = `127.0.0.1:${/API on port (\d+)/.exec(daemon.output)?.[1] ?? ""}`;
    const leaky = ["-XX:NativeMemoryTracking=detail", "-XX:MaxDirectMemorySize=2g", "-XX:+UseG1GC"];
    const [frozen, batch] = await Promise.all([
      rig.java("name=frozen,label=zone:west"),
      rig.java("name=batch"),
      rig.java("name=ledger,label=zone:east", ["lock"]),
      rig.java(
        "name=cache,label=zone:east",
        ["leak", "garbage"],
        [...leaky, "-Xmn16m", "-XX:ParallelGCThreads=4", "-XX:-UseDynamicNumberOfGCThreads"],
      ),
      rig.java(`name=diners,label=zone:west,label=team:${LABEL_MARKUP}`, ["deadlock"]),
    ]);
    await eventually("all JVMs", () =>
      ["frozen", "batch"].every((name) => rig.cli("ps").includes(name)),
    );
    frozen.process.kill("SIGSTOP");
    await batch.finish();
    dashboard = await rig.dashboard([`${rig.dir}/api.sock`, `${rig.dir}/gone.sock`]);
    browser = await launchBrowser();
    page = await newPage();
    await page.goto(addressOf(dashboard).href);
    await panel("JVMs").waitFor();
  });
  afterEach(() => assert.deepEqual(complaints.splice(0), []));
  after(async () => {
    rig.stop();
    await browser.close();
  });

  describeAccess(rig);

  void it("shows frozen, exited and unreachable members, and groups and filters", async () => {
    assert.equal(viewOf("token"), null);
    await open();
    await shows(rows(panel("JVMs")).first(), /^frozen.*Frozen for/);
    await shows(rows(panel("JVMs")).nth(1), /^diners.*deadlock/i);
    await shows(rows(panel("JVMs")).last(), /^batch.*Exited/);
    await shows(panel("Unreachable daemons"), /gone\.sock.*no daemon answers/);
    await link(`team=${LABEL_MARKUP}`).waitFor();
    await page.getByLabel("Group by").selectOption("label:zone");
    await shows(panel("JVMs").locator("tbody"), /^zone=east 2(?=.*ledger)(?=.*cache)/);
    await link("zone=west").first().click();
    await shows(panel("JVMs"), "2 JVMs");
    assert.deepEqual(await panel("JVMs").locator("a.strong").allTextContents(), [
      "frozen",
      "diners",
    ]);
  });

  void it("leads from the fleet to the planted owner and its victims in three clicks", async () => {
    await open();
    await link("ledger").click();
    await panel("Findings")
      .getByRole("link", { name: /Ledger/ })
      .click();
    await shows(rows(panel("Who held the lock")).first(), /^Troubled\$Ledger\.audit:\d+<script>/);
    await frame(panel("Waiters"), "Troubled$Catalog.browse").waitFor();
    await frame(panel("Owners"), "Troubled$Ledger.audit").waitFor();
    // On a slow machine, the boxes would move faster than a click can be aimed.
    await page.getByLabel("Auto-refresh").selectOption("off");
    await frame(panel("Owners"), "Troubled$Ledger.audit").click();

    await frame(panel("Waiters"), "Troubled$Catalog.browse").waitFor({ state: "detached" });
    await frame(panel("Waiters"), "Troubled$Ledger.post").waitFor();
    await panel("Who held the lock").getByRole("link", { name: MARKUP }).first().waitFor();
    assert.equal(await page.locator("body script").count(), 0);
  });

  void it("leads from the fleet to the planted leak's category", async () => {
    await open();
    await link("cache").click();
    await panel("Findings")
      .getByRole("link", { name: /direct buffers/i })
      .click();
    await shows(rows(panel("Where it went")), /^Direct buffers\+[\d.]+ MB\/s/i);
    await shows(panel("Resident memory").locator("figcaption"), /Direct buffers \d+/i);
  });

  void it("compares baselines, and opens allocation sites", async () => {
    await open("cache", "Memory");
    // By keyboard, because each refresh may move the panels under a pointer.
    await button("Sample for 1 min").press("Enter");
    for (const [label, end] of [
      ["first", "before"],
      ["second", "after"],
    ] as const) {
      await page.getByLabel("Label of the new baseline").fill(label);
      await page.getByLabel("with the JVM’s sites").press("Space");
      await button("Take baseline").press("Enter");
      await eventually("the baseline", () => viewOf(end) === label);
      await settled();
      await shows(
        rows(panel("Resident memory by use")).first(),
        /^Direct buffers\+\d\d+(\.\d)? MB/i,
      );
    }
    await shows(rows(panel("Site in the JVM")).first(), /Other[\d.]+ [MG]B\+[\d.]+ MB$/);
    await panel("Allocation sites")
      .locator("summary", { hasText: "Troubled.litter" })
      .first()
      .press("Enter");
    await shows(panel("Allocation sites").locator("details[open] li"), "Thread.run");
  });

  void it("drills down, searches and zooms by keyboard, and a link reproduces that", async () => {
    await open("ledger", "Locks");
    await panel("Drill down").getByRole("link", { name: "Troubled$Ledger" }).press("Enter");
    await shows(rows(panel("Drill down")), /Troubled\$Ledger@[\da-f]+/);
    await frame(panel("Waiters"), "Troubled$Catalog").waitFor({ state: "detached" });
    await page.getByLabel("Search frames").fill("ledger.");
    await shows(panel("Waiters").locator("mark"), "100%");
    await page.getByLabel("Range of time").selectOption("fixed");
    await button("Zoom out").waitFor();
    await settled();
    for (const key of ["ArrowDown", "ArrowDown", "Enter"])
      await panel("Waiters").getByRole("application").press(key);
    await button("Reset zoom").waitFor();

    const copy = await newPage();
    await copy.goto(page.url());
    await copy.getByLabel("The printed address").fill(addressOf(dashboard).href);
    await copy.getByRole("button", { name: "Continue" }).click();
    await copy.getByRole("button", { name: "Reset zoom" }).waitFor();
    const drawn = (on: Page) => panel("Waiters", on).locator("g div").allTextContents();
    // The last second of the range may have been unfinished when a page asked for it.
    await eventually("the same labels on both pages", async () => {
      for (const on of [page, copy]) {
        await on.getByRole("button", { name: "Refresh", exact: true }).click();
        await settled(on);
      }
      const labels = await drawn(page);
      return labels.length > 0 && isDeepStrictEqual(await drawn(copy), labels);
    });
    await copy.context().close();
  });

  void it("draws a deadlock as a cycle", async () => {
    await open("diners", "Locks");
    const ring = panel("Deadlocks").getByRole("img", { name: "A cycle of 3 threads" });
    await shows(ring.locator("text"), MARKUP);
    assert.equal(await ring.locator("path").count(), 3);
    await shows(
      panel("Deadlocks").locator("summary"),
      /^diner-1 has waited .* for diner-2 to release/,
    );
    await pictures("deadlock");
  });

  void it("switches an event kind", async () => {
    const isOn = () => {
      const list = JSON.parse(rig.cli("--format", "json", "events", "list", "ledger")) as {
        kinds: { name: string; enabled: boolean }[];
      };
      return list.kinds.find(({ name }) => name === "class-load")?.enabled;
    };
    await open("ledger", "Events");
    assert.equal(isOn(), false);
    await page.getByRole("switch", { name: "class-load" }).press("Space");
    await page.getByRole("switch", { name: "class-load", checked: true }).waitFor();
    assert.equal(isOn(), true);
  });

  void it("shows each worker's share of a pause", async () => {
    await open("cache", "GC");
    await shows(rows(panel("Pauses by cause")), "G1 Evacuation Pause");
    await shows(panel("Survivors by age"), "Age 1");
    await shows(panel("Workers in one pause"), "jvmtap gc --detail");
    await button("Record for 10 min").click();
    await shows(panel("Workers in one pause"), "Worker 3");
    assert.equal(await panel("Workers in one pause").getByRole("listitem").count(), 4);
  });

  void it("names the flag that fills an empty panel", async () => {
    await open("ledger", "Memory");
    await shows(panel("What changed").locator(".empty"), "-XX:NativeMemoryTracking=summary");
  });

  void it("shares one cursor, and a drag sets the range of every view", async () => {
    await open("cache");
    // Until the JVM's start is known, the range would reach back before it.
    await panel("CPU").waitFor();
    await page.getByLabel("Range of time").selectOption("fixed");
    await button("Zoom out").waitFor();
    const [from, to] = [Date.parse(viewOf("from") ?? ""), Date.parse(viewOf("to") ?? "")];
    await settled();
    const plot = panel("CPU").locator(".u-over");
    await plot.hover();
    await shows(panel("Java heap").locator("time"), /\d\d:\d\d:\d\d/);
    const box = await plot.boundingBox();
    assert.ok(box);
    await page.mouse.down();
    await page.mouse.move(box.x + 0.75 * box.width, box.y + 20, { steps: 3 });
    await page.mouse.up();
    await eventually("the new range", () => Date.parse(viewOf("to") ?? "") !== to);
    const range = { from: viewOf("from") ?? "", to: viewOf("to") ?? "" };
    const place = (time: string) => (Date.parse(time) - from) / (to - from);
    assert.ok(Math.abs(place(range.from) - 0.5) < 0.02, `from ${place(range.from)}`);
    assert.ok(Math.abs(place(range.to) - 0.75) < 0.02, `to ${place(range.to)}`);

    await link("GC").click();
    const gc = JSON.parse(
      rig.cli("--format", "json", "gc", "cache", "--since", range.from, "--until", range.to),
    ) as { total: { count: string } };
    await shows(page.locator(".stats small"), new RegExp(`^of ${gc.total.count}$`));

    const start = page.getByLabel("From", { exact: true });
    for (const text of ["yesterday", "2020-02-03 04:05"]) {
      assert.equal(viewOf("from"), range.from);
      await start.fill(text);
      await start.press("Enter");
    }
    await eventually("the typed start", () => viewOf("from") !== range.from);
    assert.equal(viewOf("from"), new Date(2020, 1, 3, 4, 5).toISOString());
  });

  void it("charts a counter", async () => {
    await open("cache", "Counters");
    await page.getByLabel("Filter counters").fill("buffers direct");
    await link("jvmtap.buffers.direct.used_bytes").click();
    await shows(
      panel("jvmtap.buffers.direct.used_bytes").locator("figcaption"),
      /Value [\d.]+ [MG]B/,
    );
    await pictures("counter");
  });

  void it("shows every view in both themes", async () => {
    await open();
    await pictures("fleet");
    for (const tab of TABS) {
      await open(tab === "Locks" ? "ledger" : "cache", tab);
      await page.locator("[aria-current]", { hasText: tab }).waitFor();
      await page.getByLabel("Auto-refresh").selectOption("off");
      await pictures(tab.toLowerCase());
      assert.equal(await page.evaluate(() => document.body.scrollWidth > innerWidth), false);
    }
    await open("batch");
    await shows(panel("Findings"), "How it ended");
    await pictures("exited");
  });

  void it("works beside a daemon that hangs, and shows a refusal to a reader", async () => {
    (await rig.daemon("/hung")).process.kill("SIGSTOP");
    const other = await rig.dashboard([`${rig.dir}/hung/api.sock`, readOnly]);
    const reader = await newPage();
    await reader.goto(addressOf(other).href);
    await reader.getByRole("link", { name: "diners", exact: true }).waitFor();
    await shows(panel("Unreachable daemons", reader), /hung.*did not answer/);
    await reader.getByRole("link", { name: "diners", exact: true }).click();
    await reader.getByRole("link", { name: "Events" }).click();
    await reader.getByRole("switch", { name: "class-load" }).click();
    await shows(reader.getByRole("alert"), "admin");
    await reader.getByRole("switch", { name: "class-load", checked: false }).waitFor();
    await reader.context().close();
  });

  void it("folds stacks that came as numbers as the table spells them out", () => {
    const times = [Date.now() - 3_600_000, Date.now() - 3000].map((ms) => new Date(ms));
    const [since = "", until = ""] = times.map((time) => time.toISOString());
    const query = ["locks", "diners", "--since", since, "--until", until];
    const keys = ["--by", "owner-stack,lock-class,waiter-stack"];
    const lines = (format: string) =>
      rig
        .cli(...query, ...keys, "--format", format)
        .trim()
        .split("\n");
    const spelled = lines("csv")
      .slice(1)
      .map((row) => {
        const [owner = "", lock = "", waiter = ""] = row.split(",").slice(-3);
        return [lock, ...[owner, waiter].flatMap((stack) => stack.split(" < ").reverse())].join(
          ";",
        );
      });
    assert.match(spelled.join(), /Thread\.run.*Thread\.run/);
    assert.deepEqual(
      new Set(lines("folded").map((line) => line.replace(/ \d+$/, ""))),
      new Set(spelled),
    );
  });

  void it("writes a flame graph as one file", async () => {
    const query = ["locks", "ledger", "--by", "owner-thread,owner-stack"];
    writeFileSync(`${rig.dir}/flame.html`, rig.cli(...query, "--format", "html"));
    const file = await newPage();
    await file.goto(`file://${rig.dir}/flame.html`);
    await frame(file.locator("main"), MARKUP).click();
    await frame(file.locator("main"), "Troubled$Catalog").waitFor({ state: "detached" });
    await shows(file.locator("g div"), "Troubled$Ledger.audit");
    await file.context().close();
  });
});
