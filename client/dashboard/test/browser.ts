// Headless Chromium, kept off the network.
import { existsSync } from "node:fs";
import { chromium, type Browser } from "playwright-core";

export const LAPTOP = { width: 1366, height: 800 };

export function launchBrowser(): Promise<Browser> {
  const executablePath =
    process.env.JVMTAP_CHROMIUM ??
    process.env.PATH?.split(":")
      .map((dir) => `${dir}/chromium`)
      .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH, and JVMTAP_CHROMIUM is not set");
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-proxy-server"],
  });
}
